"""Rows for what the user draws before a run: seeds, walls and a mask; and for labels from elsewhere."""

from typing import Any

from napari.layers import Image, Labels, Layer, Points, Shapes

from napari_curvseg.widgets.layers.source import MARK
from napari_curvseg.widgets.panels.input_rows import add_layer_choice
from napari_curvseg.widgets.panels.panel import Form
from napari_curvseg.widgets.session import Session

# For each: the kinds of layer that can hold it, its tooltip, and how to draw a new one.
_DRAWN: dict[str, tuple[Any, str, str]] = {
    "seeds": (
        Points | Labels,
        "Each point ends in a cell of its own. In a Labels layer, strokes of one colour end in one cell.",
        "Click once inside each cell that must stand alone, then press Run.",
    ),
    "walls": (
        Shapes | Labels,
        "Lines that no cell may cross. Contour completion extends them.",
        "Drag along each missing border, then press Run.",
    ),
    "mask": (
        Shapes | Labels | Image,
        "Only what lies inside the shapes, or is not 0, is segmented.",
        "Draw around the area to segment, then press Run.",
    ),
}


def add_steering(form: Form) -> None:
    for name in _DRAWN:
        _add_drawn(form, name)
    tooltip = "Labels from elsewhere, such as Cellpose's. Run then takes their cells, to correct and measure."
    add_layer_choice(form, "labels", "Cells from", tooltip, lambda layer, _: isinstance(layer, Labels))


def _add_drawn(form: Form, name: str) -> None:
    session, (kinds, tooltip, advice) = form.session, _DRAWN[name]

    def draw() -> None:
        layer = getattr(session.current.inputs, name)
        if layer is None:
            layer = _new_layer(session, name)
            session.set_inputs(**{name: layer})
        _pick_up(session, layer, {"seeds": "add", "walls": "add_path", "mask": "add_polygon_lasso"}[name])
        session.say(advice)

    def fits(layer: Layer, _job: Any) -> bool:
        own = MARK in layer.metadata and not isinstance(layer, Labels)
        return isinstance(layer, kinds) and not own and not getattr(layer, "rgb", False)

    add_layer_choice(
        form, name, name.title(), tooltip, fits, form.button("Draw", advice, draw, f"draw_{name}")
    )


def _new_layer(session: Session, name: str) -> Any:
    """An empty layer on the image. A mask has Y and X only, and so holds for all the planes."""
    source = session.current.full_source(session.viewer, session.recipe)
    flat = name == "mask" and source.placement.axes.endswith("YX")
    options = source.placement.arguments(source.layer, first=source.layer.ndim - 2 if flat else None)
    options |= {"name": f"{source.layer.name} {name}", "ndim": len(options["scale"])}
    width = max(1, (session.shown_recipe.diameter or 30) / 20) if session.recipe.diameter_unit == "px" else 2
    if name == "seeds":
        return session.viewer.add_points(size=4 * width, face_color="yellow", **options)
    return session.viewer.add_shapes(
        edge_width=width, edge_color="yellow", face_color="transparent", **options
    )


def _pick_up(session: Session, layer: Layer, mode: str) -> None:
    layer.visible = True
    session.viewer.layers.selection.active = layer
    if not isinstance(layer, Image):
        layer.mode = "paint" if isinstance(layer, Labels) else mode
