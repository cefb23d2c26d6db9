"""An array together with what its axes mean."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from napari_curvseg.stacks.depth import estimate_depth


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels, NumPy or lazy, with their axis roles and calibration.

    Attributes
    ----------
    axes
        One of T, C, Z, Y, X for each axis.
    spacing
        The pixel size along each of the Z, Y and X axes that are present, in that order and in
        micrometres; None if uncalibrated.
    rgb
        Whether the channels are red, green, blue and perhaps alpha.
    interval
        The time between frames, in seconds.
    proportions
        Like `spacing`, but in an unknown unit. The image is then measured in pixels along X.
    origin
        Where the first pixel lies along (Z,) Y and X, in the unit of `spacing` or `proportions`.
    times
        Each frame's time in seconds, if they are not evenly spaced.
    """

    data: Any
    axes: str
    spacing: tuple[float, ...] | None = None
    rgb: bool = False
    channel_names: tuple[str, ...] = ()
    interval: float | None = None
    proportions: tuple[float, ...] | None = None
    origin: tuple[float, ...] | None = None
    times: tuple[float, ...] = ()

    @property
    def pixel_size(self) -> float | None:
        """Along X, in micrometres."""
        return self.spacing[-1] if self.spacing else None

    @property
    def stated_voxel(self) -> tuple[float, ...]:
        """A pixel's sides along (Z,) Y and X, as tables measure: in micrometres, or in pixels along X."""
        sides = self.proportions or [1.0] * sum(role in self.axes for role in "ZYX")
        return self.spacing or tuple(side / sides[-1] for side in sides)

    @cached_property
    def voxel(self) -> tuple[float, ...]:
        """The `stated_voxel`, with a depth that is estimated from the pixels if none is stated."""
        if self.spacing or self.proportions or "Z" not in self.axes:
            return self.stated_voxel
        return estimate_depth(self.data, self.axes), 1.0, 1.0
