"""The network's layers, written once for the frameworks that build them.

It is a U-Net that is told the kind of image, through a gain and an offset on every channel. Told
`UNKNOWN`, its first half names the kind and the cells' size instead.
"""

from typing import NamedTuple, Protocol, TypeVar

import numpy as np

T = TypeVar("T")

KINDS = (
    "bright-membranes",
    "dark-membranes",
    "electron-microscopy",
    "nuclei",
    "cytoplasm",
    "transmitted-light",
    "histology-nuclei",
    "regions",
)
UNKNOWN = len(KINDS)  # as an answer, it stands for a field without cells
SIZES = 4 * np.sqrt(2) ** np.arange(11)  # the diameters that it can name, in pixels
DIAMETER = 24  # pixels; the cells' size at which it finds contours best
PLANES = 8  # see `planes.network_input`
CEILING = 16  # no feature exceeds this, so that a byte can hold it
SUREST = 8  # the maps' logits are cut off here
STRIDE = 16  # pixels that one of the coarsest level's stands for


class Maps(NamedTuple):
    """The outputs' order. `size` is log2 of the cell's diameter over `DIAMETER`; the others are logits."""

    boundary: int = 0
    depth: int = 1
    foreground: int = 2
    size: int = 3


MAPS = Maps()


class Builder(Protocol[T]):
    def conv(
        self, name: str, x: T, channels: int, side: int = 3, stride: int = 1, plus: T | None = None
    ) -> T:
        """A convolution that keeps the size but for its stride, `plus` added, cut off at 0 and `CEILING`."""

    def linear(self, name: str, x: T, channels: int, limit: float = CEILING) -> T:
        """A convolution of single pixels. Its values may be cut off at plus and minus the `limit`."""

    def doubled(self, x: T) -> T:
        """Each pixel twice along Y and X."""

    def unfolded(self, x: T) -> T:
        """Each four channels as a square of two by two pixels."""


def _residual(b: Builder[T], name: str, x: T, channels: int) -> T:
    return b.conv(f"{name}b", b.conv(f"{name}a", x, channels), channels, plus=x)


def encode(b: Builder[T], planes: T) -> list[T]:
    """The features at 1/2, 1/4, 1/8 and 1/16 of the resolution."""
    half = b.conv("down2", planes, 32, 4, 2)
    quarter = b.conv("down4", half, 48, 2, 2)
    quarter = b.conv("in4", quarter, 48, plus=quarter)
    eighth = _residual(b, "in8", b.conv("down8", quarter, 64, 2, 2), 64)
    return [half, quarter, eighth, _residual(b, "in16", b.conv("down16", eighth, 96, 2, 2), 96)]


def decode(b: Builder[T], features: list[T]) -> T:
    """The `MAPS`, at full resolution."""
    half, quarter, eighth, coarsest = features

    def risen(name: str, x: T, channels: int, skip: T) -> T:
        return b.conv(f"skip{name}", skip, channels, 1, plus=b.doubled(b.linear(f"up{name}", x, channels)))

    x = _residual(b, "out16", coarsest, 96)
    x = _residual(b, "out8", risen("8", x, 64, eighth), 64)
    x = _residual(b, "out4", risen("4", x, 48, quarter), 48)
    x = b.conv("out2", risen("2", x, 32, half), 32)
    return b.unfolded(b.linear("maps", x, 4 * len(MAPS), SUREST))


def survey(b: Builder[T], features: list[T]) -> T:
    """For each place: how much it counts, then the logits of `KINDS` and no cells, then those of `SIZES`."""
    return b.linear("survey2", b.conv("survey1", features[-1], 96), 1 + UNKNOWN + 1 + len(SIZES))
