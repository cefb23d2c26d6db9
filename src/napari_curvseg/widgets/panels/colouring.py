"""The row that colours the cells by a measurement."""

import numpy as np
from magicgui.widgets import ComboBox

from napari_curvseg.widgets.panels.controls import set_choices
from napari_curvseg.widgets.panels.panel import Form, plain_label


def add_colouring(form: Form) -> None:
    session, legend = form.session, plain_label()
    control = ComboBox(name="colour_by", label="Colour by", tooltip="Colour each cell by a measurement.")

    def update() -> bool:
        if session.job is None:
            return False
        features = session.features[session.job]
        choices = [("label", None), *((name, name) for name in features.columns)]
        set_choices(control, choices, features.coloured_by)
        low, high = (
            np.format_float_positional(end, 3, fractional=False, trim="-") for end in features.limits
        )
        legend.setText(f"From {low} (purple) to {high} (yellow).")
        return bool(features.columns)

    form.add(control, update=update)
    form.add(legend, update=lambda: session.job and session.features[session.job].coloured_by)
    form.on_change(control, lambda: session.features[session.current].colour_by(control.value))
