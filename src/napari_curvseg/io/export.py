"""Save a result: its labels, and what is derived from them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from napari_curvseg.edits import Corrections
from napari_curvseg.engine.progress import Progress, step, watching
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.atomic import PathLike, check_free
from napari_curvseg.io.labels import write_labels, write_map
from napari_curvseg.io.outlines import write_outlines
from napari_curvseg.io.outputs import USUAL_KINDS, paths_beside
from napari_curvseg.io.records import Source, record_text, write_recipe
from napari_curvseg.io.rois import write_rois
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.result import Result

if TYPE_CHECKING:
    import pandas as pd


MAPS, OF_TRACKS = ("projection", "height"), ("tracks", "events", "geff", "ctc")


def export(
    result: Result | Corrections,
    path: PathLike,
    *,
    save: Iterable[str] = USUAL_KINDS,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> dict[str, Path]:
    """Write the labels to `path`, a `.ome.tif` or `.ome.zarr`, and the other outputs beside them.

    `save` picks from "cells", "junctions", "vertices", "outlines", "rois", "recipe" and, where the result
    has them, "nuclei", "projection", "height", "tracks", "events", "geff" and "ctc". Returns the paths
    by kind.
    """
    n_segments = _result_of(result).n_segments
    with watching(progress):
        inputs = [Source(n_segments=n_segments)] if n_segments else []
        return write_result(paths_beside(Path(path), save), result, inputs=inputs, overwrite=overwrite)


def measure_result(cells: Result | Corrections) -> "tuple[pd.DataFrame, pd.DataFrame]":
    """The tables of cells and junctions, as they are exported."""
    from napari_curvseg.stacks.measure import chosen_widths, measure  # pandas is slow to load

    result = _result_of(cells)
    with _locally(cells):
        table, junctions = measure(
            cells.labels,
            _segmented_image(result),
            result.completed,
            planes=result.recipe.z == "planes",
            unfiltered=cells.unfiltered,
            nuclei=result.nuclei,
            height=result.height if result.layout.z == "surface" else None,
            **chosen_widths(result.recipe, result.layout.image),
        )
    if result.layout.tracked:
        place = list(table.columns).index("label")
        table.insert(place + 1, "track", table["label"])
        table.insert(place + 2, "parent", table["label"].map(cells.tracks.lineage.set_index("id")["parent"]))
    return table, junctions


def write_result(
    paths: Mapping[str, Path],
    cells: Result | Corrections,
    *,
    inputs: Sequence[Source] = (),
    recorded: Recipe | None = None,
    overwrite: bool = False,
) -> dict[str, Path]:
    """Write the kinds in `paths` that a result has, or none if a file is in the way. Returns their paths.

    `recorded` is the recipe for the input file, where that has other channels than the result's image.
    """
    result = _result_of(cells)
    paths = {kind: path for kind, path in paths.items() if _has(result, kind)}
    for path in paths.values():
        check_free(path, overwrite)
    recipe, image, measured = recorded or result.recipe, _segmented_image(result), cache(measure_result)

    def write(kind: str) -> None:
        path = paths[kind]
        if kind in ("labels", "nuclei", "rois"):
            writer = write_rois if kind == "rois" else write_labels
            labels = result.nuclei if kind == "nuclei" else cells.labels
            writer(path, labels, image, recipe, inputs=inputs, overwrite=overwrite)
        elif kind == "outlines":
            write_outlines(path, result, cells.labels, record_text(recipe, inputs), overwrite=overwrite)
        elif kind == "recipe":
            write_recipe(path, recipe, inputs=inputs, overwrite=overwrite)
        elif kind in MAPS:
            write_map(path, getattr(result, kind), image, record_text(recipe, inputs), overwrite=overwrite)
        elif kind in ("geff", "ctc"):
            from napari_curvseg.io.tracks import write_tracks

            write_tracks(path, cells.tracks, overwrite=overwrite)
        else:
            from napari_curvseg.io.tables import write_table  # pandas is slow to load

            with step(0, 0.7, "Measuring"):
                rows = table(kind)
            with step(0.7, 1):
                write_table(path, rows, overwrite=overwrite)

    def table(kind: str) -> "pd.DataFrame":
        from napari_curvseg.stacks.measure import measure_vertices

        if kind == "vertices":
            planes = result.recipe.z == "planes"
            return measure_vertices(cells.labels, image, planes=planes, unfiltered=cells.unfiltered)
        if kind == "tracks":  # the saved labels have the tracks' ids
            return cells.tracks.cells.drop(columns="label")
        return cells.tracks.events if kind == "events" else measured(cells)[kind == "junctions"]

    with _locally(cells):
        for done, kind in enumerate(paths):
            with step(done / len(paths), (done + 1) / len(paths), f"Saving {kind}"):
                write(kind)
    return paths


def _result_of(cells: Result | Corrections) -> Result:
    return cells.result if isinstance(cells, Corrections) else cells


def _has(result: Result, kind: str) -> bool:
    if kind == "nuclei":
        return "nuclei" in result.graphs[0].arrays
    return result.layout.flat if kind in MAPS else result.layout.tracked or kind not in OF_TRACKS


def _segmented_image(result: Result) -> Image:
    """The image, or its surface's projection, from which the intensities are measured."""
    layout = result.layout
    projected = layout.flat and layout.z == "surface"
    return replace(layout.image, data=result.projection) if projected else layout.image


def _locally(cells: Result | Corrections) -> AbstractContextManager[object]:
    """Keep Dask off a cluster, since the result and the disk are here."""
    if isinstance(cells.labels, np.ndarray) and not _result_of(cells).tiling.lazy:
        return nullcontext()
    import dask

    return dask.config.set(scheduler="threads")
