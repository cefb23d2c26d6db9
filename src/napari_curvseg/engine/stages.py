"""The three stages, on one frame. The recipe's preset and diameter must be resolved."""

from dataclasses import replace
from typing import Any

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.affinity.seeds import with_nuclei, within_walls
from napari_curvseg.engine.arrays import Ints
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.kway import MOST_WAYS, direct_cut
from napari_curvseg.engine.cut.levels import size_filters
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.margins import imaged_area
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import SMALLEST_DIAMETER, Recipe
from napari_curvseg.engine.recipe.fields import Stage
from napari_curvseg.engine.recipe.presets import NUCLEI_METHODS


def _run(stage: Stage, recipe: Recipe, frame: Frame, earlier: object, *more: object) -> Any:
    """Call a stage's method with its own parameters, and note the recipe on its result."""
    recipe.check_frame(frame.shape)
    diameter = recipe.diameter_in_pixels(frame.pixel_size)
    found = recipe.method(stage).function(earlier, diameter, recipe.parameters(stage), *more)
    return replace(found, recipe=recipe)


def detect_edges(frame: Frame, recipe: Recipe) -> Edges:
    frame = replace(frame, mask=imaged_area(frame.pixels, frame.mask)) if recipe.margins else frame
    frame = frame if recipe.nuclei_channel is None else frame.parted()
    edges: Edges = _run("edges", recipe, frame, frame)
    return edges


def _nuclei(frame: Frame, recipe: Recipe) -> Ints:
    diameter = max(recipe.nucleus_size * recipe.diameter_in_pixels(frame.pixel_size), SMALLEST_DIAMETER)
    own = Recipe(**NUCLEI_METHODS[recipe.nuclei_method], diameter=diameter)
    with step(0, 0, "Finding nuclei"):
        return cut(build_affinity(detect_edges(frame, own), own), own).labels


def build_affinity(edges: Edges, recipe: Recipe, seeds: Ints | None = None) -> Affinity:
    if edges.frame.nuclei is not None and recipe.nuclei_method != "none":
        nuclei = _nuclei(edges.frame.nuclei, recipe)
        learned = recipe.edge_method == "network"
        seeds = with_nuclei(seeds, within_walls(nuclei, edges.energy) if learned else nuclei)
    affinity: Affinity = _run("affinity", recipe, edges.frame, edges, seeds)
    return affinity


def _is_blank(frame: Frame) -> bool:
    pixels = (
        frame.pixels.reshape(len(frame.pixels), -1) if frame.valid is None else frame.pixels[:, frame.valid]
    )
    return frame.walls is None and bool((pixels == pixels[:, :1]).all())


def cut(affinity: Affinity, recipe: Recipe, n_segments: int | None = None) -> Segmentation:
    found: Segmentation = _run("cut", recipe, affinity.edges.frame, affinity)
    if found.spectrum and _is_blank(affinity.edges.frame):  # eigenvectors would halve it again and again
        found = replace(found, hierarchy=replace(found.hierarchy, levels=found.hierarchy.levels / 4))
    return read_out(found, recipe, n_segments)


def read_out(segmentation: Segmentation, recipe: Recipe, n_segments: int | None = None) -> Segmentation:
    """The same cut, at the recipe's level and with its filters."""
    hierarchy = segmentation.hierarchy.filtered(size_filters(segmentation.affinity.edges.frame, recipe))
    table = hierarchy.table(recipe.level if n_segments is None else None, n_segments=n_segments)
    if recipe.cut_method == "k-way" and n_segments is not None and n_segments <= MOST_WAYS:
        direct = direct_cut(segmentation, int(n_segments)).filtered(hierarchy.filters)
        table = direct.table(n_segments=n_segments)
    return replace(segmentation, recipe=recipe, hierarchy=hierarchy, table=table)
