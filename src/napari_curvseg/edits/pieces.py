"""A frame's nodes, cut further wherever an edit's outline runs through one."""

import numpy as np
from skimage.measure import label

from napari_curvseg.edits.windows import Point, around, between, corner, within
from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.affinity.borders import Borders, find_borders
from napari_curvseg.engine.arrays import Ints, Mask
from napari_curvseg.engine.parallel import Window, in_background, kernel
from napari_curvseg.stacks.blocks import grown


@kernel
def _measure(volume: Ints, sizes: Ints, low: Ints, high: Ints) -> None:
    for z in range(volume.shape[0]):
        for y in range(volume.shape[1]):
            row, start = volume[z, y], 0
            for x in range(1, len(row) + 1):
                if x == len(row) or row[x] != row[start]:
                    n = row[start]
                    sizes[n] += x - start
                    low[n, 0], low[n, 1], low[n, 2] = (
                        min(low[n, 0], z),
                        min(low[n, 1], y),
                        min(low[n, 2], start),
                    )
                    high[n, 0], high[n, 1], high[n, 2] = z + 1, max(high[n, 1], y + 1), max(high[n, 2], x)
                    start = x


def _extents(image: Ints, count: int) -> tuple[Ints, Ints, Ints]:
    """The size of each number's area, and the two corners of its box."""
    sizes, low, high = np.zeros(count, np.int64), *np.zeros((2, count, 3), np.int32)
    low += max(image.shape)
    _measure(np.ascontiguousarray(image, np.int32).reshape(-1, *image.shape[-2:]), sizes, low, high)
    return sizes, low[:, -image.ndim :], high[:, -image.ndim :]


class Pieces:
    """An `image` of numbered pieces, each in one node and under one pin, so that labels are a look-up.

    For each piece: its `node`, its pin (`pinned`), its size and the corners of its box. Piece 0 is the
    background that nothing pins. A piece that was cut up stays in the tables, with size 0.
    """

    def __init__(self, affinity: Affinity) -> None:
        self.affinity, self.image, self.borders = affinity, affinity.nodes, affinity.borders
        self.node: Ints = np.arange(affinity.n_nodes + 1, dtype=np.int32)
        self.pinned: Ints = np.zeros_like(self.node)
        self.sizes, self.low, self.high = in_background(_extents, self.image, len(self.node))

    @property
    def on_border(self) -> Mask:
        ends = zip(self.low.T, self.high.T, self.image.shape, strict=True)
        return np.asarray(np.logical_or.reduce([(low == 0) | (high == n) for low, high, n in ends]))

    def box(self, chosen: Mask | Ints) -> Window:
        """The window that holds these pieces."""
        return between(self.low[chosen].min(0), self.high[chosen].max(0))

    def pixel_of(self, piece: int) -> Point:
        """The piece's pixel that is nearest to its centre."""
        window = between(self.low[piece], self.high[piece])
        pixels = np.argwhere(self.image[window] == piece) + corner(window)
        return tuple(pixels[((pixels - pixels.mean(0)) ** 2).sum(1).argmin()].tolist())

    def pin(self, window: Window, pins: Ints) -> Ints:
        """Set the pins in a window. Returns, for each piece that this adds, the one that it was cut from."""
        here, old = self.image[window], self.pinned
        differs = old[here] != pins
        self.pinned = old.copy()
        self.pinned[here[differs]] = pins[differs]
        agreeing = np.bincount(here[self.pinned[here] == pins], minlength=len(old))
        broken = (self.pinned != old) & (agreeing != self.sizes)
        self.pinned[0], broken[0] = 0, self.pinned[0] != 0
        if not broken.any():
            return np.zeros(0, np.int32)
        boxed = np.flatnonzero(broken[1:]) + 1
        wide = grown(around(window, self.box(boxed)) if len(boxed) else window, 1, self.image.shape)
        wanted = old[self.image[wide]]
        wanted[within(window, wide)] = pins
        return self._cut(wide, wanted, broken)

    def _cut(self, window: Window, pins: Ints, broken: Mask) -> Ints:
        if self.image is self.affinity.nodes:
            self.image = self.image.copy()
        here, first = self.image[window], len(self.node)
        chosen = broken[here] & ((here != 0) | (pins != 0))
        keys = np.zeros(here.shape, np.int64)
        keys[chosen] = here[chosen].astype(np.int64) << 32 | pins[chosen].astype(np.uint32)
        parts, count = label(keys, connectivity=1, return_num=True)
        sizes, low, high = (values[1:] for values in _extents(parts, count + 1))
        source, pinned, parts = np.zeros(count, np.int32), np.zeros(count, np.int32), parts[chosen] - 1
        source[parts], pinned[parts] = here[chosen], pins[chosen]
        here[chosen] = first + parts

        self.node, self.pinned = np.r_[self.node, self.node[source]], np.r_[self.pinned, pinned]
        self.sizes = np.r_[self.sizes, sizes]
        self.low = np.concatenate([self.low, low + corner(window)], dtype=np.int32)
        self.high = np.concatenate([self.high, high + corner(window)], dtype=np.int32)
        gone = np.flatnonzero(broken)
        self.node[gone] = self.pinned[gone] = self.sizes[gone] = 0

        edges, old = self.affinity.edges, self.borders
        new = find_borders(here, edges.completed[window], edges.frame.spacing)
        stay, come = ~(broken[old.pairs[:, 0]] | broken[old.pairs[:, 1]]), new.pairs[:, 1] >= first
        joined = (np.concatenate([a.compress(stay, 0), b[come]]) for a, b in zip(old, new, strict=True))
        self.borders = Borders(*joined)
        return source
