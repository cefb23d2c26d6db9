"""Tuning from corrections, and where the next one would teach the most."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.edits import Corrections
from napari_curvseg.edits.positions import in_labels
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.tuning import Tuning, tune

AREA = 2  # diameters (σ) over which the doubt of the cells is summed
PIXELS = 3  # for each diameter, at which that is done


def tune_corrected(corrections: Sequence[Corrections], recipe: Recipe | None = None) -> Tuning:
    """Learn from the cells that were corrected, kept or confirmed, and from the background that was marked.

    The recipe is by default that of the first result. Each image keeps its own diameter.
    """
    if not (edited := [each for each in corrections if any(edit.cells for edit in each.edits)]):
        raise CurvsegError("There is nothing to learn from; correct, keep or confirm a few cells first.")
    recipe = recipe or edited[0].result.recipe
    one_size = len({(each.result.recipe.diameter, each.result.recipe.diameter_unit) for each in edited}) == 1
    return tune(
        [each.result.layout.image for each in edited],
        [each.corrected() for each in edited],
        background=[each.erased() for each in edited],
        recipe=recipe if one_size else recipe.replace(diameter=None),
    )


def most_to_teach(corrections: Corrections) -> tuple[int, ...]:
    """The place in the labels where doubtful cells that nobody has corrected lie thickest."""
    result, found = corrections.result, []
    diameters = result.recipe.diameter_in_pixels(result.layout.pixel_size) / np.array(result.layout.spacing)
    steps = np.maximum(diameters // PIXELS, 1).astype(int)
    sample = tuple(slice(0, n, int(step)) for n, step in zip(result.layout.frame_shape, steps, strict=True))
    for index in result.layout.indices:
        graph = result.graph(index)
        nodes = graph.nodes(sample)
        doubt = (1 - graph["confidence"][nodes]) * (nodes > 0) * (corrections.pinned(index).draw(sample) == 0)
        doubt *= ndi.gaussian_filter(doubt, AREA * diameters / steps, mode="constant")
        place = np.multiply(np.unravel_index(doubt.argmax(), doubt.shape), steps)
        found.append((float(doubt.max()), (*index, *place.tolist())))
    return in_labels(result.layout, max(found)[1])
