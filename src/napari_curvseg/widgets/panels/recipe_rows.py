"""Rows for the recipe's fields. They are generated, so a new parameter needs no code here."""

from typing import Any

from napari_curvseg.engine.recipe import Recipe, use
from napari_curvseg.engine.recipe.fields import Stage
from napari_curvseg.engine.recipe.presets import PRESETS
from napari_curvseg.widgets.panels.controls import CHANNELS, field_control, set_choices, set_value, value_of
from napari_curvseg.widgets.panels.panel import Form, plain_label
from napari_curvseg.widgets.session import Session
from napari_curvseg.widgets.wording import UNITS

USUAL_DIAMETER = 30
NEEDS = {"z": "Z", "sheet": "Z", "surface_offset": "Z", "track": "T"}  # a row is hidden without this axis
COLOURS = ("red", "green", "blue")


def add_fields(form: Form, stage: Stage, *, main: bool, **beside: Any) -> None:
    """A stage's main fields, or its others. `beside` names the fields that get a button in their row."""
    for name in Recipe.model_fields:
        if (use(name).stage, use(name).main) == (stage, main):
            if name == "taught":
                _add_taught(form)
            else:
                _add_field(form, name, *[beside[name]] if name in beside else [])


def _add_taught(form: Form) -> None:
    """A taught network's weights can only be dropped here."""
    session, tooltip = form.session, "Go back to the network as it was before you taught it."
    forget = form.button(
        "Forget", tooltip, lambda: session.set_recipe(session.recipe.replace(taught="")), "taught"
    )
    form.add(plain_label("The network was taught."), forget, update=lambda: session.recipe.taught)


def add_reset(form: Form, *stages: Stage) -> None:
    session = form.session

    def reset() -> None:
        kept = {
            name: value for name, value in session.recipe.overrides.items() if use(name).stage not in stages
        }
        session.set_recipe(Recipe(preset=session.recipe.preset, **kept))

    def update() -> bool:
        return any(use(name).stage in stages for name in session.recipe.overrides)

    form.add(form.button("Reset", "Go back to the preset's values.", reset), update=update)


def _add_field(form: Form, name: str, *beside: Any) -> None:
    session, control = form.session, field_control(name)

    def changed() -> None:
        value = value_of(control)
        if name == "diameter" and session.recipe.diameter is None and value and value <= 0.1:
            value = session.shown_recipe.diameter or USUAL_DIAMETER  # an arrow starts from the estimate
        session.set_recipe(session.recipe.replace(**{name: value}))

    form.add(control, *beside, update=lambda: _update(session, control))
    form.on_change(control, changed)


def _update(session: Session, control: Any) -> bool:
    name, recipe, sizes = control.name, session.shown_recipe, session.sizes
    chosen = session.job.chosen if session.job else {}
    value = getattr(session.recipe if name in ("preset", "diameter", "z") else recipe, name)
    if name in CHANNELS:
        rgb = session.job is not None and session.job.layer.rgb
        names = COLOURS if rgb else map(str, range(sizes.get("C", 0)))
        set_choices(control, [(CHANNELS[name], None), *((text, n) for n, text in enumerate(names))], value)
        return sizes.get("C", 1) > 1 and recipe.applies(name)
    if name == "preset":
        refined = f"{value}: {chosen.get(name)}"
        set_choices(control, [(refined if p == value and name in chosen else p, p) for p in PRESETS], value)
    if name.endswith("diameter"):
        control.native.setSuffix(UNITS[recipe.diameter_unit])
    if name == "diameter":
        estimate = f": {chosen[name]:g}{UNITS[recipe.diameter_unit]}" if name in chosen else ""
        control.native.setSpecialValueText(f"auto{estimate}")
    set_value(control, value)
    return recipe.applies(name) and (name not in NEEDS or sizes.get(NEEDS[name], 1) > 1)
