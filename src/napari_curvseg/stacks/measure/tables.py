"""Turn each frame's sums into rows."""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.stacks.measure.block import OUTSIDE, Columns, is_cell, rows_of
from napari_curvseg.stacks.measure.frames import LabelledFrame

CLOSED = 1e-2  # a junction whose ends lie closer than this share of its length is a ring


def cell_table(frame: LabelledFrame, interiors: Columns, walls: Columns) -> pd.DataFrame:
    """One row for each kept cell, from the frame's `interior_sums` and `wall_sums`."""
    ids = np.unique(interiors["cell"][interiors["cell"] > 0])
    sums, other = _by_cell(interiors, ids), walls["other"]
    sides = {
        "cell": walls["cell"],
        "size": walls["size"],
        "cells": is_cell(other),
        "border": other == OUTSIDE,
    }
    counts, outline = _by_cell(sides, ids), _by_cell(rows_of(walls, other != OUTSIDE), ids)
    columns = {"label": ids} | _shape(frame, sums, counts["size"])
    columns |= {"neighbours": counts["cells"].astype(int), "touches_border": counts["border"] > 0}
    columns |= _each_channel(frame, lambda i: _intensity("", sums[i], sums["pixels"]))
    columns |= _each_channel(
        frame, lambda i: _intensity("cortex_", sums[f"cortex_{i}"], sums["cortex_pixels"])
    )
    if frame.nuclei is not None:
        columns |= _compartments(frame, interiors, ids)
    columns |= _each_channel(frame, lambda i: _polarity(outline, i))
    return _table(frame, columns)


def _by_cell(rows: Columns, ids: Ints) -> Columns:
    """Each column's sum over the rows of each of the cells."""
    index = pd.Index(ids).get_indexer(rows["cell"]) + 1
    return {name: np.bincount(index, column, len(ids) + 1)[1:].astype(float) for name, column in rows.items()}


def _shape(frame: LabelledFrame, sums: Columns, outline: Floats) -> Columns:
    unit, voxel, size = frame.unit, frame.voxel, sums["size"]
    mean, ndim = {name: column / sums["pixels"] for name, column in sums.items()}, len(voxel)
    covariance = np.zeros((len(size), ndim, ndim))
    for a, b in combinations_with_replacement(range(ndim), 2):
        of_centres = mean[f"m{a}{b}"] - mean[f"m{a}"] * mean[f"m{b}"]
        covariance[:, a, b] = covariance[:, b, a] = (of_centres + (a == b) / 12) * voxel[a] * voxel[b]
    centroid = {axis.lower(): mean[f"m{n}"] * voxel[n] for n, axis in enumerate(frame.layout.space)}
    if "height" in mean:  # lift the cell into the plane that touches the surface there
        lift = np.tile(np.eye(3, 2, -1), (len(size), 1, 1))
        lift[:, 0, 0], lift[:, 0, 1] = mean["dy"], mean["dx"]
        covariance, centroid = lift @ covariance @ lift.mT, {"z": mean["height"]} | centroid
    variances, directions = np.linalg.eigh(covariance)
    # The axes of the ellipse or ellipsoid that has the cell's second moments.
    minor, major = 2 * np.sqrt((ndim + 2) * variances[:, [-ndim, -1]].T)

    if ndim == 2:
        columns = {
            f"area_{unit}2": size,
            f"perimeter_{unit}": outline,
            "circularity": np.minimum(4 * np.pi * size / outline**2, 1),
            "orientation_deg": _degrees(directions[:, -2, -1], directions[:, -1, -1], 180),
        }
    else:
        columns = {
            f"volume_{unit}3": size,
            f"surface_{unit}2": outline,
            "sphericity": np.minimum(np.cbrt(36 * np.pi * size**2) / outline, 1),
        }
    columns["shape_index"] = outline / size ** ((ndim - 1) / ndim)
    columns |= {f"major_axis_{unit}": major, f"minor_axis_{unit}": minor, "elongation": major / minor}
    return columns | {f"centroid_{axis}_{unit}": place for axis, place in centroid.items()}


def _intensity(part: str, total: Floats, pixels: Floats) -> Columns:
    return {f"{part}mean_intensity": _ratio(total, pixels), f"{part}total_intensity": total}


def owners(interiors: Columns) -> Columns:
    """For each nucleus, its row with the cell that holds most of it. The largest come first."""
    overlaps = rows_of(interiors, (interiors["nucleus"] > 0) & (interiors["cell"] != 0))
    # Ties go by place, since a filter changes the labels.
    overlaps = rows_of(overlaps, np.lexsort((overlaps["m1"], overlaps["m0"], -overlaps["pixels"])))
    return rows_of(overlaps, np.sort(np.unique(overlaps["nucleus"], return_index=True)[1]))


