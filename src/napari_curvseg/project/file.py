"""From a project's state to the arrays in its file, and back. `docs/projects.md` describes the format."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from napari_curvseg.edits.frame import FrameState
from napari_curvseg.edits.history import HistoryState
from napari_curvseg.edits.pieces import Cuts
from napari_curvseg.edits.positions import extent
from napari_curvseg.engine.arrays import Array, Ints
from napari_curvseg.engine.windows import between, corner
from napari_curvseg.io.corrections import EditEntry
from napari_curvseg.io.images import LAZY_BYTES
from napari_curvseg.project.archive import expect
from napari_curvseg.project.header import Contents, Header
from napari_curvseg.stacks.drawing import Patch
from napari_curvseg.stacks.graph import PER_NODE, PER_PIXEL, RegionGraph
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.stacks.packed import Packed
from napari_curvseg.stacks.result import Result
from napari_curvseg.stacks.stages import Steering
from napari_curvseg.stacks.tiles.plan import require, untiled

Arrays = Mapping[str, Packed]


def flatten(state: HistoryState) -> tuple[Contents, dict[str, Any]]:
    """The description of a history, and its arrays by name, but for the image and the drawings."""
    result, patches = state.result, {}
    arrays: dict[str, Any] = {f"edits/{n}": edit.patch for n, edit in enumerate([*state.done, *state.undone])}
    for number, index in enumerate(result.layout.indices):
        own: dict[str, Any] = {"table": result.tables[number], "names": state.names[index]}
        if frame := state.frames.get(index):
            patches[number] = [tuple(corner(patch.window).tolist()) for patch in frame.cuts.patches]
            own |= {"ids": frame.ids, "pins": frame.pins}
            own |= {f"cut_{name}": getattr(frame.cuts, name) for name in Cuts._fields[1:]}
            own |= {f"patch_{n}": patch.numbers for n, patch in enumerate(frame.cuts.patches)}
        arrays |= {f"graphs/{number}/{name}": array for name, array in result.graphs[number].packed.items()}
        arrays |= {f"labels/{number}/{name}": array for name, array in own.items()}
    contents = Contents(
        tiles=result.tiling.size,
        floor=result.tiling.floor,
        lazy=result.tiling.lazy,
        edits=list(map(EditEntry.of, state.done)),
        undone=list(map(EditEntry.of, state.undone)),
        patches=patches,
    )
    return contents, arrays


def unpacked(array: Packed) -> Any:
    """A NumPy array, or a Dask array if it is large."""
    if math.prod(array.shape) * array.dtype.itemsize <= LAZY_BYTES:
        return np.asarray(array)
    import dask.array as da

    meta = np.empty((0,) * len(array.shape), array.dtype)
    return da.from_array(array, array.size, name=False, getitem=lambda a, window: a[window], meta=meta)


def check_memory(arrays: Arrays, name: str) -> None:
    """Refuse a project of which one table, or one chunk of an image, is larger than the free memory."""
    by_windows = ("image", *Steering._fields, *PER_PIXEL)
    largest = max(
        math.prod(map(min, a.size, a.shape) if key.split("/")[-1] in by_windows else a.shape)
        * a.dtype.itemsize
        for key, a in arrays.items()
    )
    require(largest, f"Opening {name}", "open it on a larger machine")


def restore(header: Header, contents: Contents, arrays: Arrays, image: Image) -> HistoryState:
    """The history that `flatten` took apart. Compiled loops trust its indices, so all are checked."""
    layout, groups = Layout(image, header.used_recipe), defaultdict[str, dict[str, Packed]](dict)
    for name, array in arrays.items():
        group, _, last = name.rpartition("/")
        groups[group][last] = array
    expect(f"graphs/{math.prod(layout.lengths(layout.series)) - 1}" in groups)
    expect(len(contents.tiles) == len(layout.space))
    graphs, tables, names, frames = [], [], {}, {}
    for number, index in enumerate(layout.indices):
        graph, own = _graph(groups[f"graphs/{number}"], layout), groups[f"labels/{number}"]
        expect(
            np.less_equal(graph.arrays["nodes"].size, contents.tiles).all() or contents.tiles == graph.shape
        )
        names[index] = _indices(own["names"], (len(own["names"]),), 0, 2**31)
        tables.append(_indices(own["table"], (graph.n_nodes + 1,), 0, len(names[index])))
        graphs.append(graph)
        if number in contents.patches:
            frames[index] = _frame(own, contents.patches[number], graph)
    steering = Steering(*(unpacked(arrays[name]) if name in arrays else None for name in Steering._fields))
    tiling = replace(untiled(layout), size=contents.tiles, floor=contents.floor, lazy=contents.lazy)
    edits = [
        entry.edit(np.asarray(groups["edits"][str(n)]), extent(layout))
        for n, entry in enumerate(contents.edits + contents.undone)
    ]
    result = Result(layout, tiling, graphs, tables, header.n_segments, steering)
    return HistoryState(result, edits[: len(contents.edits)], edits[len(contents.edits) :], names, frames)


def _indices(stored: Array | Packed, shape: tuple[int, ...], low: Any, high: Any) -> Ints:
    """Whole numbers of this shape, from `low` to below `high`."""
    expect(stored.shape == shape and stored.dtype == np.int32)
    array = np.asarray(stored)
    expect(((array >= low) & (array < high)).all())
    return array


def _check_regions(arrays: Mapping[str, Array | Packed], count: int, known: int, shape: Any) -> None:
    """Check the extents of `count` nodes or pieces, and the borders among `known` ones."""
    _indices(arrays["sizes"], (count,), 0, 2**31)
    _indices(arrays["low"], (count, len(shape)), 0, max(shape) + 1)
    _indices(arrays["high"], (count, len(shape)), 0, np.add(shape, 1))
    pairs = _indices(arrays["pairs"], (len(arrays["pairs"]), 2), 0, known)
    expect(arrays["length"].shape == arrays["strength"].shape == (len(pairs),))


def _graph(arrays: Arrays, layout: Layout) -> RegionGraph:
    count, merges = len(arrays["parent"]), len(arrays["levels"])
    expect(
        count and arrays["nodes"].dtype == np.int32 and arrays["limits"].shape == (len(layout.channels), 2)
    )
    expect({"completed", "seeds"} <= arrays.keys())
    expect(all(arrays[name].shape == layout.frame_shape for name in PER_PIXEL if name in arrays))
    expect(all(len(arrays[name]) == count for name in PER_NODE if name in arrays))
    _check_regions(arrays, count, count, layout.frame_shape)
    merged = _indices(arrays["step"], (count,), 0, 2**31) < merges
    _indices(arrays["parent"], (count,), merged, np.arange(count) + ~merged)
    return RegionGraph(arrays)


def _frame(arrays: Arrays, corners: list[tuple[int, ...]], graph: RegionGraph) -> FrameState:
    cut = {name: np.asarray(arrays[f"cut_{name}"]) for name in Cuts._fields[1:]}
    first, count = graph.n_nodes + 1, graph.n_nodes + 1 + len(cut["source"])
    _indices(cut["source"], (count - first,), 0, np.arange(first, count))
    _check_regions(cut, count - first, count, graph.shape)
    patches = []
    for n, start in enumerate(corners):
        numbers = _indices(arrays[f"patch_{n}"], arrays[f"patch_{n}"].shape, 0, count)
        expect(len(start) == numbers.ndim and (np.add(start, numbers.shape) <= graph.shape).all())
        patches.append(Patch(between(start, np.add(start, numbers.shape)), numbers))
    ids, pins = _indices(arrays["ids"], (count,), 0, 2**31), _indices(arrays["pins"], (count,), -1, 2**31)
    return FrameState(ids, pins, Cuts(tuple(patches), **cut))
