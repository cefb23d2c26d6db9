"""Arrays with the labels' axes, drawn a window at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from napari_curvseg.engine.arrays import Array, Ints
from napari_curvseg.engine.cut.hierarchy import look_up
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.progress import report
from napari_curvseg.engine.windows import sampled, spelt_out, tiled
from napari_curvseg.stacks.axes import in_order
from napari_curvseg.stacks.graph import RegionGraph
from napari_curvseg.stacks.layout import Index, Layout

Read = Callable[[Index, Window], Array]
"""Gives a window, which may have steps, of the frame at an index."""


class Patch(NamedTuple):
    """Numbers that replace the nodes' in a window, where they are not 0."""

    window: Window
    numbers: Ints


class FrameLabels(NamedTuple):
    """A frame's labels: `ids` has one for each node, and then for each number in the `patches`."""

    graph: RegionGraph
    ids: Ints
    patches: Sequence[Patch] = ()

    def draw(self, window: Window = ()) -> Ints:
        nodes = self.graph.nodes(window)
        # Dask's threads draw windows while the thread pool waits for them, so those must not use the pool.
        labels = self.ids.take(nodes) if window else look_up(self.ids, nodes)
        window = spelt_out(window, self.graph.shape)
        for patch in self.patches:
            if found := sampled(window, patch.window):
                numbers = patch.numbers[found[0]]
                np.copyto(labels[found[1]], self.ids.take(numbers), where=numbers > 0)
        return labels


def draw(layout: Layout, read: Read, dtype: Any, chunk: Sequence[int] | None = None, step: int = 1) -> Any:
    """All the frames as a NumPy array or, with a `chunk` size, as a Dask array.

    That has every `step`-th pixel along Y and X.
    """
    if chunk:
        return _lazily(layout, read, dtype, chunk, step)
    indices = layout.indices
    if len(indices) == 1:
        return layout.assemble([read(indices[0], ())])
    stack = np.empty((len(indices), *layout.frame_shape), dtype)
    for frame, index in zip(stack, indices, strict=True):
        report(0)
        frame[:] = read(index, ())
    return layout.assemble([stack])


def _lazily(layout: Layout, read: Read, dtype: Any, size: Sequence[int], step: int) -> Any:
    import dask.array as da  # slow to import

    steps = [step if role in "YX" else 1 for role in layout.space]
    shape = [len(range(0, length, n)) for length, n in zip(layout.frame_shape, steps, strict=True)]
    series = layout.lengths(layout.series)

    def task(index: Index, box: Window) -> tuple[Callable[[], Array]]:
        window = tuple(slice(part.start * n, part.stop * n, n) for part, n in zip(box, steps, strict=True))
        return (partial(_chunk, read, index, window),)

    name = f"curvseg-{uuid4().hex}"
    tasks = {
        (name, *index, *(part.start // side for part, side in zip(box, size, strict=True))): task(index, box)
        for index in layout.indices
        for box in tiled(shape, size)
    }
    meta = np.empty((0,) * len(layout.axes), dtype)
    array = da.Array(tasks, name, (*[1] * len(series), *size), meta=meta, shape=(*series, *shape))
    return in_order(array, layout.series + layout.space, layout.axes)


def _chunk(read: Read, index: Index, window: Window) -> Array:
    return read(index, window)[(None,) * len(index)]
