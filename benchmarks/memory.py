"""Peak memory for each pixel: the growth of a fresh process's resident size while it segments."""

import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil

import napari_curvseg as cs
from napari_curvseg.samples.tissue import epithelium

MOST = 100
CASES = [
    (kind, shape)
    for kind in ("tissue", "noise")
    for shape in [(2048, 2048), (6480, 6480), (64, 256, 256), (64, 810, 810)]
]


def bytes_per_pixel(kind, shape):
    small = epithelium((32, 96, 96) if len(shape) == 3 else (512, 512), 28)[0]
    image = np.pad(small, [(0, n - m) for n, m in zip(shape, small.shape, strict=True)], "symmetric")
    if kind == "noise":
        np.random.default_rng(0).standard_normal(dtype=np.float32, out=image)
    # Noise is background by default, which would be no test of the later stages.
    options = {
        "axes": "ZYX"[-len(shape) :],
    }
    options |= {"foreground_threshold": 0} if kind == "noise" else {}
    cs.segment(small, "bright-membranes", 28, **options)
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.002):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        result = cs.segment(image, "bright-membranes", 28, **options)
        assert result.labels.all() or kind == "tissue"
    finally:
        done.set()
    assert result.hierarchy.labels(level=0).max() > 1000
    return (max(sizes) - sizes[0]) / image.size


def main():
    figures = []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for kind, shape in CASES:
            figures.append(pool.submit(bytes_per_pixel, kind, shape).result())
            print(f"{kind:7}{'×'.join(map(str, shape)):12}{figures[-1]:5.0f} bytes a pixel", flush=True)
    return int(max(figures) > MOST)


if __name__ == "__main__":
    sys.exit(main())
