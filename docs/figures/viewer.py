"""The screenshots of the README and the tutorial.

xvfb-run -a -s "-screen 0 1400x1000x24" python docs/figures/viewer.py
"""

from pathlib import Path

import napari
from PIL import Image
from qtpy.QtCore import QEventLoop, QTimer

IMAGES = Path(__file__).parents[1] / "images"


def pause(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def press(widget, button):
    dock, panel = viewer.window.add_plugin_dock_widget("napari-curvseg", widget)
    dock.raise_()
    panel.controls[button].native.click()
    session = panel.session
    while session.worker.busy or session.features[session.job].pending:
        pause(50)
    return panel.controls


def save(name):
    pause(500)
    picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)[..., :3])
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3, dither=Image.Dither.NONE).save(
        IMAGES / f"{name}.png", optimize=True
    )


viewer = napari.Viewer()
viewer.theme = "dark"
viewer.window.resize(1280, 680)
viewer.open_sample("napari-curvseg", "epithelium")
press("Segment", "run")  # loads the kernels, whose time would show in the status line
viewer.layers.clear()
viewer.open_sample("napari-curvseg", "epithelium")
press("Segment", "run")
viewer.reset_view()
save("screenshot")

press("Edges", "run")
viewer.layers["epithelium cells"].visible = False
viewer.scene.camera.zoom *= 2.5
save("tutorial-edges")

press("Segment", "run")
press("Correct", "next_doubtful_border")
save("tutorial-correct")

press("Correct", "yes")
viewer.layers.remove("CurvSeg pointer")
press("Correct", "save_and_load")["colour_by"].value = "area_px2"
viewer.reset_view()
save("tutorial-measure")
viewer.close()
