"""The rows that choose how the cells are drawn, and explain their colours."""

import numpy as np
from magicgui.widgets import ComboBox
from napari.utils.colormaps import ensure_colormap
from qtpy.QtWidgets import QLabel

from napari_curvseg.widgets.display import KEYS
from napari_curvseg.widgets.layers.palette import MARKS, SCALE
from napari_curvseg.widgets.panels.controls import set_choices, set_value
from napari_curvseg.widgets.panels.panel import Form, plain_label
from napari_curvseg.widgets.wording import rounded

BAR_WIDTH, BAR_HEIGHT, BAR_STOPS = 200, 12, 9


def add_look(form: Form) -> None:
    session, legend = form.session, QLabel()
    control = ComboBox(
        name="look",
        label="Show cells",
        choices=["outlines", "filled", "hidden"],
        tooltip=f"Keys: {KEYS['fill']} fills them, and {KEYS['hide']} hides them.",
    )
    legend.setText(
        "&nbsp; ".join(f"<font color='{colour}'>■</font> {mark}" for mark, colour in MARKS.items())
    )

    def update() -> bool:
        set_value(control, session.display.look)
        return bool(session.job and session.job.cut)

    form.add(control, update=update)
    form.add(legend, update=lambda: session.display.look == "outlines")
    form.on_change(control, lambda: session.display.set_look(control.value))


def _colour_bar() -> QLabel:
    places, bar = np.linspace(0, 1, BAR_STOPS), QLabel()
    colours = (255 * ensure_colormap(SCALE).map(places)).astype(int)
    stops = ", ".join(
        f"stop: {at} rgb({r}, {g}, {b})" for at, (r, g, b, _) in zip(places, colours, strict=True)
    )
    bar.setStyleSheet(f"background: qlineargradient(x1: 0, y1: 0, x2: 1, y2: 0, {stops})")
    bar.setFixedSize(BAR_WIDTH, BAR_HEIGHT)
    return bar


def add_colouring(form: Form) -> None:
    session, ends = form.session, (plain_label(), plain_label())
    control = ComboBox(name="colour_by", label="Colour by", tooltip="Colour each cell by a measurement.")
    ends[0].setStyleSheet("qproperty-alignment: AlignRight")

    def update() -> bool:
        if session.job is None:
            return False
        columns = session.job.features.columns
        choices = [("nothing", None), *((name, name) for name in columns)]
        set_choices(control, choices, session.job.appearance.coloured_by)
        return bool(columns)

    def update_bar() -> bool:
        appearance = session.job.appearance if session.job else None
        if appearance is None or not (appearance.coloured_by and appearance.filled):
            return False
        for label, value in zip(ends, appearance.limits, strict=True):
            label.setText(rounded(value))
        return True

    def colour() -> None:
        session.current.bring_forward(None)
        session.current.appearance.colour_by(control.value)

    form.add(control, update=update)
    form.add(ends[0], _colour_bar(), ends[1], update=update_bar)
    form.on_change(control, colour)
