"""Save a result: its labels, and what is derived from them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_curvseg.edits import Corrections
from napari_curvseg.engine.progress import Progress, step, watching
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.atomic import PathLike, atomic_write, check_free
from napari_curvseg.io.labels import label_format, write_labels
from napari_curvseg.io.outlines import write_outlines
from napari_curvseg.io.outputs import paths_beside
from napari_curvseg.io.records import Source, record_text, write_recipe
from napari_curvseg.io.rois import write_rois
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.result import Result

if TYPE_CHECKING:
    import pandas as pd

    from napari_curvseg.tracking.tracks import Tracks


USUAL_KINDS = (
    "cells",
    "junctions",
    "outlines",
    "rois",
    "recipe",
    "nuclei",
    "projection",
    "height",
    "tracks",
    "events",
)
TRACK_OUTPUTS = ("tracks", "events", "geff", "ctc")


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

    `save` picks from "cells", "junctions", "vertices", "outlines", "rois", "recipe" and, where the result
    has them, "nuclei", "projection", "height", "tracks", "events", "geff" and "ctc". Returns the paths
    by kind.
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
    height = result.height if result.layout.z == "surface" else None
    return {
        "completed": result.completed,
        "unfiltered": cells.unfiltered,
        "nuclei": result.nuclei,
        "height": height,
    }


def _segmented_image(result: Result) -> Image:
    """The image, or its surface's projection, from which the intensities are measured."""
    layout = result.layout
    return (
        replace(layout.image, data=result.projection)
        if layout.flat and layout.z == "surface"
        else layout.image
    )


def _with_tracks(table: "pd.DataFrame", tracks: "Tracks | None") -> "pd.DataFrame":
    """The table of cells, with the track and its parent after each label."""
    if tracks is not None:
        place = list(table.columns).index("label")
        table.insert(place + 1, "track", table["label"])
        table.insert(place + 2, "parent", table["label"].map(tracks.lineage.set_index("id")["parent"]))
    return table


def measure_result(cells: Result | Corrections) -> "tuple[pd.DataFrame, pd.DataFrame]":
    """The tables of cells and junctions, as they are exported."""
    from napari_curvseg.stacks.measure import chosen_widths, measure  # pandas is slow to load

    layout, image = _result_of(cells).layout, _segmented_image(_result_of(cells))
    options = _beside_labels(cells) | chosen_widths(layout.recipe, layout.image)
    with _locally(cells):
        table, junctions = measure(cells.labels, image, planes=layout.recipe.z == "planes", **options)
    return _with_tracks(table, cells.tracks if layout.tracked else None), junctions


def write_result(paths: Mapping[str, Path], cells: Result | Corrections, **options: Any) -> dict[str, Path]:
    """`write_outputs` for a result, corrected or not. Returns the paths of the kinds that it has."""
    result, beside = _result_of(cells), _beside_labels(cells)
    layout = result.layout
    has = {"nuclei": beside["nuclei"] is not None, "projection": layout.flat, "height": layout.flat}
    has |= dict.fromkeys(TRACK_OUTPUTS, layout.tracked)
    paths = {kind: path for kind, path in paths.items() if has.get(kind, True)}
    maps = {kind: getattr(result, kind) for kind in ("projection", "height") if kind in paths}
    options |= {"maps": maps, "tracks": cells.tracks if layout.tracked else None}
    with _locally(cells):
        write_outputs(paths, cells.labels, _segmented_image(result), result.recipe, **beside, **options)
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
    maps: Mapping[str, Any] | None = None,
    tracks: "Tracks | None" = None,
    **beside: Any,
) -> None:
    """Write each kind of output in `paths`, or none if one of the files is in the way. Labels come first.

    `recorded` is the recipe for the input file, where that has other channels than `image`. `maps` holds the
    projection and the height. The keywords `beside` these go to `measure`.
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
    for kind, data in (maps or {}).items():
        with step(0.6, 0.6, f"Saving the {kind}"):
            _write_map(paths[kind], data, image, record_text(recipe, inputs), overwrite)
    if tracks is not None:
        with step(0.6, 0.6, "Saving tracks"):
            _write_tracks(paths, tracks, overwrite)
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
                _with_tracks(tables["cells"], tracks)
            if "vertices" in paths:
                unfiltered = beside.get("unfiltered")
                tables["vertices"] = measure_vertices(labels, image, planes=planes, unfiltered=unfiltered)
        with step(0.9, 1, "Saving tables"):
            for kind in tables.keys() & paths.keys():
                write_table(paths[kind], tables[kind], overwrite=overwrite)


def _write_map(path: Path, data: Any, image: Image, record: str, overwrite: bool) -> None:
    """Write an array with the image's axes, or with those of its labels."""
    own = image.axes if data.ndim == len(image.axes) else image.axes.replace("C", "")
    axes = "".join(role for role in "TCZYX" if role in own)
    data = data.transpose([own.index(role) for role in axes])
    with atomic_write(path, overwrite) as draft:
        label_format(path).write(draft, replace(image, data=data, axes=axes), record)


def _write_tracks(paths: Mapping[str, Path], tracks: "Tracks", overwrite: bool) -> None:
    from napari_curvseg.io.tables import write_table
    from napari_curvseg.io.tracks import write_tracks

    if "tracks" in paths:  # the saved labels have the tracks' ids
        write_table(paths["tracks"], tracks.cells.drop(columns="label"), overwrite=overwrite)
    if "events" in paths:
        write_table(paths["events"], tracks.events, overwrite=overwrite)
    for kind in paths.keys() & {"geff", "ctc"}:
        write_tracks(paths[kind], tracks, overwrite=overwrite)
