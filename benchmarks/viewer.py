"""How quickly the widgets answer on 2048×2048 pixels, beside the engine and napari alone.

    python benchmarks/viewer.py        # without a screen: xvfb-run -a python benchmarks/viewer.py

The window stays hidden, so no figure holds the graphics card's drawing. On a busy core, `--processor` counts
this process's time alone.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import napari
import numpy as np
from qtpy.QtCore import QEventLoop, QTimer

import napari_curvseg as cs
from napari_curvseg.edits import Corrections
from napari_curvseg.samples.tissue import epithelium
from napari_curvseg.widgets import autosave

SETTINGS = {"preset": "bright-membranes", "diameter": 28}
clock = time.process_time if "--processor" in sys.argv else time.perf_counter


def seconds(action):
    start = clock()
    action()
    return clock() - start


def wait(condition):
    """Run Qt until the condition holds, and give the gaps between the ticks of a 2 ms timer."""
    loop, timer, ticks = QEventLoop(), QTimer(), [clock()]
    timer.timeout.connect(lambda: (ticks.append(clock()), condition() and loop.quit()))
    timer.start(2)
    loop.exec()
    return np.diff(ticks)


def main():
    image = np.pad(epithelium()[0], (0, 1536), "symmetric")
    scratch = tempfile.TemporaryDirectory()
    autosave.FOLDER, viewer = Path(scratch.name), napari.Viewer(show=False)
    layer = viewer.add_image(image)
    segment, _ = (
        viewer.window.add_plugin_dock_widget("napari-curvseg", n)[1] for n in ("Segment", "Correct")
    )
    session, controls = segment.session, segment.controls

    def idle():
        return not session.worker.busy

    def measured():
        return wait(lambda: not session.job.features.pending)

    def press_run():
        layer.data[0, 0] += 1e-3  # so that no stage is kept
        controls["run"].native.click()

    def run():
        """The time from the press to the layer, and the longest stalls before, at and after its arrival."""
        if session.job.cells.layer is not None:
            viewer.layers.remove(session.job.cells.layer)
        press, gaps = seconds(press_run), wait(idle)
        return press + gaps.sum(), max(press, gaps[:-1].max()), gaps[-1], measured().max()

    def napari_alone():
        took = seconds(lambda: viewer.add_labels(labels))
        viewer.layers.pop()
        return took

    def cancel(after):
        press_run()
        end = clock() + after
        wait(lambda: clock() > end)
        return seconds(lambda: (controls["cancel"].native.click(), wait(idle)))

    def slide(level):
        controls["level"].value = level
        wait(lambda: session.job.result.recipe.level == controls["level"].value)

    viewer.layers.remove(viewer.add_labels(np.ones(image.shape, np.int32)))  # napari's first takes seconds
    _, *first = run()  # chooses the preset, and loads the networks and the compiled loops
    for name, value in SETTINGS.items():
        controls[name].value = value
    labels = cs.segment(image, **SETTINGS).labels
    rounds = [
        (seconds(lambda: cs.segment(image, **SETTINGS).labels), napari_alone(), *run()) for _ in range(5)
    ]
    overhead = median((total - adding) / engine for engine, adding, total, *_ in rounds)
    engine, adding, _, running, landing, measuring = np.median(rounds, 0)
    cancelling = max(cancel(share * engine) for share in (0.05, 0.2, 0.35, 0.5, 0.65, 0.8))
    run()
    cells = session.job.cells.layer
    redrawing = median(seconds(cells.refresh) for _ in range(5))
    sliding = median(seconds(lambda level=level: slide(level)) for level in np.linspace(0.3, 0.48, 10))
    measured()
    places = np.random.default_rng(0).integers(100, 1900, (10, 2))
    actions = {
        "merge": lambda point: lambda c: c.merge(point, point + 50),
        "split": lambda point: lambda c: c.split(point),
        "undo": lambda _: Corrections.undo,
        "delete": lambda point: lambda c: c.delete(point),
    }
    editing = {
        name: median(seconds(lambda: session.edit(action(point), "")) for point in places)  # noqa: B023
        for name, action in actions.items()
    }
    viewer.close()

    print(
        f"{labels.max():,} cells; the engine takes {engine:.2f} s, and napari {adding:.2f} s to add a layer"
    )
    print(f"Run to layer, less napari's time: {overhead:.2f} × the engine's (at most 1.3)")
    for name, value, note in [
        ("longest stall in the first run, on auto", first[0], "at most 100"),
        ("stall as its layer arrives, less napari's", first[1] - adding, "at most 100"),
        ("longest stall in the first measuring", first[2], "at most 100"),
        ("longest stall during a run", running, "at most 100"),
        ("stall as the layer arrives, less napari's", landing - adding, "at most 100"),
        ("longest stall while measuring", measuring, "at most 100"),
        ("slowest Cancel", cancelling, "at most 500"),
        ("one move of the slider", sliding, f"napari's refresh takes {1000 * redrawing:.0f}"),
        *((name, value, "at most 100") for name, value in editing.items()),
    ]:
        print(f"{name:42}{1000 * value:5.0f} ms ({note})")


if __name__ == "__main__":
    main()
