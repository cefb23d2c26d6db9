"""What a file says about its pixels, and how that becomes an `Image`."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.stacks.axes import valid_axes
from napari_curvseg.stacks.image import Image

_MICROMETRES = {
    **dict.fromkeys(["pm", "picometer"], 1e-6),
    **dict.fromkeys(["å", "angstrom"], 1e-4),
    **dict.fromkeys(["nm", "nanometer", "nanometre"], 1e-3),
    **dict.fromkeys(["μm", "um", r"\u00b5m", r"\u03bcm", "micron", "micrometer", "micrometre"], 1.0),
    **dict.fromkeys(["mm", "millimeter", "millimetre"], 1e3),
    **dict.fromkeys(["cm", "centimeter", "centimetre"], 1e4),
    **dict.fromkeys(["in", "inch", "inche"], 25400.0),
    **dict.fromkeys(["m", "meter", "metre"], 1e6),
}
_SECONDS = {
    **dict.fromkeys(["μs", "us", "microsecond"], 1e-6),
    **dict.fromkeys(["ms", "msec", "millisecond"], 1e-3),
    **dict.fromkeys(["s", "sec", "second"], 1.0),
    **dict.fromkeys(["min", "minute"], 60.0),
    **dict.fromkeys(["h", "hr", "hour"], 3600.0),
    **dict.fromkeys(["d", "day"], 86400.0),
}


def step_along(axis: str, size: Any, unit: Any) -> float | None:
    """A step in seconds along T and in micrometres otherwise; None if it has no physical meaning."""
    factors = _SECONDS if axis == "T" else _MICROMETRES
    name = str(unit).strip().casefold()
    step = abs(float(size or 0)) * factors.get(name, factors.get(name.removesuffix("s"), 0))
    return float(f"{step:.12g}") if 0 < step < math.inf else None


@dataclass(frozen=True)
class Stored:
    """Pixels as a file describes them.

    In `axes`, any letter but T, C, Z, Y and X is an axis of unknown role. `steps` holds `step_along`
    by axis letter.
    """

    data: Any
    axes: str
    steps: Mapping[str, float | None] = field(default_factory=dict)
    rgb: bool = False
    channel_names: tuple[str, ...] = ()

    def image(self, name: str, axes: str | None, spacing: tuple[float, ...] | None) -> Image:
        """Settle the roles of the axes and the calibration; what the user gives wins over the file."""
        roles = self._given_roles(name, axes.upper()) if axes else self._own_roles(name)
        data = self.data
        if "-" in roles:
            data = data[tuple(0 if role == "-" else slice(None) for role in roles)]
        same_channels = roles.find("C") == self.axes.find("C")
        roles = roles.replace("-", "")
        return Image(
            data,
            roles,
            self._given_spacing(name, roles, spacing) if spacing else self._own_spacing(name, roles, data),
            rgb=self.rgb and same_channels,
            channel_names=self.channel_names if same_channels and "C" in roles else (),
            interval=self.steps.get("T") if "T" in roles else None,
        )

    @property
    def _shape(self) -> str:
        return "×".join(map(str, self.data.shape))

    def _own_roles(self, name: str) -> str:
        """One role for each axis, or '-' for a nameless axis of length 1, which is dropped."""
        roles = "".join(
            role if role in "TCZYX" else "-" if length == 1 else "?"
            for role, length in zip(self.axes, self.data.shape, strict=True)
        )
        if not valid_axes(roles.replace("-", "")):
            examples = {3: "ZYX, TYX or CYX", 4: "ZCYX or TZYX"}.get(len(roles), "TZCYX")
            raise CurvsegError(
                f"{name} does not say what its axes ({self._shape}) are: "
                f"name them with --axes (axes= in Python), such as {examples}."
            )
        return roles

    def _given_roles(self, name: str, axes: str) -> str:
        """The user's letters, which may leave out all the axes of length 1."""
        if not valid_axes(axes):
            raise CurvsegError(f"The axes {axes!r} must hold Y and X, and may hold T, C and Z, once each.")
        shape = self.data.shape
        if len(axes) == len(shape):
            roles = axes
        elif len(axes) == sum(length > 1 for length in shape):
            letters = iter(axes)
            roles = "".join(next(letters) if length > 1 else "-" for length in shape)
        else:
            raise CurvsegError(
                f"{name} has {len(shape)} axes ({self._shape}), which {axes} does not fit: "
                "give one letter for each."
            )
        if self.rgb and self.axes.endswith("C") and not roles.endswith("C"):
            raise CurvsegError(f"{name} is in colour ({self._shape}), so its axes must end in C, not {axes}.")
        return roles

    @staticmethod
    def _given_spacing(name: str, roles: str, spacing: tuple[float, ...]) -> tuple[float, ...]:
        """The user's (z, y, x), (y, x) or one size, cut to the axes that are present."""
        if not all(0 < size < math.inf for size in spacing) or len(spacing) > 3:
            raise CurvsegError("The spacing must be two or three sizes above 0, in micrometres: Z,Y,X.")
        sizes = spacing * 2 if len(spacing) == 1 else spacing
        if "Z" in roles and len(sizes) < 3:
            raise CurvsegError(f"{name} has a Z axis, so its spacing needs three sizes: Z,Y,X.")
        return tuple(sizes[-3 if "Z" in roles else -2 :])

    def _own_spacing(self, name: str, roles: str, data: Any) -> tuple[float, ...] | None:
        z, y, x = (self.steps.get(axis) for axis in "ZYX")
        if not (y and x):
            return None
        if "Z" not in roles:
            return y, x
        if z or data.shape[roles.index("Z")] == 1:
            return z or x, y, x
        warnings.warn(
            f"{name} gives no distance between its slices, so it is measured in pixels: "
            f"calibrate it with --spacing Z,{y:g},{x:g}.",
            stacklevel=2,
        )
        return None