def _compartments(frame: LabelledFrame, interiors: Columns, ids: Ints) -> Columns:
    """The cytoplasm is the part of a cell in none."""
    paired = owners(interiors)
    nucleus = _by_cell(paired | {"count": np.ones(len(paired["cell"]))}, ids)
    cytoplasm = _by_cell(rows_of(interiors, interiors["nucleus"] == 0), ids)
    largest = _by_cell(rows_of(paired, np.unique(paired["cell"], return_index=True)[1]), ids)["nucleus"]

    def intensities(i: str) -> Columns:
        columns = _intensity("nucleus_", nucleus[i], nucleus["pixels"])
        columns |= _intensity("cytoplasm_", cytoplasm[i], cytoplasm["pixels"])
        ratio = _ratio(columns["nucleus_mean_intensity"], columns["cytoplasm_mean_intensity"])
        return columns | {"nucleus_to_cytoplasm": ratio}

    size = f"area_{frame.unit}2" if len(frame.voxel) == 2 else f"volume_{frame.unit}3"
    columns = {"nuclei": nucleus["count"].astype(int), "nucleus_label": largest.astype(np.int64)}
    return columns | {f"nucleus_{size}": nucleus["size"]} | _each_channel(frame, intensities)


def _polarity(outline: Columns, i: str) -> Columns:
    """The second and first circular moments of a channel over the directions that the outline faces.

    The mean intensity is taken off first, so that an even stain gives 0 on a cell of any shape.
    """
    total = outline[f"{i}_size"]
    mean = _ratio(total, outline["size"])
    cos2, sin2, y, x = (outline[f"{i}_{part}"] - mean * outline[part] for part in ("cos2", "sin2", "y", "x"))
    return {
        "polarity": _ratio(np.hypot(cos2, sin2), abs(total)),
        "polarity_deg": _degrees(-sin2, cos2, 360) / 2,
        "asymmetry": _ratio(np.hypot(y, x), abs(total)),
        "asymmetry_deg": _degrees(y, x, 360),
    }


def junction_table(frame: LabelledFrame, walls: Columns) -> pd.DataFrame:
    """One row for each pair of kept cells that touch, from the frame's `wall_sums`."""
    cell, other = walls["cell"], walls["other"]
    rows = np.flatnonzero((cell > 0) & (cell < other))
    mirrored = np.lexsort((cell, other))[rows]  # the walls are sorted, and each has a row for either side
    own, opposite = rows_of(walls, rows), rows_of(walls, mirrored)
    size, flat = own["size"], len(frame.voxel) == 2
    # A wall's normals add up to the normal of the straight line between its ends, with that line's length.
    chord = np.sqrt(own["z"] ** 2 + own["y"] ** 2 + own["x"] ** 2)
    chord[chord < CLOSED * size] = np.nan
    columns = {
        "label_a": cell[rows],
        "label_b": other[rows],
        f"length_{frame.unit}" if flat else f"area_{frame.unit}2": size,
        "angle_deg": np.where(np.isnan(chord), np.nan, _degrees(own["x"], -own["y"], 180)),
    }
    if not flat:
        columns["tilt_deg"] = np.degrees(np.arcsin(np.minimum(abs(own["z"]) / chord, 1)))
    columns["tortuosity"] = np.maximum(size / chord, 1)
    columns |= _each_channel(
        frame, lambda i: {"mean_intensity": (own[f"{i}_size"] + opposite[f"{i}_size"]) / (2 * size)}
    )
    if frame.completed is not None:
        columns["completed_share"] = own["completed_size"] / size
    return _table(frame, columns)


def vertex_table(frame: LabelledFrame, vertices: pd.DataFrame) -> pd.DataFrame:
    """One row for each of the frame's `merged_corners`."""
    columns = {
        f"{axis.lower()}_{frame.unit}": vertices[f"m{n}"].to_numpy() * frame.voxel[n]
        for n, axis in enumerate(frame.layout.space)
    }
    columns |= {"cells": vertices["cells"].to_numpy(np.int64), "labels": vertices["labels"].to_numpy(str)}
    return _table(frame, columns | _each_channel(frame, lambda i: {"mean_intensity": vertices[i].to_numpy()}))


def _table(frame: LabelledFrame, columns: Columns) -> pd.DataFrame:
    """The columns, after those that say which frame this is."""
    layout = frame.layout
    place = dict(zip(layout.series, frame.index, strict=True))
    leading: dict[str, float] = {"frame": place.get("T", 0)}
    if len(layout.image.times) == layout.size("T") > 1:
        leading["time_s"] = layout.image.times[place["T"]]
    elif layout.size("T") > 1 and layout.image.interval:
        leading["time_s"] = place["T"] * layout.image.interval
    if layout.size("Z") > 1 and layout.recipe.z == "planes":
        leading["plane"] = place["Z"]
    return pd.DataFrame({**leading, **columns})


def _each_channel(frame: LabelledFrame, columns: Callable[[str], Columns]) -> Columns:
    """The columns for each channel's sums (`i0` and so on), ending in the channel's name."""
    return {
        f"{column}_{name}" if name else column: values
        for n, name in enumerate(frame.channel_names)
        for column, values in columns(f"i{n}").items()
    }


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(above / np.where(below == 0, np.nan, below))


def _degrees(y: Floats, x: Floats, period: int) -> Floats:
    """The angle of a direction, anticlockwise from X as the image is shown, with Y downwards."""
    return np.asarray(np.degrees(np.arctan2(-y, x)).round(4) % period)
