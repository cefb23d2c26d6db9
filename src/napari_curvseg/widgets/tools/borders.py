"""Show a border, and say why it was kept or merged."""

import numpy as np

from napari_curvseg.edits import Border
from napari_curvseg.edits.positions import Position
from napari_curvseg.engine.windows import corner
from napari_curvseg.widgets.session import Session
from napari_curvseg.widgets.tools.marker import mark

DOTS_IN_A_DIAMETER = 6
REASONS = {
    "edit": "a correction of yours decides it",
    "seed": "your seeds or the nuclei decide it",
    "wall": "you drew a wall here",
    "background": "there is no cell on one side",
}


def highlight(session: Session, border: Border) -> None:
    """Dots, which leave the wall between them visible."""
    cells, pixels = session.current.cells, np.argwhere(border.pixels) + corner(border.window)
    layout = cells.result.layout
    apart = max(cells.result.diameter // DOTS_IN_A_DIAMETER, 1)
    _, rows = np.unique(
        pixels // [apart if role in "YX" else 1 for role in layout.axes], return_index=True, axis=0
    )
    mark(session.viewer, cells.layer, [cells.in_layer(pixel) for pixel in pixels[rows]], line=True)


def why(border: Border, level: float) -> str:
    """What was seen of a border, what was completed, and what decided it at this `level`."""
    reason = REASONS.get(border.reason) or (
        f"it goes at a granularity of {border.level:.2f}, and the slider is at {level:.2f}"
    )
    return (
        f"{'Merged' if border.merged else 'Kept'}: {reason}."
        f" Its strength is {border.seen:.2f} as seen, and {border.completed:.2f} with the gaps closed."
    )


def explain(session: Session, point: Position) -> None:
    cells = session.cells_to_correct()
    border = cells.editable.border_at(point)
    highlight(session, border)
    session.say(why(border, cells.result.recipe.level))
