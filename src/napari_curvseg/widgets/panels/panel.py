"""What all the widgets are made of: rows of controls, folds, and a Run button with its progress."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import FloatSlider, PushButton
from napari import Viewer
from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtWidgets import (  # type: ignore[attr-defined]
    QApplication,
    QComboBox,
    QDockWidget,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QOpenGLWidget,
    QProgressBar,
    QScrollArea,
    QSizePolicy,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from napari_curvseg.widgets.session import Session, session_of

WIDTH, LABEL_WIDTH = 340, 125


def plain_label(text: str = "") -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


class Form(QWidget):
    """Rows of controls. Each row's `update` shows the session's state, and says whether the row applies."""

    def __init__(self, session: Session, controls: dict[str, Any]) -> None:
        super().__init__()
        self.session, self._controls = session, controls
        self._rows: list[tuple[list[QWidget], Callable[[], Any]]] = []
        self._conditions: list[tuple[PushButton, Callable[[], Any]]] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(5)
        self._grid.setColumnMinimumWidth(0, LABEL_WIDTH)
        self._grid.setColumnStretch(1, 1)

    def add(self, *controls: Any, update: Callable[[], Any] = lambda: True) -> None:
        """Add magicgui controls, or Qt's, side by side. The first one's label heads the row."""
        row, first = QWidget(), controls[0]
        line = QHBoxLayout(row)
        line.setContentsMargins(0, 0, 0, 0)
        labelled = not isinstance(first, QWidget) and not hasattr(first, "text")
        for control in controls:
            native = getattr(control, "native", control)
            line.addWidget(native, control is first or not labelled)
            if native is not control:
                self._controls[control.name] = control
            if isinstance(native, QComboBox):  # a long layer name must not widen the dock
                native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        parts, index = [row], len(self._rows)
        if labelled:
            parts.append(plain_label(first.label))
            parts[1].setToolTip(first.tooltip)
            if isinstance(first, FloatSlider):  # it needs the room that its label leaves
                line.insertWidget(0, parts.pop())
            else:
                parts[1].setFixedWidth(LABEL_WIDTH)
                self._grid.addWidget(parts[1], index, 0)
        self._grid.addWidget(row, index, len(parts) - 1, 1, 3 - len(parts))
        self._rows.append((parts, update))

    def on_change(self, control: Any, action: Callable[[], Any]) -> None:
        """Call `action` when the user changes or presses a control. An error goes to the status line."""
        combo = isinstance(control.native, QComboBox)  # magicgui keeps quiet about a choice of None
        (control.native.currentIndexChanged if combo else control.changed).connect(
            lambda *_: self.session.attempt(action)
        )

    def add_text(self, text: Callable[[], str]) -> None:
        """Add a row of text, which hides while it is empty."""
        label = plain_label()

        def update() -> str:
            label.setText(text())
            return label.text()

        self.add(label, update=update)

    def button(
        self,
        text: str,
        tooltip: str,
        action: Callable[[], Any],
        name: str = "",
        enabled: Callable[[], Any] | None = None,
    ) -> PushButton:
        name = name or text.rstrip("…").lower().replace(" ", "_")
        button = PushButton(text=text, tooltip=tooltip, name=name)
        self.on_change(button, action)
        if enabled:
            self._conditions.append((button, enabled))
        return button

    def fold(self, title: str, tooltip: str, note: Callable[[], str] = str) -> "Form":
        """Add rows that show when their heading is clicked. The `note` follows the title."""
        inner = Form(self.session, self._controls)
        heading = self.button(title, tooltip, lambda: None)
        heading.native.setCheckable(True)
        heading.native.setStyleSheet("text-align: left; font-weight: bold; background: transparent")

        def update() -> bool:
            heading.text = f"{'▾' if heading.native.isChecked() else '▸'} {title}{note()}"
            return inner.refresh()

        self.add(heading, update=update)
        self.add(inner, update=heading.native.isChecked)
        return inner

    def refresh(self) -> bool:
        """Update every row, and say whether any applies."""
        for button, enabled in self._conditions:
            button.enabled = bool(enabled())
        applying = [bool(update()) for _, update in self._rows]
        for (parts, _), applies in zip(self._rows, applying, strict=True):
            for part in parts:
                part.setHidden(not applies)
        return any(applying)


class Panel(QScrollArea):
    """A docked widget. `controls` holds its magicgui controls by name. It is `in_front` unless another tab
    covers it."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.in_front, self._docked = False, False
        self.session = session_of(napari_viewer)
        self.controls: dict[str, Any] = {}
        self.form, self.status = Form(self.session, self.controls), plain_label()
        self._bar = QProgressBar()
        content = QWidget()
        column = QVBoxLayout(content)
        column.addWidget(self.form)
        column.addStretch()
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMinimumWidth(WIDTH)
        self.build(self.form)
        self.session.changed.connect(self.refresh)
        self.session.worker.progressed.connect(self._show_progress)
        self.session.viewer.layers.events.removing.connect(self._claim_canvas)
        self.refresh()

    def build(self, form: Form) -> None:
        """Add the widget's rows."""
        raise NotImplementedError

    def sizeHint(self) -> QSize:
        return QSize(WIDTH + 20, 600)

    def refresh(self) -> None:
        self.form.refresh()

    def on_view(self) -> None:
        """The widget came to the front, or left it."""

    def event(self, event: Any) -> bool:
        if event.type() == QEvent.Type.Show and not self._docked:
            self._dock()
        return super().event(event)

    def _dock(self) -> None:
        """napari adds the plugin's name to a tab, which leaves no room for the widget's own."""
        dock = self.parentWidget()
        while dock and not isinstance(dock, QDockWidget):
            dock = dock.parentWidget()
        if isinstance(dock, QDockWidget):
            self._docked = True
            dock.setWindowTitle(dock.windowTitle().removesuffix(" (napari-curvseg)"))
            dock.visibilityChanged.connect(self._on_visibility)
        self._on_visibility(True)

    def _on_visibility(self, visible: bool) -> None:
        if visible != self.in_front and self.session.viewer is not None:
            self.in_front = visible
            self.on_view()
        for bar in (self.window() or self).findChildren(QTabBar):
            if bar.parent() is self.window() and bar.elideMode() != Qt.TextElideMode.ElideNone:
                bar.setElideMode(Qt.TextElideMode.ElideNone)
                bar.setUsesScrollButtons(True)
                bar.setStyleSheet("QTabBar::tab { padding: 3px 2px; font-size: 8pt }")

    def status_text(self) -> str:
        return self.session.status

    def open_widget(self, name: str) -> Any:
        """Bring another of the plugin's widgets to the front."""
        dock, widget = self.session.viewer.window.add_plugin_dock_widget("napari-curvseg", name)
        dock.show()
        dock.raise_()
        return widget

    def add_run(self, tooltip: str, run: Callable[[], None], *, needs_image: bool = True) -> None:
        def start() -> None:
            if typing := QApplication.focusWidget():  # on a Mac, a button does not end the typing
                typing.clearFocus()
            run()

        def ready() -> bool:
            return not self.session.worker.busy and (self.session.job is not None or not needs_image)

        button = self.form.button("Run", tooltip, start, enabled=ready)
        button.native.setStyleSheet("font-weight: bold; padding: 4px")
        self.form.add(button)

    def add_status(self) -> None:
        """The progress bar with Cancel, and the status line. They change size, so a slider goes above."""
        session = self.session

        def update_bar() -> bool:
            if session.worker.busy and not self._bar.isVisibleTo(self):  # a visible bar repaints at once
                self._show_progress(0, "Starting")
            return session.worker.busy

        def update_status() -> bool:
            self.status.setText(self.status_text())
            self.status.setStyleSheet("color: #e5533d" if session.alarmed else "")
            return True

        self._bar.setAlignment(Qt.AlignmentFlag.AlignCenter)
        cancel = self.form.button("Cancel", "Stop the work. The layers stay as they are.", session.cancel)
        cancel.native.setFixedWidth(70)
        self.form.add(self._bar, cancel, update=update_bar)
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.status.setMinimumHeight(3 * self.status.fontMetrics().lineSpacing())
        self.status.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.form.add(self.status, update=update_status)

    def _claim_canvas(self) -> None:
        """napari frees a removed layer's buffers in whichever OpenGL context is current. With Mesa, the
        next drawing then crashes, unless that was the canvas's own."""
        if canvas := (self.window() or self).findChild(QOpenGLWidget):
            canvas.makeCurrent()

    def _show_progress(self, percent: int, name: str) -> None:
        self._bar.setValue(percent)
        self._bar.setFormat(name or "%p%")
