"""Turn each frame's sums into rows."""

from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np
import pandas as pd

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import each
from napari_curvseg.stacks.blocks import Block
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.matching import check_labels
from napari_curvseg.stacks.measure.frames import Frame, channel_names
from napari_curvseg.stacks.measure.sums import OUTSIDE


def measure(
    labels: Any, image: Image, completed: Any = None, *, region: Block | None = None, planes: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table of cells and the table of junctions, in one pass over NumPy or lazy arrays.

    `labels` has the image's shape less its channel axis; with Z of length 1, intensities are those of
    the maximum projection. `completed`, shaped like the labels, marks completed contours. `planes`
    measures each Z plane as an image of its own.

    `region`, one slice for each axis of the labels, reads only that part. It gives the rows of the
    cells that lie wholly inside it, and of their junctions, exactly as the whole image would. A cell
    painted in several pieces must have them all in the region.
    """
    frames = _frames(labels, image, completed, region, planes)
    cells, junctions = zip(*each(_tables, frames), strict=True)
    return pd.concat(cells, ignore_index=True), pd.concat(junctions, ignore_index=True)


def measure_cells(
    labels: Any, image: Image, *, region: Block | None = None, planes: bool = False
) -> pd.DataFrame:
    """One row for each cell: see `measure`."""
    frames = _frames(labels, image, None, region, planes)
    tables = each(lambda frame: _cells(frame, *frame.sums(intensity_on_walls=False)), frames)
    return pd.concat(tables, ignore_index=True)


def measure_junctions(
    labels: Any, image: Image, completed: Any = None, *, region: Block | None = None, planes: bool = False
) -> pd.DataFrame:
    """One row for each pair of touching cells: see `measure`."""
    return measure(labels, image, completed, region=region, planes=planes)[1]


def _frames(labels: Any, image: Image, completed: Any, region: Block | None, planes: bool) -> list[Frame]:
    check_labels(labels, image)
    if completed is not None and completed.shape != labels.shape:
        raise CurvsegError("The completed contours must have the shape of the labels.")
    axes = image.axes.replace("C", "")
    parts = region or (slice(None),) * len(axes)
    spans = {axis: range(length)[part] for axis, length, part in zip(axes, labels.shape, parts, strict=True)}
    if not all(spans.values()):
        raise CurvsegError("The region to measure holds no pixel of the labels.")
    solid = "Z" in axes and labels.shape[axes.index("Z")] > 1 and not planes
    window = {axis: slice(spans[axis].start, spans[axis].stop) for axis in ("ZYX" if solid else "YX")}
    others = [axis for axis in "TZ" if axis in axes and axis not in window]
    return [
        Frame(labels, image, completed, dict(zip(others, index, strict=True)), window)
        for index in product(*(spans[axis] for axis in others))
    ]


def _tables(frame: Frame) -> tuple[pd.DataFrame, pd.DataFrame]:
    cells, walls = frame.sums(intensity_on_walls=True)
    return _cells(frame, cells, walls), _junctions(frame, walls)


def _cells(frame: Frame, sums: pd.DataFrame, walls: pd.DataFrame) -> pd.DataFrame:
    ids, unit, spacing = sums.index, _unit(frame), np.array(frame.spacing)
    pixels = sums["pixels"].to_numpy()
    mean = {name: column.to_numpy() / pixels for name, column in sums.items()}
    size = pixels * spacing.prod()

    def over_walls(values: Any) -> np.ndarray:
        cell = np.concatenate([ids.get_indexer(walls["a"]), ids.get_indexer(walls["b"])])
        return np.bincount(cell + 1, np.tile(values, 2), len(ids) + 1)[1:].astype(float)

    outline = over_walls(walls["size"])
    covariance = np.zeros((len(ids), len(spacing), len(spacing)))
    for a, b in combinations_with_replacement(range(len(spacing)), 2):
        of_centres = mean[f"m{a}{b}"] - mean[f"m{a}"] * mean[f"m{b}"]
        covariance[:, a, b] = covariance[:, b, a] = (of_centres + (a == b) / 12) * spacing[a] * spacing[b]
    # The axes of the ellipse or ellipsoid that has the cell's second moments, shortest first.
    lengths = 2 * np.sqrt((len(spacing) + 2) * np.linalg.eigvalsh(covariance).T)

    columns = _position(frame) | {"label": ids.to_numpy()}
    if len(spacing) == 2:
        angle = np.arctan2(-2 * covariance[:, 0, 1], covariance[:, 1, 1] - covariance[:, 0, 0]) / 2
        columns |= {
            f"area_{unit}2": size,
            f"perimeter_{unit}": outline,
            "circularity": np.minimum(4 * np.pi * size / outline**2, 1),
            "orientation_deg": np.degrees(angle).round(4) % 180,
        }
    else:
        columns |= {
            f"volume_{unit}3": size,
            f"surface_{unit}2": outline,
            "sphericity": np.minimum(np.cbrt(36 * np.pi * size**2) / outline, 1),
        }
    columns |= {
        f"major_axis_{unit}": lengths[-1],
        f"minor_axis_{unit}": lengths[0],
        "elongation": lengths[-1] / lengths[0],
    }
    for n, axis in enumerate(frame.window):
        columns[f"centroid_{axis.lower()}_{unit}"] = mean[f"m{n}"] * spacing[n]
    columns["neighbours"] = over_walls(walls["a"] > 0).astype(int)
    columns["touches_border"] = over_walls(walls["a"] == OUTSIDE) > 0
    return pd.DataFrame(columns | _intensities(frame, sums, pixels))


def _junctions(frame: Frame, walls: pd.DataFrame) -> pd.DataFrame:
    walls = walls[walls["a"] > 0]
    size = walls["size"].to_numpy()
    columns = _position(frame) | {
        "label_a": walls["a"].to_numpy(np.int64),
        "label_b": walls["b"].to_numpy(np.int64),
        f"length_{_unit(frame)}" if len(frame.window) == 2 else f"area_{_unit(frame)}2": size,
    }
    columns |= _intensities(frame, walls, size)
    if "completed" in walls:
        columns["completed_share"] = walls["completed"].to_numpy() / size
    return pd.DataFrame(columns)


def _position(frame: Frame) -> dict[str, Any]:
    columns: dict[str, Any] = {"frame": frame.index.get("T", 0)}
    if "T" in frame.index and frame.image.interval:
        columns["time_s"] = frame.index["T"] * frame.image.interval
    if "Z" in frame.index and frame.labels.shape[frame.axes.index("Z")] > 1:
        columns["plane"] = frame.index["Z"]
    return columns


def _intensities(frame: Frame, sums: pd.DataFrame, size: np.ndarray) -> dict[str, Any]:
    return {
        f"mean_intensity_{name}" if name else "mean_intensity": sums[f"i{n}"].to_numpy() / size
        for n, name in enumerate(channel_names(frame.image))
    }


def _unit(frame: Frame) -> str:
    return "um" if frame.image.spacing else "px"
