"""The functions that scripts call."""

import warnings
from collections.abc import Sequence
from typing import Any

from napari_curvseg.engine import stages
from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import Progress, step, watching
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.pipeline import Pipeline
from napari_curvseg.stacks.result import Result
from napari_curvseg.stacks.sheets import NOTICE
from napari_curvseg.stacks.stages import checked_ids


def merged_recipe(recipe: Recipe | None, parameters: dict[str, Any]) -> Recipe:
    """The recipe with those parameters that are not None."""
    if not isinstance(recipe, Recipe | None):
        raise CurvsegError(f"The recipe is {recipe!r}; give a Recipe, or name a preset with `preset=`.")
    return (recipe or Recipe()).replace(**{k: v for k, v in parameters.items() if v is not None})


def segment(
    image: Any,
    preset: str | None = None,
    diameter: float | None = None,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    mask: Any = None,
    seeds: Any = None,
    walls: Any = None,
    n_segments: int | None = None,
    recipe: Recipe | None = None,
    tile: int | Sequence[int] | None = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Result:
    """Segment an image, a stack or a movie.

    Parameters
    ----------
    image
        An array, NumPy or lazy, or an `Image`. It is never changed.
    preset, diameter, **parameters
        Fields of the `Recipe`; they overrule `recipe`.
    axes
        One of T, C, Z, Y, X for each axis. Needed for all but plain grey and RGB pictures.
    spacing
        The pixel size along (Z,) Y and X, in micrometres.
    mask
        Shaped like the labels, or like one plane. Pixels where it is 0 get label 0.
    seeds
        A label image. Pixels of one value end in one segment, and those of two values in two.
    walls
        A mask of boundaries that you drew. Contour completion extends them.
    n_segments
        How many segments `labels` should have in each frame, in place of the recipe's level.
    tile
        Cut each frame into tiles of this many pixels a side, or of this shape. Left out, a large lazy
        image is tiled, and so is any other that would not fit in memory. The labels are then lazy.
    progress
        Called with the share done and the step's name. It may raise `Cancelled`.
    """
    recipe = merged_recipe(recipe, {"preset": preset, "diameter": diameter, **parameters})
    with watching(progress):
        pipeline = Pipeline(as_image(image, axes, spacing), mask=mask, seeds=seeds, walls=walls, tile=tile)
        with step(0, 0.85 if recipe.track else 1):
            result = pipeline.result(recipe, n_segments)
        if result.layout.tracked:
            with step(0.85, 1):
                _ = result.tracks
    if recipe.z == "auto" and result.layout.flat:
        warnings.warn(NOTICE, stacklevel=2)
    return result


def detect_edges(
    image: Any,
    recipe: Recipe | None = None,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    mask: Any = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Edges:
    """The first stage, on one picture or volume. The arguments are those of `segment`."""
    recipe, pipeline = merged_recipe(recipe, parameters), Pipeline(as_image(image, axes, spacing), mask=mask)
    if len(pipeline.layout(recipe).indices) > 1:
        raise CurvsegError("The stages take one frame at a time; pass one, or use `segment` for all.")
    with watching(progress):
        return pipeline.edges(recipe)[0]


def _following(earlier: Recipe, recipe: Recipe | None, parameters: dict[str, Any]) -> Recipe:
    """A later stage's recipe, with whatever it leaves open as the earlier stage settled it."""
    recipe = merged_recipe(recipe or earlier, parameters)
    if recipe.preset == "auto":
        recipe = recipe.replace(preset=earlier.preset)
    if recipe.diameter is None:
        recipe = recipe.replace(diameter=earlier.diameter, diameter_unit=earlier.diameter_unit)
    return recipe


def build_affinity(
    edges: Edges,
    recipe: Recipe | None = None,
    *,
    seeds: Any = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Affinity:
    """The second stage, by default with the edges' own recipe."""
    if seeds is not None and seeds.shape != edges.frame.shape:
        raise CurvsegError(f"The seeds have shape {seeds.shape}; give them the image's, {edges.frame.shape}.")
    with watching(progress):
        recipe = _following(edges.recipe, recipe, parameters)
        return stages.build_affinity(edges, recipe, None if seeds is None else checked_ids(seeds, "seeds"))


def cut(
    affinity: Affinity,
    recipe: Recipe | None = None,
    *,
    n_segments: int | None = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Segmentation:
    """The third stage, by default with the affinity's own recipe."""
    with watching(progress):
        return stages.cut(affinity, _following(affinity.recipe, recipe, parameters), n_segments)
