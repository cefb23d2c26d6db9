"""A magicgui control for each of the recipe's fields, made from what the field says about itself."""

from typing import Any

from magicgui.widgets import CheckBox, ComboBox, FloatSlider, FloatSpinBox, LiteralEvalLineEdit, SpinBox
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QAbstractSpinBox, QLabel

from napari_curvseg.io.recipes import schema

LARGEST = 99_999
CHANNELS = {"channel": "all, combined", "nuclei_channel": "none"}  # and what leaving each out means


def field_control(name: str) -> Any:
    field = schema(name)
    kind, optional = field.get("type"), field["optional"]
    options = {"name": name, "label": field["title"], "tooltip": f"{field['description']} [{name}]"}
    if name in CHANNELS:
        return ComboBox(choices=[(CHANNELS[name], None)], **options)
    if values := [field["const"]] if "const" in field else field.get("enum"):
        choices = [("auto", None)] * optional + [(str(value), value) for value in values]
        return ComboBox(choices=choices, **options)
    if kind == "boolean":
        return CheckBox(**options)
    if kind not in ("number", "integer"):
        return LiteralEvalLineEdit(**options)
    high = field.get("maximum", field.get("exclusiveMaximum", LARGEST))
    decimals = 0 if kind == "integer" else 3 if high <= 5 else 1 if high == LARGEST else 2
    least = 10**-decimals
    low = field.get("minimum", field.get("exclusiveMinimum", -LARGEST) + least)
    if name == "level":
        slider = FloatSlider(min=low, max=high, step=0.01, **options)
        slider.native.findChild(QAbstractSpinBox).setStyleSheet(
            "background: transparent; min-width: 36px; padding: 0"
        )
        slider.native.findChild(QAbstractSpinBox).setFixedWidth(40)
        for place, text in ((1, "fewer\ncells"), (0, "more\ncells")):
            end = QLabel(text)
            end.setStyleSheet("font-size: 7pt")
            slider.native.layout().insertWidget(place, end)
        slider.native.layout().setSpacing(4)
        return slider
    control = (FloatSpinBox if decimals else SpinBox)(min=low - least * optional, max=high, **options)
    box = control.native
    if decimals:
        box.setDecimals(decimals)
        box.setMinimum(low - least * optional)
        box.setStepType(QAbstractSpinBox.StepType.AdaptiveDecimalStepType)
    if optional:
        control.tooltip = f"{field['description']} Type {box.minimum():g} to leave it out. [{name}]"
    box.setSpecialValueText("not set" if optional else "")
    box.setKeyboardTracking(False)
    return control


def _can_be_unset(control: Any) -> bool:
    return isinstance(control.native, QAbstractSpinBox) and bool(control.native.specialValueText())


def value_of(control: Any) -> Any:
    """A spin box's lowest value stands for None where the field may be left out."""
    return None if _can_be_unset(control) and control.value == control.min else control.value


def set_value(control: Any, value: Any) -> None:
    """Show a value without announcing it, and leave alone one that is shown already."""
    if value_of(control) != value:
        with control.changed.blocked(), QSignalBlocker(control.native):
            control.value = control.min if value is None and _can_be_unset(control) else value


def set_choices(control: Any, choices: list[tuple[str, Any]], value: Any) -> None:
    box = control.native
    with control.changed.blocked(), QSignalBlocker(control.native):
        if [(box.itemText(i), box.itemData(i)) for i in range(box.count())] != choices:
            box.clear()
            for text, choice in choices:
                box.addItem(text, choice)
            box.view().setMinimumWidth(box.view().sizeHintForColumn(0) + 30)
        box.setCurrentIndex(next((i for i, (_, choice) in enumerate(choices) if choice == value), -1))
