"""The three stages, on one frame. The recipe's preset and diameter must be resolved."""

from dataclasses import replace

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.affinity.cues import cue_affinity
from napari_curvseg.engine.affinity.graph import contour_affinity
from napari_curvseg.engine.affinity.scales import scale_affinity
from napari_curvseg.engine.affinity.seeds import with_nuclei
from napari_curvseg.engine.affinity.traits import trait_affinity
from napari_curvseg.engine.arrays import Ints
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.kway import MOST_WAYS, direct_cut, k_way_cut
from napari_curvseg.engine.cut.levels import merge_hierarchy, size_filters
from napari_curvseg.engine.cut.plateau import on_plateau
from napari_curvseg.engine.cut.recursive import recursive_cut
from napari_curvseg.engine.cut.spectral import spectral_cut
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.contours import find_contours
from napari_curvseg.engine.edges.nuclei import find_nuclei
from napari_curvseg.engine.edges.propagation import propagated_edges
from napari_curvseg.engine.edges.pyramid import pyramid_edges
from napari_curvseg.engine.edges.regions import find_region_edges
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import SMALLEST_DIAMETER, Recipe


def _merge_cut(affinity: Affinity, recipe: Recipe) -> Segmentation:
    with step(0, 1, "Merging"):
        hierarchy = on_plateau(merge_hierarchy(affinity, recipe), affinity.edges.frame, recipe)
    return Segmentation(affinity, recipe, hierarchy, hierarchy.parent)


EDGE_METHODS = {
    "contours": find_contours,
    "nuclei": find_nuclei,
    "propagation": propagated_edges,
    "pyramid": pyramid_edges,
    "regions": find_region_edges,
}
LINK_METHODS = {
    "contours": contour_affinity,
    "cues": cue_affinity,
    "scales": scale_affinity,
    "traits": trait_affinity,
}
CUT_METHODS = {"merge": _merge_cut, "spectral": spectral_cut, "recursive": recursive_cut, "k-way": k_way_cut}


def detect_edges(frame: Frame, recipe: Recipe) -> Edges:
    recipe.check_frame(frame.shape)
    frame = frame if recipe.nuclei_channel is None else frame.parted()
    return EDGE_METHODS[recipe.edge_method](frame, recipe)


def _nuclei(frame: Frame, recipe: Recipe) -> Ints:
    diameter = max(recipe.nucleus_size * recipe.diameter_in_pixels(frame.pixel_size), SMALLEST_DIAMETER)
    own = Recipe(preset="nuclei", diameter=diameter)
    with step(0, 0, "Finding nuclei"):
        return cut(build_affinity(detect_edges(frame, own), own), own).labels


def build_affinity(edges: Edges, recipe: Recipe, seeds: Ints | None = None) -> Affinity:
    recipe.check_frame(edges.frame.shape)
    if edges.frame.nuclei is not None:
        seeds = with_nuclei(seeds, _nuclei(edges.frame.nuclei, recipe))
    return LINK_METHODS[recipe.link_method](edges, recipe, seeds)


def _is_blank(frame: Frame) -> bool:
    pixels = (
        frame.pixels.reshape(len(frame.pixels), -1) if frame.valid is None else frame.pixels[:, frame.valid]
    )
    return frame.walls is None and bool((pixels == pixels[:, :1]).all())


def cut(affinity: Affinity, recipe: Recipe, n_segments: int | None = None) -> Segmentation:
    recipe.check_frame(affinity.nodes.shape)
    found = CUT_METHODS[recipe.cut_method](affinity, recipe)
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
