"""Save a result: its labels, and what is derived from them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_curvseg.engine.progress import Progress, step, watching
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.labels import write_labels
from napari_curvseg.io.outlines import write_outlines
from napari_curvseg.io.outputs import ENDINGS, paths_beside
from napari_curvseg.io.records import Source, write_recipe
from napari_curvseg.io.rois import write_rois
from napari_curvseg.io.whole import PathLike, check_free
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.result import Result


def export(
    result: Result,
    path: PathLike,
    *,
    save: Iterable[str] = tuple(ENDINGS),
    overwrite: bool = False,
    progress: Progress | None = None,
) -> dict[str, Path]:
    """Write the labels to `path`, a `.ome.tif` or `.ome.zarr`, and the other outputs beside them.

    `save` picks from "cells", "junctions", "outlines", "rois" and "recipe". Returns the paths by kind.
    """
    paths = paths_beside(Path(path), save)
    with watching(progress):
        inputs = [Source(n_segments=result.n_segments)] if result.n_segments else []
        write_result(paths, result, inputs=inputs, overwrite=overwrite)
    return paths


def write_result(
    paths: Mapping[str, Path], result: Result, *, inputs: Sequence[Source] = (), overwrite: bool = False
) -> None:
    completed = result.completed if "junctions" in paths else None
    image, recipe = result.layout.image, result.recipe
    with ExitStack() as stack:
        if not isinstance(result.labels, np.ndarray):  # the tiles and the disk are here, not on a cluster
            import dask

            stack.enter_context(dask.config.set(scheduler="threads"))
        write_outputs(paths, result.labels, image, recipe, completed, inputs=inputs, overwrite=overwrite)


def write_outputs(
    paths: Mapping[str, Path],
    labels: Any,
    image: Image,
    recipe: Recipe | None = None,
    completed: Any = None,
    *,
    inputs: Sequence[Source] = (),
    recorded: Recipe | None = None,
    overwrite: bool = False,
) -> None:
    """Write each kind of output in `paths`, or none if one of the files is in the way. Labels come first.

    `recorded` is the recipe for the input file, where that has other channels than `image`.
    """
    channel, recipe = recipe.channel if recipe else None, recorded or recipe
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
    if paths.keys() & {"cells", "junctions"}:
        from napari_curvseg.io.tables import write_table  # pandas is slow to load
        from napari_curvseg.stacks.measure import measure

        with step(0.6, 0.9, "Measuring"):
            tables = measure(labels, image, completed, planes=recipe is not None and recipe.z == "planes")
        for index, (kind, table) in enumerate(zip(("cells", "junctions"), tables, strict=True)):
            if kind in paths:
                with step(0.9 + index / 20, 0.95 + index / 20, f"Saving {kind}"):
                    write_table(paths[kind], table, overwrite=overwrite)
