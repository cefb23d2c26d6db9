"""Time a batch, with its projects, tables and outlines, beside segmenting the same images in memory.

python benchmarks/batch.py [FILES] [SIDE]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile

import napari_curvseg as cs
from napari_curvseg.samples.tissue import epithelium

DIAMETER = 28
DISTINCT = 4  # images that are generated; the files are shifted copies


def seconds(work):
    """Wall-clock and CPU time."""
    start = np.array([time.perf_counter(), time.process_time()])
    work()
    return np.array([time.perf_counter(), time.process_time()]) - start


def main(files=200, side=1024):
    recipe = cs.Recipe(preset="bright-membranes", diameter=DIAMETER)
    made = [epithelium((side, side), DIAMETER, seed=seed)[0] for seed in range(min(files, DISTINCT))]
    images = [np.roll((3000 * made[n % DISTINCT].clip(0)).astype(np.uint16), n, 0) for n in range(files)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for number, image in enumerate(images):
            tifffile.imwrite(folder / f"{number}.tif", image)
        cs.run_batch(folder / "0.tif", folder / "warm-up", recipe)
        memory = seconds(lambda: [cs.segment(image, recipe=recipe).labels.max() for image in images])
        print(f"{files} files of {side}², in memory: {memory[0]:.1f} s, {memory[1]:.1f} s of CPU")
        for name, work in {
            "Batch": lambda: cs.run_batch(folder, folder / "results", recipe),
            "Resuming it": lambda: cs.run_batch(folder, folder / "results", recipe),
            "Updating its tables": lambda: cs.update_batch(folder / "results"),
        }.items():
            wall, cpu = seconds(work) / memory
            print(f"{name}: {wall:.2f} times as long, {cpu:.2f} times the CPU")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
