"""The kinds of file that a result is saved as, and their names."""

from collections.abc import Iterable
from pathlib import Path

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io.images import image_stem

ENDINGS = {
    "cells": "_cells.csv",
    "junctions": "_junctions.csv",
    "vertices": "_vertices.csv",
    "nuclei": "_nuclei.ome.tif",
    "outlines": "_outlines.png",
    "rois": "_rois.zip",
    "recipe": "_recipe.toml",
    "projection": "_projection.ome.tif",
    "height": "_height.ome.tif",
    "tracks": "_tracks.csv",
    "events": "_events.csv",
    "geff": "_tracks.geff",
    "ctc": "_RES",
}
"""What can be saved beside the labels."""

BATCH_KINDS = ("cells", "junctions", "outlines", "projection", "height", "tracks", "events")
USUAL_KINDS = (*BATCH_KINDS, "rois", "recipe", "nuclei")


def checked_kinds(save: Iterable[str]) -> list[str]:
    """The kinds that are asked for beside the labels, which are always saved."""
    kinds = [kind for kind in ([save] if isinstance(save, str) else save) if kind != "labels"]
    for kind in kinds:
        if kind not in ENDINGS:
            raise CurvsegError(f"There is no output {kind!r}; choose from labels, {', '.join(ENDINGS)}.")
    return kinds


def paths_beside(labels: Path, save: Iterable[str]) -> dict[str, Path]:
    """For `a.ome.tif` or `a_labels.ome.tif`: `a_cells.csv` and so on, by kind."""
    stem = image_stem(labels).removesuffix("_labels")
    return {"labels": labels} | {kind: labels.with_name(stem + ENDINGS[kind]) for kind in checked_kinds(save)}
