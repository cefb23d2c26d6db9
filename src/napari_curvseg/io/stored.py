"""What a file says about its pixels, and how that becomes an `Image`."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io.units import step_along
from napari_curvseg.stacks.axes import valid_axes
from napari_curvseg.stacks.image import Image

Steps = dict[str, float | None]
UNEVEN = 0.05  # frames that stray further from an even pace, in intervals, keep their own times


class Series(NamedTuple):
    """One image of a file: its number there, its name if it has one, and the files that hold its pixels."""

    number: int
    name: str
    files: tuple[Path, ...]

    @property
    def key(self) -> tuple[Path, int]:
        """The same from whichever file of a linked set the series is reached."""
        return self.files[0].resolve(), self.number


@dataclass(frozen=True)
class Stored:
    """Pixels as a file describes them.

    Attributes
    ----------
    axes
        Any letter but T, C, Z, Y and X is an axis of unknown role.
    steps
        `step_along` by axis letter.
    scale
        Steps without a unit, by axis letter.
    origin
        The first pixel's place by axis letter, in the unit of its step or scale.
    times
        When each frame was taken, in seconds.
    indices
        For a picture whose `data` are a palette's colours, the stored numbers.
    is_labels
        Whether the file says that it holds labels.
    """

    data: Any
    axes: str
    steps: Mapping[str, float | None] = field(default_factory=dict)
    rgb: bool = False
    channel_names: tuple[str, ...] = ()
    scale: Mapping[str, float | None] = field(default_factory=dict)
    origin: Mapping[str, float] = field(default_factory=dict)
    times: Sequence[float] = ()
    indices: Any = None
    is_labels: bool = False

    def settled(self) -> "Stored":
        """With the interval that the `times` show, and a vertical section's depth as its Y."""
        steps, gaps = dict(self.steps), np.diff(self.times)
        times = tuple(np.cumsum([0, *gaps]).round(6).tolist()) if gaps.size and (gaps > 0).all() else ()
        if times:
            pace = times[-1] / len(gaps)
            even = abs(np.array(times) - pace * np.arange(len(times))).max() <= UNEVEN * pace
            stated = steps.get("T") or math.inf
            if not even or abs(stated - pace) * len(gaps) > UNEVEN * pace:
                steps["T"] = step_along("T", pace if even else np.median(gaps), "s")
            times = () if even else times
        axes = self.axes
        if "Z" in axes and len(side := {*axes} & {*"YX"}) == 1:
            steps |= {"Y": steps.get("Z"), "X": steps.get(*side), "Z": None}
            axes = axes.translate(str.maketrans("ZY", "YX"))
        return replace(self, axes=axes, steps=steps, times=times)

    def image(self, name: str, axes: str | None, spacing: tuple[float, ...] | None) -> Image:
        """Settle the roles of the axes and the calibration; what the user gives wins over the file."""
        roles = self._given_roles(name, axes.upper()) if axes else self._own_roles(name)
        data = self.data
        if "-" in roles:
            data = data[tuple(0 if role == "-" else slice(None) for role in roles)]
        same_channels, same_frames = (roles.find(role) == self.axes.find(role) for role in "CT")
        roles = roles.replace("-", "")
        own, proportions = (spacing_of(sizes, roles, data.shape) for sizes in (self.steps, self.scale))
        if not (spacing or own) and self.steps.get("Y") and self.steps.get("X"):
            warnings.warn(
                f"{name} gives no distance between its slices, so it is measured in pixels: "
                f"calibrate it with --spacing Z,{self.steps['Y']:g},{self.steps['X']:g}.",
                stacklevel=2,
            )
        origin = tuple(self.origin.get(role, 0.0) for role in "ZYX" if role in roles)
        return Image(
            data,
            roles,
            self._given_spacing(name, roles, spacing) if spacing else own,
            rgb=self.rgb and same_channels,
            channel_names=self.channel_names if same_channels and "C" in roles else (),
            interval=self.steps.get("T") if "T" in roles else None,
            proportions=None if spacing or own else proportions,
            origin=origin if any(origin) and (own or not (spacing or self.steps.get("X"))) else None,
            times=tuple(self.times) if same_frames else (),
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
        if len(roles) < 2:
            raise CurvsegError(f"{name} holds a line of pixels, not an image: choose another file or series.")
        if not valid_axes(roles.replace("-", "")):
            examples = {2: "YX", 3: "ZYX, TYX or CYX", 4: "ZCYX or TZYX"}.get(len(roles), "TZCYX")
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


def spacing_of(
    steps: Mapping[str, float | None], roles: str, shape: Sequence[int]
) -> tuple[float, ...] | None:
    """The steps along (Z,) Y and X, if all are known. A single plane needs no depth."""
    z, y, x = (steps.get(axis) for axis in "ZYX")
    if not (y and x):
        return None
    if "Z" not in roles:
        return y, x
    return (z or x, y, x) if z or shape[roles.index("Z")] == 1 else None
