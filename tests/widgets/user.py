"""A user of the real viewer, who has only the mouse and the keys."""

import time

import numpy as np
from qtpy.QtCore import QEvent, QEventLoop, QPointF, Qt, QTimer
from qtpy.QtGui import QKeySequence, QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_curvseg.widgets.session import session_of

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def pause(milliseconds=10):
    """Let Qt work. Unlike QTest.qWait, this lets the worker's thread run too."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


class User:
    def __init__(self, viewer):
        self.viewer, self.session = viewer, session_of(viewer)
        self.canvas = viewer.window._qt_viewer.canvas.native

    def widget(self, name):
        dock, widget = self.viewer.window.add_plugin_dock_widget("napari-curvseg", name)
        dock.raise_()
        return widget

    def control(self, widget, name):
        return self.widget(widget).controls[name]

    def offers(self, widget, name):
        return self.control(widget, name).native.isVisibleTo(self.widget(widget))

    def set(self, widget, **values):
        for name, value in values.items():
            self.control(widget, name).value = value
        self.wait()

    def press(self, widget, name, wait=True):
        button = self.control(widget, name).native
        assert button.isEnabled(), f"{name} is disabled"
        assert self.offers(widget, name), f"{name} is hidden"
        QTest.mouseClick(button, LEFT)
        if wait:
            self.wait()

    def run(self, widget="Segment", **values):
        self.set(widget, **values)
        self.press(widget, "run")

    def show(self, widget, picture):
        box = self.control(widget, "show").native
        box.setCurrentText(picture)
        box.activated.emit(box.currentIndex())
        self.wait()

    def until(self, condition, seconds=240):
        end = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < end, self.status
            pause()

    def wait(self):
        for _ in range(2):
            pause(1)
            self.until(lambda: not (self.session.worker.busy or self.session.slider.worker.busy))

    def features(self, layer):
        parts = [part for job in self.session.jobs for part in (job.features, job.appearance)]
        self.until(lambda: not any(part.pending for part in parts))
        return self.viewer.layers[layer].features.set_index("index")

    @property
    def status(self):
        return self.session.status

    @property
    def names(self):
        return [layer.name for layer in self.viewer.layers]

    @property
    def visible(self):
        return [layer.name for layer in self.viewer.layers if layer.visible]

    def __getitem__(self, name):
        """A copy of a layer's data."""
        return np.array(self.viewer.layers[name].data)

    def sees(self, place):
        camera = self.viewer.scene.camera
        away = abs(np.subtract(place[-2:], camera.center[-2:])) * camera.zoom
        return bool((2 * away < (self.canvas.height(), self.canvas.width())).all())

    def _mouse(self, kind, world, keys=PLAIN):
        camera = self.viewer.scene.camera
        y, x = (np.array(world[-2:]) - camera.center[-2:]) * camera.zoom
        place = QPointF(self.canvas.width() / 2 + x, self.canvas.height() / 2 + y)
        button = Qt.MouseButton.NoButton if kind == QEvent.Type.MouseMove else LEFT
        held = Qt.MouseButton.NoButton if kind == QEvent.Type.MouseButtonRelease else LEFT
        QApplication.sendEvent(self.canvas, QMouseEvent(kind, place, place, button, held, keys))

    def drag(self, *path, keys=PLAIN):
        """Press, move and let go, at places in the world."""
        pause(1)
        self._mouse(QEvent.Type.MouseButtonPress, path[0], keys)
        for place in path[1:]:
            self._mouse(QEvent.Type.MouseMove, place)
            pause(20)
        self._mouse(QEvent.Type.MouseButtonRelease, path[-1], keys)
        self.wait()

    def click(self, *places):
        for place in places:
            self.drag(place)

    def key(self, keys):
        combination = QKeySequence(keys)[0]
        QTest.keyClick(self.canvas, combination.key(), combination.keyboardModifiers())
        self.wait()


def centre(labels, label):
    """The innermost pixel of a cell."""
    from scipy.ndimage import distance_transform_edt

    depth = distance_transform_edt(np.pad(labels == label, 1))
    return tuple(int(i) - 1 for i in np.unravel_index(depth.argmax(), depth.shape))


def neighbours(labels, row):
    """A point in each of two cells that touch near the middle of a row."""
    column = next(
        x for x in range(labels.shape[1] // 2, labels.shape[1]) if labels[row, x] != labels[row, x + 1]
    )
    return centre(labels, labels[row, column]), centre(labels, labels[row, column + 1])
