"""From a user's array and hints to a checked `Image`."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.stacks.image import Image

ROLES = "TCZYX"


class AmbiguousAxes(CurvsegError):
    """The array's shape does not say what its axes mean."""


def valid_axes(roles: Sequence[str]) -> bool:
    """Whether each is a known role that comes once, with Y and X among them."""
    return {"Y", "X"} <= set(roles) <= set(ROLES) and len(set(roles)) == len(roles)


def plain_axes(shape: Sequence[int]) -> str:
    """The axes of a bare array, where its shape leaves no doubt."""
    colour = len(shape) > 2 and shape[-1] in (1, 3, 4) and min(shape[-3:-1]) > 4
    leading = shape[: len(shape) - 2 - colour]
    if len(shape) < 2 or len(shape) > 5:
        raise CurvsegError(f"The array has {len(shape)} axes; give an image or stack with 2 to 5.")
    if any(length > 1 for length in leading):
        raise AmbiguousAxes(
            f"The axes of a {'×'.join(map(str, shape))} array could be time, channels or depth;"
            f" name them from T, C, Z, Y and X, such as {_free(len(leading), colour)}."
        )
    return _free(len(leading), colour)


def _free(count: int, colour: bool) -> str:
    roles = "TZ" if colour or count < 3 else "TCZ"
    return roles[len(roles) - count :] + "YX" + "C" * colour


def ordered(axes: str) -> str:
    """The same roles in the order T, C, Z, Y, X."""
    return "".join(role for role in ROLES if role in axes)


def in_order(data: Any, axes: str, wanted: str) -> Any:
    """An array with its axes in another order. Axes of length 1 come and go; None if others would have to."""
    if axes == wanted:
        return data
    if any(length > 1 and role not in wanted for role, length in zip(axes, data.shape, strict=True)):
        return None
    added = [role for role in wanted if role not in axes]
    data = data[(*[None] * len(added), *(slice(None) if role in wanted else 0 for role in axes))]
    roles = [*added, *(role for role in axes if role in wanted)]
    return data.transpose([roles.index(role) for role in wanted])


def as_image(source: Any, axes: str | None = None, spacing: Sequence[float] | None = None) -> Image:
    """Check an array or an `Image`. `axes` and `spacing` overrule what an `Image` says."""
    data = source.data if isinstance(source, Image) else source
    if isinstance(data, str | PathLike):
        raise CurvsegError("The image is a file's name; read it first, with `read_image`.")
    if not isinstance(axes, str | None):
        raise CurvsegError(f"The axes are {axes!r}; give them as one word, such as 'TYX'.")
    if isinstance(data, np.ma.MaskedArray):
        data = _filled(data)
    elif isinstance(getattr(data, "_meta", None), np.ma.MaskedArray):  # a Dask array of masked chunks
        data = data.map_blocks(_filled, meta=_filled(data._meta))
    elif not (hasattr(data, "shape") and hasattr(data, "dtype")):
        try:
            data = np.asarray(data)
        except ValueError:
            raise CurvsegError("The image's rows differ in length; give a rectangular array.") from None
    if not isinstance(data.dtype, np.dtype):
        data = np.asarray(data)
    if data.dtype.kind not in "buif":
        raise CurvsegError(f"The image holds {data.dtype.name} values; give an array of real numbers.")
    if np.isnan(data.shape).any():
        raise CurvsegError("The Dask array's shape is unknown; call its `compute_chunk_sizes` first.")
    if 0 in data.shape:
        raise CurvsegError(f"The image is empty, with shape {data.shape}; give one that has pixels.")
    axes = (axes or (source.axes if isinstance(source, Image) else plain_axes(data.shape))).upper()
    if len(axes) != len(data.shape) or not valid_axes(axes):
        raise CurvsegError(
            f"The axes {axes!r} do not fit an array of shape {tuple(data.shape)}; name each axis once"
            " from T, C, Z, Y and X, with Y and X among them."
        )
    if isinstance(source, Image) and source.axes.upper() == axes:
        image = replace(source, data=data, axes=axes)
    else:
        image = _renamed(source if isinstance(source, Image) else Image(data, axes), data, axes)
    if spacing is not None and not image.spacing:  # the origin was in the unit of the proportions
        image = replace(image, proportions=None, origin=None)
    sizes = {"spacing": image.spacing if spacing is None else spacing, "proportions": image.proportions}
    checked: dict[str, Any] = {k: _checked_spacing(v, axes) for k, v in sizes.items() if v is not None}
    return replace(image, **checked)


def _renamed(image: Image, data: Any, axes: str) -> Image:
    """The image under other axes, with as much of its calibration as still applies."""
    count = sum(role in axes for role in "ZYX")
    spacing, proportions, origin = (
        sizes[-count:] if sizes and len(sizes) >= count else None
        for sizes in (image.spacing, image.proportions, image.origin)
    )
    same_channels = "C" in axes and axes.find("C") == image.axes.upper().find("C")
    return Image(
        data,
        axes,
        spacing,
        rgb=axes[-1] == "C" and _is_colour(data),
        channel_names=image.channel_names if same_channels else (),
        interval=image.interval if axes.find("T") == image.axes.upper().find("T") else None,
        proportions=proportions,
        origin=origin,
    )


def _filled(data: Any) -> Any:
    return np.ma.filled(data.astype(np.result_type(data.dtype, np.float32)), np.nan)


def _is_colour(data: Any) -> bool:
    """Three channels, or four whose last is mostly opaque or clear: a fourth stain is no alpha."""
    if data.shape[-1] != 4:
        return bool(data.shape[-1] == 3)
    alpha = np.asarray(
        data[(*(slice(n // 2, n // 2 + 1) for n in data.shape[:-3]), slice(256), slice(256), 3)]
    )
    opaque = np.iinfo(alpha.dtype).max if alpha.dtype.kind in "iu" else 1
    return bool(np.isin(alpha, (0, opaque, 255)).mean() > 0.5)


def _checked_spacing(spacing: Sequence[float], axes: str) -> tuple[float, ...]:
    roles, values = [role for role in "ZYX" if role in axes], np.atleast_1d(spacing)
    if (
        values.shape != (len(roles),)
        or values.dtype.kind not in "uif"
        or not (values > 0).all()
        or np.isinf(values).any()
    ):
        raise CurvsegError(
            f"The spacing is {spacing}; give one positive size for each of {', '.join(roles)}."
        )
    return tuple(map(float, values))
