"""The screenshots of the README and the tutorial.

xvfb-run -a -s "-screen 0 1400x1000x24" python docs/figures/viewer.py
"""

import os
import re
import tempfile
from pathlib import Path

import napari
from PIL import Image
from qtpy.QtCore import QEventLoop, QTimer

IMAGES = Path(__file__).resolve().parents[1] / "images"


def pause(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def use(widget, button=None, **values):
    dock, panel = viewer.window.add_plugin_dock_widget("napari-curvseg", widget)
    dock.raise_()
    for name, value in values.items():
        panel.controls[name].value = value
    if button:
        panel.controls[button].native.click()
    session = panel.session
    while session.worker.busy or session.job.features.pending:
        pause(50)
    return session


def save(name):
    pause(500)
    picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)[..., :3])
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3, dither=Image.Dither.NONE).save(
        IMAGES / f"{name}.png", optimize=True
    )


viewer = napari.Viewer()
viewer.theme = "dark"
viewer.window.resize(1366, 768)
viewer.open_sample("napari-curvseg", "epithelium")
use("Segment", "run")  # loads the kernels, whose time would show in the status line
viewer.layers.clear()
viewer.open_sample("napari-curvseg", "epithelium")
session = use("Segment", "run")
viewer.reset_view()
save("screenshot")

use("Edges", "run")
viewer.scene.camera.zoom *= 2.5
save("tutorial-edges")

use("Correct", "next_doubtful_border")
save("tutorial-correct")

viewer.layers.remove("CurvSeg pointer")
use("Measure", colour_by="area_px2")
viewer.reset_view()
save("tutorial-measure")

viewer.layers.clear()
os.chdir(tempfile.mkdtemp())
exec(re.findall(r"```python\n(.*?)```", (IMAGES.parent / "tutorial.md").read_text("utf-8"), re.DOTALL)[0])
gfp, dapi = viewer.open("culture.ome.tif", plugin="napari-curvseg")
use("Segment", "run", image=gfp, preset="cytoplasm", nuclei=dapi)
use("Measure", plot="nucleus_to_cytoplasm_gfp", colour_by="nucleus_to_cytoplasm_gfp")
viewer.reset_view()
save("tutorial-culture")

viewer.layers.clear()
viewer.open_sample("napari-curvseg", "living-sheet")
use("Segment", "run")
viewer.dims.set_current_step(0, 4)
use("Measure", over_time=True)
session.job.appearance.select([session.job.cells.label_at(session.point_on_view)])
viewer.reset_view()
save("tutorial-movie")
viewer.close()
