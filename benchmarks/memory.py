"""Peak memory for each pixel: the growth of a fresh process's resident size while it segments.

python benchmarks/memory.py [WORD]   runs the cases whose line holds the word
"""

import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil

import napari_curvseg as cs
from napari_curvseg.samples.simulator import simulate
from napari_curvseg.samples.tissue import epithelium

MOST = 100
SHAPES = (2048, 2048), (6480, 6480), (64, 256, 256), (64, 810, 810)
PRESETS = (
    ("nuclei", 12),
    ("transmitted-light", 16),
    ("histology-nuclei", 20),
    ("cytoplasm", 60),
    ("regions", 60),
)
CASES = [(kind, 28, shape) for kind in ("tissue", "noise") for shape in SHAPES]
CASES += [(*preset, (side, side)) for preset in PRESETS for side in (2048, 4096)]


def sample(kind, diameter, ndim):
    """A small image, and the arguments that segment it."""
    if kind not in ("tissue", "noise"):
        pixels = simulate(kind, 0, (512, 512), diameter).pixels
        return np.moveaxis(pixels, 0, -1), {"preset": kind, "axes": "YXC"}
    options = {"preset": "bright-membranes", "axes": "ZYX"[-ndim:]}
    if kind == "noise":  # it is background by default, which would be no test of the later stages
        options["foreground_threshold"] = 0
    return epithelium((32, 96, 96) if ndim == 3 else (512, 512), diameter)[0], options


def bytes_per_pixel(kind, diameter, shape):
    small, options = sample(kind, diameter, len(shape))
    widths = [(0, n - m) for n, m in zip((*shape, *small.shape[len(shape) :]), small.shape, strict=True)]
    image = np.pad(small, widths, "symmetric")
    if kind == "noise":
        np.random.default_rng(0).standard_normal(dtype=np.float32, out=image)
    cs.segment(small, diameter=diameter, **options)
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.002):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        assert cs.segment(image, diameter=diameter, **options).labels.any()
    finally:
        done.set()
    return (max(sizes) - sizes[0]) / np.prod(shape)


def main(word=""):
    figures = []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for kind, diameter, shape in CASES:
            if word in (line := f"{kind:18}{diameter:3} px  {'×'.join(map(str, shape)):12}"):
                figures.append(pool.submit(bytes_per_pixel, kind, diameter, shape).result())
                print(f"{line}{figures[-1]:5.0f} bytes a pixel", flush=True)
    return int(max(figures) > MOST)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
