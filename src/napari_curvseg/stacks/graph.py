"""What a result keeps of one frame: its nodes, the borders between them, and their hierarchy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from napari_curvseg.engine.affinity.borders import Borders
from napari_curvseg.engine.arrays import Array, Ints, Mask
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.hierarchy import NO_FILTERS, Filters, Hierarchy
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window, in_background
from napari_curvseg.engine.progress import step
from napari_curvseg.stacks.packed import Packed, pack

PER_PIXEL = ("nodes", "completed", "nuclei")
PER_NODE = ("parent", "step", "sizes", "low", "high", "seeds", "given", "confidence")


class Extents(NamedTuple):
    """Each node's count of pixels, and the two corners of its box."""

    sizes: Ints
    low: Ints
    high: Ints

    def on_border(self, shape: tuple[int, ...]) -> Mask:
        ends = zip(self.low.T, self.high.T, shape, strict=True)
        return np.asarray(np.logical_or.reduce([(low == 0) | (high == n) for low, high, n in ends]))


@kernel
def _measure(volume: Ints, sizes: Ints, low: Ints, high: Ints) -> None:
    for z in range(volume.shape[0]):
        for y in range(volume.shape[1]):
            row, start = volume[z, y], 0
            for x in range(1, len(row) + 1):
                if x == len(row) or row[x] != row[start]:
                    n = row[start]
                    sizes[n] += x - start
                    low[n, 0], low[n, 1] = min(low[n, 0], z), min(low[n, 1], y)
                    low[n, 2] = min(low[n, 2], start)
                    high[n, 0], high[n, 1], high[n, 2] = z + 1, max(high[n, 1], y + 1), max(high[n, 2], x)
                    start = x


def extents_of(nodes: Ints, count: int) -> Extents:
    """Measure the areas numbered from 0 to `count` - 1."""
    sizes, low, high = np.zeros(count, np.int32), *np.zeros((2, count, 3), np.int32)
    low += max(nodes.shape)
    volume = np.ascontiguousarray(nodes, np.int32).reshape(-1, *nodes.shape[-2:])
    in_background(_measure, volume, sizes, low, high)
    return Extents(sizes, low[:, -nodes.ndim :], high[:, -nodes.ndim :])


def merge_arrays(hierarchy: Hierarchy) -> dict[str, Array]:
    return {"parent": hierarchy.parent, "step": hierarchy.step, "levels": hierarchy.levels}


@dataclass(frozen=True, eq=False)
class RegionGraph:
    """Named `arrays`, NumPy or `Packed`, all of which a project stores. No level or filter changes them.

    - For each pixel: `nodes`; `completed`, where a contour was more completed than seen; and `nuclei`,
      where those steered the cut.
    - For each node: its `parent` and `step` in the `Hierarchy`, its `Extents`, its `seeds`, its
      `confidence`, and the id `given` to it by labels from elsewhere.
    - For each merge: `levels`. For each border: the fields of `Borders`. For each channel: `limits`.
    """

    arrays: Mapping[str, Array | Packed]

    @classmethod
    def of(cls, cut: Segmentation, **more: Array) -> "RegionGraph":
        affinity = cut.affinity
        arrays: dict[str, Array] = {
            "nodes": affinity.nodes,
            "completed": affinity.edges.imagined,
            "seeds": affinity.seeds,
        }
        arrays["confidence"] = cut.confidence
        return cls(arrays | affinity.borders._asdict() | merge_arrays(cut.hierarchy) | more)

    def __getitem__(self, name: str) -> Array:
        return np.asarray(self.arrays[name])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.arrays["nodes"].shape

    @property
    def n_nodes(self) -> int:
        return len(self.arrays["parent"]) - 1

    def nodes(self, window: Window = ()) -> Ints:
        """The nodes in a window, which may have steps. 0 is the background."""
        stored = self.arrays["nodes"]
        nodes = stored[window] if window else np.asarray(stored)
        if isinstance(stored, Packed) and nodes.view(np.uint32).max(initial=0) > self.n_nodes:
            raise CurvsegError("The stored result is damaged; restore the project from a copy, or run again.")
        return nodes

    @cached_property
    def hierarchy(self) -> Hierarchy:
        nodes: Any = self.arrays["nodes"]
        return Hierarchy(nodes, self["parent"], self["step"], self["levels"])

    @property
    def borders(self) -> Borders:
        return Borders(*(self[name] for name in Borders._fields))

    @cached_property
    def extents(self) -> Extents:
        if "sizes" in self.arrays:
            return Extents(*(self[name] for name in Extents._fields))
        return extents_of(self.nodes(), self.n_nodes + 1)

    def filtered(self, filters: Filters) -> Hierarchy:
        """The hierarchy with filters, which go by the extents and so read no pixels."""
        hierarchy = replace(self.hierarchy, filters=filters)
        if filters != NO_FILTERS:
            vars(hierarchy).update(sizes=self.extents.sizes, on_border=self.extents.on_border(self.shape))
        return hierarchy

    @cached_property
    def packed(self) -> dict[str, Packed]:
        """All the arrays, compressed."""
        arrays = {**self.arrays} if "sizes" in self.arrays else {**self.arrays, **self.extents._asdict()}
        with step(0, 0):
            return {name: pack(array) for name, array in arrays.items()}
