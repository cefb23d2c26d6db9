"""The colours of cells."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from napari.utils.color import ColorArray
from napari.utils.colormaps import CyclicLabelColormap, DirectLabelColormap
from skimage.color import hsv2rgb

from napari_curvseg.engine.arrays import Floats, Ints

OUTLINE, NUCLEUS, SELECTED = "#ffd400", "#5aa0ff", "#ff7a1a"
MARKS = {"corrected": "#00e5ff", "confirmed": "#3dff57", "doubtful": "#ff3df0"}
SCALE = "viridis"  # for measurements
OUTLINE_OPACITY, FILL_OPACITY = 0.8, 0.45
LONGEST_CYCLE = 2**16 - 2  # napari's limit
NO_COLOURS = np.zeros(0, np.int32), np.zeros((0, 4), np.float32)

# Six hues that are easy to tell apart, and then the same six paler.
FILLS = ColorArray(
    hsv2rgb(np.array([(hue, pure, 1) for pure in (1, 0.4) for hue in (0, 0.09, 0.17, 0.36, 0.55, 0.78)]))
)


def outlined_in(colour: str) -> dict[str, Any]:
    """The arguments of a Labels layer that shows outlines of one colour."""
    return {"contour": 1, "opacity": OUTLINE_OPACITY, "colormap": cycle(ColorArray([colour]))}


def filled_in_turn() -> dict[str, Any]:
    return {"contour": 0, "opacity": FILL_OPACITY, "colormap": cycle(FILLS)}


def cycle(colours: Floats) -> CyclicLabelColormap:
    """Labels 1, 2, … get these colours in turn.

    All cycles are too long for 8 bits. napari draws a layer below all others once its texture changes depth.
    """
    colours = np.vstack([np.zeros(4), *[colours] * math.ceil(2**8 / len(colours))]).astype(np.float32)
    return CyclicLabelColormap(colors=colours, controls=np.linspace(0, 1, len(colours) + 1))


def by_id(ids: Ints, colours: Floats, others: str, highest: int) -> Any:
    """A colour for each of some ids, and one for the `others` up to the `highest`.

    It is a cycle as long as the ids where napari takes one: its direct colormap stalls for seconds.
    """
    if not len(ids):
        return cycle(ColorArray([others]))
    if (highest := max(highest, ids.max())) >= LONGEST_CYCLE:
        own = dict(zip(ids.tolist(), colours, strict=True))
        return DirectLabelColormap(color_dict={0: "transparent", None: others, **own})
    table = np.tile(ColorArray([others]), (highest + 1, 1))
    table[ids - 1] = colours
    return cycle(table)


def unlike_neighbours(pairs: Ints, ids: Ints) -> tuple[Ints, Floats]:
    """The ids, and colours for them in which none of the `pairs` of touching cells is alike.

    Each keeps the colour of its id unless a neighbour has it, so that a correction recolours few cells.
    """
    earlier: dict[int, list[int]] = defaultdict(list)
    for low, high in np.sort(pairs, 1).tolist():
        earlier[high].append(low)
    ids, chosen = np.union1d(pairs, ids), dict[int, int]()
    for cell in ids.tolist():
        taken = {chosen[other] for other in earlier[cell]}
        wishes = [(cell - 1 + shift) % len(FILLS) for shift in range(len(FILLS))]
        chosen[cell] = next((wish for wish in wishes if wish not in taken), wishes[0])
    return ids, FILLS[list(chosen.values())]
