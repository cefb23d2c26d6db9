"""Estimate the distance between planes from the pixels, taking cells to be as tall as they are wide."""

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats

PATCH = {"T": 1, "C": 4, "Z": 32, "Y": 192, "X": 192}  # the most that is read along each axis, in one place
PLACES = 3  # patches along the stack's diagonal, since its middle may be empty
MOST_PLANES = 6  # the furthest that compared planes lie apart
UNRELATED = 0.85  # the share of its full rise beyond which the variogram no longer tells distances apart
LEAST_RISE = 0.05  # a variogram that rises by less than this share of its height shows only noise
NEARLY_CUBIC = 1.25  # the estimate is no more precise than this factor


def estimate_depth(data: Array, axes: str) -> float:
    """The distance between planes in pixels along X, at least 1.

    Two planes lie as far apart as do two pixels within a plane that differ equally much, so the variogram
    along Z is matched to the one along Y and X. On real stacks this is within a factor of two.
    """
    volumes = _volumes(data, axes)
    planes, side = volumes.shape[1], min(volumes.shape[2:])
    if planes < 2 or side < 4:
        return 1.0
    lags = np.unique(np.geomspace(1, side // 2, 16).round().astype(int))
    within = np.maximum.accumulate((_variogram(volumes, 2, lags) + _variogram(volumes, 3, lags)) / 2)
    rise = within[-1] - within[0]
    if not rise > LEAST_RISE * within[-1]:
        return 1.0
    steps = np.arange(1, min(planes // 2, MOST_PLANES) + 1)
    across, telling = np.maximum.accumulate(_variogram(volumes, 1, steps)), within[0] + UNRELATED * rise
    ratios = np.interp(np.minimum(across, telling), within, lags) / steps
    depth = float(np.median(ratios[(across < telling) | (steps == 1)]))
    return 1.0 if depth < NEARLY_CUBIC else float(f"{depth:.2g}")


def _volumes(data: Array, axes: str) -> Floats:
    """A Z, Y, X patch for each place and channel. Planes lose their mean, and channels their scale."""
    sizes = np.minimum(data.shape, [PATCH[role] for role in axes])
    room = [0 if role == "C" else n - size for role, n, size in zip(axes, data.shape, sizes, strict=True)]
    corners = np.unique(np.outer(np.arange(1, PLACES + 1) / (PLACES + 1), room).astype(int), axis=0)
    patches = [np.asarray(data[tuple(map(slice, at, at + sizes))], np.float32) for at in corners]
    order = [axes.index(role) for role in "CTZYX" if role in axes]
    shape = [sizes[axes.index(role)] for role in "ZYX"]
    volumes = np.ma.masked_invalid([patch.transpose(order).reshape(-1, *shape) for patch in patches])
    volumes = volumes - volumes.mean((3, 4), keepdims=True)
    volumes = volumes / volumes.std((0, 2, 3, 4), keepdims=True)
    return np.asarray(volumes.filled(0), np.float32).reshape(-1, *shape)


def _variogram(volumes: Floats, axis: int, lags: Array) -> Floats:
    """The mean squared difference between pixels that lie each of the lags apart along an axis."""
    along = np.moveaxis(volumes, axis, 0)
    return np.array([np.square(along[lag:] - along[:-lag]).mean() for lag in lags])
