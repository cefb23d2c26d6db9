"""Seconds from a new process to its first 512×512 result: with nothing compiled, and after that."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tifffile

from napari_curvseg.samples.tissue import epithelium

SCRIPT = "import tifffile, napari_curvseg as cs; cs.segment(tifffile.imread('in.tif')).labels"
COMMAND = ["-m", "napari_curvseg", "segment", "in.tif", "-o"]
RUNS = [
    ("first run, command line", [*COMMAND, "first.tif"], 20),
    ("later run, command line", [*COMMAND, "later.tif"], 2),
    ("later run, Python", ["-c", SCRIPT], 2),
    ("curvseg --help", ["-m", "napari_curvseg", "--help"], 1),
]


def main():
    short = False
    with tempfile.TemporaryDirectory() as folder:
        tifffile.imwrite(Path(folder, "in.tif"), epithelium()[0])
        environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        for name, arguments, most in RUNS:
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True
            )
            seconds = time.perf_counter() - start
            print(f"{name:26}{seconds:5.1f} s   target < {most}")
            short |= seconds >= most
    return int(short)


if __name__ == "__main__":
    sys.exit(main())
