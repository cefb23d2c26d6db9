"""How quickly a project is corrected, saved and reopened.

    python benchmarks/projects.py                     # 2048×2048, beside segmenting it
    python benchmarks/projects.py viewer FOLDER       # a 16,384×16,384 zarr in the viewer

The second makes its zarr and its project in FOLDER unless they are there, and then times a new process.
The window stays hidden, so no figure holds the graphics card's drawing; without a screen, use xvfb-run.
Each time is given by the clock and, in brackets, in seconds of the processor.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
import zarr

import napari_curvseg as cs
from napari_curvseg.samples.tissue import epithelium

SETTINGS = {"preset": "bright-membranes", "diameter": 28}
SIDE = 16384


def timed(action):
    start = np.array([time.perf_counter(), time.process_time()])
    action()
    return np.array([time.perf_counter(), time.process_time()]) - start


def show(name, times, note=""):
    clock, processor = np.median(times, 0)
    print(f"{name:22}{clock:7.3f} s ({processor:.3f})  {note}", flush=True)
    return processor


def tissue():
    return (np.pad(epithelium()[0], (0, 1536), "symmetric").clip(0, 2) * 2000).astype(np.uint16)


def small():
    with tempfile.TemporaryDirectory() as folder:
        tifffile.imwrite(image := Path(folder, "a.tif"), tissue())
        project = cs.Project(image, **SETTINGS)
        for point in np.random.default_rng(0).integers(100, 1900, (20, 2)):
            project.corrections.merge(point, point + 50)
        path = project.save(Path(folder, "a.curvseg"))
        segmenting = show("segment", [timed(lambda: cs.Project(image, **SETTINGS).labels) for _ in range(3)])
        reopening = show("reopen", [timed(lambda: cs.Project.open(path).labels) for _ in range(3)])
        print(f"Reopening takes {reopening / segmenting:.2f} of segmenting (at most 0.5).")
        print(
            f"The project has {path.stat().st_size / 1e6:.1f} MB, its image {image.stat().st_size / 1e6:.1f}."
        )


def make(folder):
    slide = zarr.create_array(
        folder / "slide.zarr", shape=(SIDE, SIDE), chunks=(1024, 1024), dtype="u2", overwrite=True
    )
    square = tissue()
    for y, x in np.ndindex(SIDE // 2048, SIDE // 2048):
        slide[2048 * y : 2048 * (y + 1), 2048 * x : 2048 * (x + 1)] = square
    project = cs.Project(folder / "slide.zarr", **SETTINGS)
    project.save(folder / "slide.curvseg")
    print(f"{project.result.count:,} cells in {peak():.2f} GB")


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def in_viewer(folder):
    import napari

    from napari_curvseg.widgets import autosave
    from napari_curvseg.widgets.loading import close_project

    autosave.FOLDER, viewer = folder / "unsaved", napari.Viewer(show=False)
    session = viewer.window.add_plugin_dock_widget("napari-curvseg", "Correct")[1].session
    viewer.add_image(tissue()[:256, :256]), viewer.add_labels(np.ones((256, 256), np.int32))
    viewer.layers.clear()  # napari's first layers take seconds, whatever they hold
    show("reopen", [timed(lambda: viewer.open(folder / "slide.curvseg", plugin=None))], "at most 5")
    points = np.random.default_rng(0).integers(100, SIDE - 100, (10, 2))
    actions = {
        "merge": lambda c, point: c.merge(point, point + 50),
        "split": lambda c, point: c.split(point),
        "undo": lambda c, point: c.undo(),
        "paint": lambda c, point: c.paint((point[0], point[1] + np.arange(60)), 0),
        "delete": lambda c, point: c.delete(point - 40),
    }
    for name, action in actions.items():
        times = [timed(lambda: session.edit(lambda c: action(c, point), "")) for point in points]  # noqa: B023
        show(name, times, f"at most 0.2; the slowest took {max(t[1] for t in times):.3f} of the processor")
    save = session.project.saver(folder / "edited.curvseg", overwrite=True)
    show("save", [timed(save)], f"at most 2; {(folder / 'edited.curvseg').stat().st_size / 1e6:.0f} MB")
    corrections = session.project.corrections
    show("doubts nearby", [timed(lambda: corrections.doubts(1, points[0]))])
    show("another level", [timed(lambda: corrections.adjust(level=0.6))])
    save = corrections = None  # so that closing frees the project
    close_project(session)
    show(
        "reopen with edits", [timed(lambda: viewer.open(folder / "edited.curvseg", plugin=None))], "at most 5"
    )
    print(f"The peak memory is {peak():.2f} GB (at most 3).")


if __name__ == "__main__":
    if not sys.argv[1:]:
        small()
    elif sys.argv[1] == "make":
        make(Path(sys.argv[2]))
    else:
        if not Path(sys.argv[2], "slide.curvseg").exists():
            subprocess.run([sys.executable, __file__, "make", sys.argv[2]], check=True)
        in_viewer(Path(sys.argv[2]))
