"""Turn each frame's sums into rows."""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd

from napari_curvseg.stacks.measure.frames import LabelledFrame
from napari_curvseg.stacks.measure.sums import OUTSIDE


def cell_table(frame: LabelledFrame, sums: pd.DataFrame, walls: pd.DataFrame) -> pd.DataFrame:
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
    for n, axis in enumerate(frame.layout.space):
        columns[f"centroid_{axis.lower()}_{unit}"] = mean[f"m{n}"] * spacing[n]
    columns["neighbours"] = over_walls(walls["a"] > 0).astype(int)
    columns["touches_border"] = over_walls(walls["a"] == OUTSIDE) > 0
    return pd.DataFrame(columns | _intensities(frame, sums, pixels))


def junction_table(frame: LabelledFrame, walls: pd.DataFrame) -> pd.DataFrame:
    walls = walls[walls["a"] > 0]
    size = walls["size"].to_numpy()
    columns = _position(frame) | {
        "label_a": walls["a"].to_numpy(np.int64),
        "label_b": walls["b"].to_numpy(np.int64),
        f"length_{_unit(frame)}" if len(frame.layout.space) == 2 else f"area_{_unit(frame)}2": size,
    }
    columns |= _intensities(frame, walls, size)
    if "completed" in walls:
        columns["completed_share"] = walls["completed"].to_numpy() / size
    return pd.DataFrame(columns)


def _position(frame: LabelledFrame) -> dict[str, Any]:
    place, interval = dict(zip(frame.layout.series, frame.index, strict=True)), frame.layout.image.interval
    columns: dict[str, Any] = {"frame": place.get("T", 0)}
    if frame.layout.size("T") > 1 and interval:
        columns["time_s"] = place["T"] * interval
    if frame.layout.size("Z") > 1 and frame.layout.recipe.z == "planes":
        columns["plane"] = place["Z"]
    return columns


def _intensities(frame: LabelledFrame, sums: pd.DataFrame, size: np.ndarray) -> dict[str, Any]:
    return {
        f"mean_intensity_{name}" if name else "mean_intensity": sums[f"i{n}"].to_numpy() / size
        for n, name in enumerate(frame.channel_names)
    }


def _unit(frame: LabelledFrame) -> str:
    return "um" if frame.layout.image.spacing else "px"
