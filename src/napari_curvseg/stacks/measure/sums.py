"""Sums over one block of one frame. Adding those of all the blocks gives the frame's."""

from itertools import combinations_with_replacement, product

import numpy as np
import pandas as pd

from napari_curvseg.engine.parallel import flat_strides

OUTSIDE = -1
"""The label beyond the image's border."""

MARGIN = 4
"""How far around a block `wall_sums` looks."""

_RADIUS = 2.8  # of the window in which a wall's direction is found, in pixels


def cell_sums(labels: np.ndarray, channels: list[np.ndarray], origin: list[int]) -> pd.DataFrame:
    """By label: `pixels`, the sums of coordinates (`m0`) and their products (`m01`), and intensity (`i0`).

    Works on runs of equal labels along the last axis, which are far fewer than the pixels.
    """
    starts_run = np.ones(labels.shape, bool)
    np.not_equal(labels[..., 1:], labels[..., :-1], out=starts_run[..., 1:])
    starts = np.flatnonzero(starts_run)
    length = np.diff(starts, append=labels.size).astype(float)
    first = np.unravel_index(starts, labels.shape)
    centre = [index + float(offset) for index, offset in zip(first, origin, strict=True)]
    centre[-1] += (length - 1) / 2

    sums = {"pixels": length} | {f"m{axis}": length * centre[axis] for axis in range(labels.ndim)}
    for a, b in combinations_with_replacement(range(labels.ndim), 2):
        sums[f"m{a}{b}"] = sums[f"m{a}"] * centre[b]
    sums[f"m{labels.ndim - 1}{labels.ndim - 1}"] += length * (length**2 - 1) / 12
    for index, channel in enumerate(channels):
        sums[f"i{index}"] = np.add.reduceat(channel.ravel(), starts, dtype=float)
    which, ids = pd.factorize(labels[first].astype(np.int64))
    return pd.DataFrame({name: np.bincount(which, values) for name, values in sums.items()}, ids)


def wall_sums(labels: np.ndarray, layers: dict[str, np.ndarray], spacing: list[float]) -> pd.DataFrame:
    """By pair of labels `a` < `b`: the `size` of their wall, and each layer's integral over it.

    `labels` and `layers` hold a block with `MARGIN` pixels around it, `OUTSIDE` where the image ends.
    Counting pixel faces would make a diagonal wall 41% too long, so each face counts by the cosine
    between it and the wall.
    """
    core = (slice(MARGIN, -MARGIN),) * labels.ndim
    flat = labels.ravel()
    strides = flat_strides(labels.shape).tolist()
    faces = []
    for axis, stride in enumerate(strides):
        # A block owns the faces after its pixels, and those between the image's border and its pixels.
        start = MARGIN - int(flat[MARGIN * sum(strides) - stride] == OUTSIDE)
        before = (*core[:axis], slice(start, -MARGIN), *core[axis + 1 :])
        after = (*core[:axis], slice(start + 1, 1 - MARGIN), *core[axis + 1 :])
        differs = np.zeros(labels.shape, bool)
        np.not_equal(labels[before], labels[after], out=differs[before])
        at = np.flatnonzero(differs)
        here, there = flat[at], flat[at + stride]
        tilt = sum(
            (_slope(flat, at, stride, strides[other]) * spacing[axis] / spacing[other]) ** 2
            for other in range(labels.ndim)
            if other != axis
        )
        size = np.prod(spacing) / spacing[axis] / np.sqrt(1.0 + tilt)
        sums = {"a": np.minimum(here, there), "b": np.maximum(here, there), "size": size}
        for name, layer in layers.items():
            sides = layer.ravel()[at], layer.ravel()[at + stride]
            sums[name] = size * (np.maximum(*sides) if layer.dtype == bool else np.mean(sides, 0, float))
        faces.append(pd.DataFrame(sums))
    return pd.concat(faces).groupby(["a", "b"], as_index=False, sort=False).sum(skipna=False)


def _slope(flat: np.ndarray, at: np.ndarray, across: int, along: int) -> np.ndarray:
    """How many pixels the wall moves across each face for one pixel along it.

    This is the ratio of the smoothed derivatives of an image that is 1 in one cell and -1 in the other.
    """
    here, there = flat[at], flat[at + across]
    rise, run = np.zeros((2, len(at)), np.float32)
    for i, j in product(range(-2, 4), range(-2, 3)):
        weight = 1 - ((i - 0.5) ** 2 + j**2) / _RADIUS**2
        if weight > 0:
            seen = flat[at + (i * across + j * along)]
            side = (seen == here).view(np.int8) - (seen == there).view(np.int8)
            rise += side * np.float32(weight * j)
            run += side * np.float32(weight * (0.5 - i))
    return np.asarray(rise / np.maximum(run, 0.5), float)
