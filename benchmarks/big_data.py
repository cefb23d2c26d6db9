"""Big data: the peak memory of `curvseg segment` on a large zarr, and how well tiles agree with the whole.

python benchmarks/big_data.py memory [--side 16384] [--folder SCRATCH]
python benchmarks/big_data.py agreement [DATA]
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import sets
import zarr
from metrics import object_counts, object_f1

import napari_curvseg as cs
from napari_curvseg.io.labels import read_labels
from napari_curvseg.samples.tissue import epithelium

DIAMETER, MOST_MEMORY, LEAST_F1 = 28, 3e9, 0.99


def write_tissue(path: Path, side: int) -> None:
    """A mirrored patch of generated tissue, with fresh noise in each chunk."""
    patch, rng = epithelium((1000, 1000), DIAMETER, noise=0)[0], np.random.default_rng(0)
    image = zarr.create_array(path, shape=(side, side), chunks=(1024, 1024), dtype="uint16")
    mirrored = np.pad(np.arange(len(patch)), (0, side), "symmetric")[:side]
    for y, x in np.ndindex(image.cdata_shape):
        clean = patch[np.ix_(mirrored[1024 * y :][:1024], mirrored[1024 * x :][:1024])]
        image.blocks[y, x] = (500 + 2000 * rng.normal(clean, 0.06)).clip(0).astype(np.uint16)


def peak_memory(command: list[str | Path]) -> int:
    """Run a command, and return its greatest resident size in bytes."""
    process, peak = psutil.Popen(command, stdin=subprocess.DEVNULL), 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        sys.exit(process.returncode)
    return peak


def memory(side: int, folder: Path | None) -> bool:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        image, output = Path(scratch, "tissue.zarr"), Path(scratch, "labels.ome.zarr")
        write_tissue(image, side)
        options = ["--preset", "bright-membranes", "--diameter", str(DIAMETER)]
        peak = peak_memory([sys.executable, "-m", "napari_curvseg", "segment", image, "-o", output, *options])
        cells = int(read_labels(output).data.max().compute())
    print(f"{side}×{side} pixels, {cells:,} cells, peak memory {peak / 1e9:.2f} GB")
    return peak < MOST_MEMORY


def _counts(image: np.ndarray, tile: int, **options: object) -> np.ndarray:
    """Matches of the tiled to the untiled labels: for all cells, and for those on a seam."""
    whole, tiled = (np.asarray(cs.segment(image, tile=size, **options).labels) for size in (None, tile))
    seams = (np.indices(whole.shape) % tile == 0) & (np.indices(whole.shape) > 0)
    on_seams = [labels * np.isin(labels, labels[seams.any(0)]) for labels in (whole, tiled)]
    return np.array([object_counts(*pair, zero_is_background=True) for pair in ((whole, tiled), on_seams)])


def agreement(data: Path | None) -> bool:
    plane, volume = epithelium((1024, 1024), DIAMETER), epithelium((24, 224, 224), 20, spacing=(3, 1, 1))
    groups = {
        "generated": [sets.Case(*plane, "bright-membranes", False, None)],
        "generated, 3D": [sets.Case(*volume, "bright-membranes", False, (3, 1, 1))],
    }
    groups |= {
        path.parent.name: sets.load(path.parent) for path in sorted(data.rglob("set.json") if data else [])
    }
    passed = True
    print(f"{'set':24}{'cells':>7}{'F1':>8}{'on seams':>10}{'F1':>8}")
    for name, cases in groups.items():
        if cases[0].preset.endswith("membranes"):
            counts = sum(
                _counts(
                    case.image,
                    min(192, -(-case.truth.shape[-1] // 2)),
                    preset=case.preset,
                    diameter=case.diameter,
                    axes=case.axes,
                    spacing=case.spacing,
                )
                for case in cases
            )
            scores = object_f1(counts)
            print(f"{name:24}{counts[0, 1]:7.0f}{scores[0]:8.4f}{counts[1, 1]:10.0f}{scores[1]:8.4f}")
            passed &= scores.min() >= LEAST_F1
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices=["memory", "agreement"])
    parser.add_argument("data", type=Path, nargs="?", help="the folder of labelled sets")
    parser.add_argument("--side", type=int, default=16384)
    parser.add_argument("--folder", type=Path, help="where to put the temporary files")
    given = parser.parse_args()
    sys.exit(not (memory(given.side, given.folder) if given.check == "memory" else agreement(given.data)))
