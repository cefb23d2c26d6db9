"""Save a result: its labels, and what is derived from them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_curvseg.edits import Corrections
from napari_curvseg.engine.progress import Progress, step, watching
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.labels import write_labels
from napari_curvseg.io.outlines import write_outlines
from napari_curvseg.io.outputs import paths_beside
from napari_curvseg.io.records import Source, write_recipe
from napari_curvseg.io.rois import write_rois
from napari_curvseg.io.whole import PathLike, check_free
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.result import Result

if TYPE_CHECKING:
    import pandas as pd


USUAL_KINDS = ("cells", "junctions", "outlines", "rois", "recipe", "nuclei")


def _result_of(cells: Result | Corrections) -> Result:
    return cells.result if isinstance(cells, Corrections) else cells


def export(
    result: Result | Corrections,
    path: PathLike,
    *,
    save: Iterable[str] = USUAL_KINDS,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> dict[str, Path]:
    """Write the labels to `path`, a `.ome.tif` or `.ome.zarr`, and the other outputs beside them.

    `save` picks from "cells", "junctions", "vertices", "outlines", "rois", "recipe" and, where they
    steered the result, "nuclei". Returns the paths by kind.
    """
    n_segments = _result_of(result).n_segments
    with watching(progress):
        inputs = [Source(n_segments=n_segments)] if n_segments else []
        return write_result(paths_beside(Path(path), save), result, inputs=inputs, overwrite=overwrite)


def _locally(cells: Result | Corrections) -> AbstractContextManager[object]:
    """The tiles and the disk are here, not on a cluster."""
    if isinstance(cells.labels, np.ndarray) and not _result_of(cells).tiling.lazy:
        return nullcontext()
    import dask

    return dask.config.set(scheduler="threads")


def _beside_labels(cells: Result | Corrections) -> dict[str, Any]:
    """The keywords of `measure` that a result fills."""
    result = _result_of(cells)
    return {"completed": result.completed, "unfiltered": cells.unfiltered, "nuclei": result.nuclei}


def measure_result(cells: Result | Corrections) -> "tuple[pd.DataFrame, pd.DataFrame]":
    """The tables of cells and junctions, as they are exported."""
    from napari_curvseg.stacks.measure import chosen_widths, measure  # pandas is slow to load

    layout = _result_of(cells).layout
    options = _beside_labels(cells) | chosen_widths(layout.recipe, layout.image)
    with _locally(cells):
        return measure(cells.labels, layout.image, planes=layout.recipe.z == "planes", **options)


def write_result(paths: Mapping[str, Path], cells: Result | Corrections, **options: Any) -> dict[str, Path]:
    """`write_outputs` for a result, corrected or not. Returns the paths of the kinds that it has."""
    result, beside = _result_of(cells), _beside_labels(cells)
    paths = {kind: path for kind, path in paths.items() if kind != "nuclei" or beside["nuclei"] is not None}
    with _locally(cells):
        write_outputs(paths, cells.labels, result.layout.image, result.recipe, **beside, **options)
    return paths


def write_outputs(
    paths: Mapping[str, Path],
    labels: Any,
    image: Image,
    recipe: Recipe | None = None,
    *,
    inputs: Sequence[Source] = (),
    recorded: Recipe | None = None,
    overwrite: bool = False,
    **beside: Any,
) -> None:
    """Write each kind of output in `paths`, or none if one of the files is in the way. Labels come first.

    `recorded` is the recipe for the input file, where that has other channels than `image`. The keywords
    `beside` these go to `measure`.
    """
    channel, used, recipe = recipe.channel if recipe else None, recipe, recorded or recipe
    for path in paths.values():
        check_free(path, overwrite)
    writers: dict[str, Callable[..., None]] = {
        "labels": write_labels,
        "outlines": partial(write_outlines, channel=channel),
        "rois": write_rois,
    }
    for index, (kind, write) in enumerate(writers.items()):
        if kind in paths:
            with step(index / 5, (index + 1) / 5, f"Saving {kind}"):
                write(paths[kind], labels, image, recipe, inputs=inputs, overwrite=overwrite)
    if "recipe" in paths:
        write_recipe(paths["recipe"], recipe, inputs=inputs, overwrite=overwrite)
    if "nuclei" in paths:
        write_labels(paths["nuclei"], beside["nuclei"], image, recipe, inputs=inputs, overwrite=overwrite)
    if paths.keys() & {"cells", "junctions", "vertices"}:
        from napari_curvseg.io.tables import write_table  # pandas is slow to load
        from napari_curvseg.stacks.measure import chosen_widths, measure, measure_vertices

        planes, tables = recipe is not None and recipe.z == "planes", {}
        widths = chosen_widths(used, image)
        with step(0.6, 0.9, "Measuring"):
            if paths.keys() & {"cells", "junctions"}:
                tables["cells"], tables["junctions"] = measure(
                    labels, image, planes=planes, **beside, **widths
                )
            if "vertices" in paths:
                unfiltered = beside.get("unfiltered")
                tables["vertices"] = measure_vertices(labels, image, planes=planes, unfiltered=unfiltered)
        with step(0.9, 1, "Saving tables"):
            for kind in tables.keys() & paths.keys():
                write_table(paths[kind], tables[kind], overwrite=overwrite)
