"""`curvseg demo`."""

import os
import sys
from importlib.util import find_spec

from napari_curvseg.cli.terminal import exit_on_error
from napari_curvseg.engine.errors import CurvsegError


def demo() -> None:
    """Open napari with a sample image and the Segment widget."""
    with exit_on_error():
        if not any(map(find_spec, ["PyQt6", "PySide6", "PyQt5"])):
            raise CurvsegError('napari needs Qt for its window: pip install "napari-curvseg[qt]".')
        screens = map(os.environ.get, ["DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"])
        if sys.platform == "linux" and not any(screens):  # Qt would abort the process
            raise CurvsegError(
                "There is no display for napari's window: use a desktop, or `curvseg segment`."
            )
        import napari

        viewer = napari.Viewer()
        viewer.open_sample("napari-curvseg", "epithelium")
        viewer.window.add_plugin_dock_widget("napari-curvseg", "Segment")
    napari.run()
