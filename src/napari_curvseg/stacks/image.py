"""An array together with what its axes mean."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels, NumPy or lazy, with their axis roles and calibration.

    `axes` names each axis from T, C, Z, Y, X. `spacing` is the pixel size along each of the Z, Y and X
    axes that are present, in that order and in micrometres; None if uncalibrated. `rgb` says that the
    channels are red, green, blue and perhaps alpha. `interval` is the time between frames, in seconds.
    """

    data: Any
    axes: str
    spacing: tuple[float, ...] | None = None
    rgb: bool = False
    channel_names: tuple[str, ...] = ()
    interval: float | None = None
