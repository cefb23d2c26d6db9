"""An image's segmentation: whole or tiled, one frame or many, fresh or reopened."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import starmap
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_curvseg.engine import stages
from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.arrays import Array, Floats, Ints, Mask
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.confidence import FOR_CELLS, advice, overall_confidence, plausibility
from napari_curvseg.engine.cut.hierarchy import NO_FILTERS, Filters
from napari_curvseg.engine.cut.levels import size_filters
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.windows import shape_of, widened, within
from napari_curvseg.stacks.drawing import FrameLabels, Read, draw
from napari_curvseg.stacks.given import given_ids
from napari_curvseg.stacks.graph import RegionGraph
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.movie import mended, tracks_of
from napari_curvseg.stacks.stages import Stages, Steering
from napari_curvseg.stacks.tiles.plan import Tiling, require, working_memory

if TYPE_CHECKING:
    from napari_curvseg.tracking.tracks import Tracks

CONTEXT = 1.5  # diameters around a cell, on which the stages run again if the result has not kept them


def _refuse_edit(_: object) -> None:
    raise CurvsegError("A result does not change; edit the tracks of a Project, or of `Corrections(result)`.")


@dataclass(frozen=True, eq=False)
class Result:
    """What `segment` returns. Its arrays are NumPy arrays, or Dask arrays if the image was lazy or tiled.

    Each frame has one of the `graphs`, and one of the `tables`, which gives each node's label, counted
    from 1 within the frame. `kept` holds the frames' stages, if they are still in memory.
    """

    layout: Layout
    tiling: Tiling
    graphs: Sequence[RegionGraph] = field(repr=False)
    tables: Sequence[Ints] = field(repr=False)
    n_segments: int | None = None
    steering: Steering = Steering()  # noqa: RUF009
    kept: Sequence[Segmentation] = field(default=(), repr=False)

    @property
    def recipe(self) -> Recipe:
        """The recipe, with the preset and diameter that were used."""
        return self.layout.recipe

    @property
    def diameter(self) -> float:
        """The recipe's diameter, in pixels along X."""
        return self.recipe.diameter_in_pixels(self.layout.pixel_size)

    @property
    def tiled(self) -> bool:
        return not self.tiling.whole

    @property
    def keeps_stages(self) -> bool:
        """Whether all of `frames` are in memory. If not, asking for one runs its stages again."""
        return bool(self.kept)

    @property
    def count(self) -> int:
        """How many segments `labels` has, without drawing it."""
        return sum(int(table.max()) for table in self.tables)

    @cached_property
    def labels(self) -> Any:
        """int32, in the image's shape less its channel axis; 0 is background. A track has one id."""
        frames = self._frame_labels(
            starmap(self.tracks.ids_of, enumerate(self.ids)) if self.layout.tracked else self.ids
        )
        return self.draw(lambda index, window: frames[index].draw(window), np.int32)

    @cached_property
    def tracks(self) -> "Tracks":
        """A movie's lineage and events. To edit them, use `Corrections`."""
        tracks = tracks_of(self.layout, self._frame_labels(self.ids).__getitem__)
        tracks.on_edit = _refuse_edit
        return tracks

    @property
    def projection(self) -> Any:
        """The plane that was segmented, with the image's axes and all its channels; None unless projected."""
        layout = self.layout
        if not layout.flat:
            return None
        dtype = np.float32 if layout.z == "surface" else layout.image.data.dtype

        def channel(number: int) -> Any:
            return self.draw(lambda index, window: layout.pixels(index, [number], window)[0], dtype)

        channels = list(map(channel, range(layout.size("C"))))
        return np.stack(channels, layout.image.axes.index("C")) if "C" in layout.image.axes else channels[0]

    @property
    def height(self) -> Any:
        """Shaped like the labels: the plane, from 0, that `projection` shows; None unless projected."""
        return self.draw(self.layout.height, np.float32) if self.layout.flat else None

    @cached_property
    def ids(self) -> list[Ints]:
        """For each frame, the id that each of its labels gets. They run on from frame to frame, but
        labels from elsewhere keep their own."""
        starts = np.cumsum([0] + [table.max() for table in self.tables[:-1]])
        if self.steering.labels is None:
            numbers = (np.arange(table.max() + 1, dtype=np.int32) for table in self.tables)
            return [ids + (ids > 0) * np.int32(start) for ids, start in zip(numbers, starts, strict=True)]
        given = [graph["given"] for graph in self.graphs]
        starts += max(ids.max() for ids in given)
        return list(map(given_ids, self.tables, given, starts))

    @property
    def completed(self) -> Any:
        """Where a contour was more completed than seen."""
        return self.draw(lambda index, window: self.graph(index).arrays["completed"][window], bool)

    @property
    def unfiltered(self) -> Any:
        """The segments before the size and border filters, under other ids; None if no filter is on."""
        return None if self.filters == NO_FILTERS else self._draw_nodes(self.segments)

    @property
    def nuclei(self) -> Any:
        """A label image of the nuclei that steered the cut; None if there were none."""
        if "nuclei" not in self.graphs[0].arrays:
            return None
        inside = self.draw(lambda index, window: self.graph(index).arrays["nuclei"][window], bool)
        return inside * self._draw_nodes(self.segments)

    @cached_property
    def frame_confidence(self) -> list[float]:
        """Each frame's `confidence`."""
        ndim = len(self.layout.space)
        cell = np.pi / (2 * ndim) * self.diameter**ndim / np.prod(self.layout.spacing)

        def judged(graph: RegionGraph, table: Ints) -> float:
            sizes, of_cells = graph.extents.sizes, self.recipe.edge_method in FOR_CELLS
            mean = overall_confidence(graph["confidence"], table, sizes)
            return mean * plausibility(table, sizes, float(cell), ndim) if of_cells else mean

        return list(map(judged, self.graphs, self.tables))

    @property
    def confidence(self) -> float:
        """About the share of the cells that are right, from 0 to 1."""
        return float(np.mean(self.frame_confidence))

    @property
    def confidence_map(self) -> Any:
        """float32, shaped like the labels: the chance that each pixel's cell is right."""
        return self._draw_nodes(lambda index: self.graph(index)["confidence"], np.float32)

    @property
    def advice(self) -> str:
        """What to try if the result is probably wrong; otherwise empty."""
        judged = self.steering.labels is None and self.n_segments is None
        return advice(self.confidence, self.count, self.recipe) if judged else ""

    @property
    def hierarchy(self) -> "Levels":
        return Levels(self)

    @property
    def frames(self) -> Sequence[Segmentation]:
        return _Frames(self)

    @property
    def affinity(self) -> Affinity:
        if len(self.graphs) > 1:
            raise CurvsegError("This result has several frames; take one from its `frames` first.")
        return self.frames[0].affinity

    @property
    def edges(self) -> Edges:
        return self.affinity.edges

    @cached_property
    def filters(self) -> Filters:
        layout, pixel = self.layout, np.zeros([1] * (1 + len(self.layout.space)))
        return size_filters(Frame(pixel, pixel, layout.spacing, pixel_size=layout.pixel_size), self.recipe)

    def number(self, index: Index) -> int:
        """A frame's place in `graphs` and `tables`."""
        return self._numbers[index]

    @cached_property
    def _numbers(self) -> dict[Index, int]:
        return {index: number for number, index in enumerate(self.layout.indices)}

    def graph(self, index: Index) -> RegionGraph:
        return self.graphs[self.number(index)]

    def segments(self, index: Index) -> Ints:
        """A frame's table, with higher numbers for the segments that the filters dropped."""
        table = self.tables[self.number(index)]
        if self.filters == NO_FILTERS:
            return table
        level = self.recipe.level if self.n_segments is None else None
        dropped = self.graph(index).hierarchy.table(level, n_segments=self.n_segments)
        return np.where(table, table, dropped + table.max() * (dropped > 0))

    def read_out(self, recipe: Recipe, n_segments: int | None = None) -> "Result":
        """The same cut at another recipe's level and with its filters, without running the stages again."""
        other = replace(self, layout=replace(self.layout, recipe=recipe), n_segments=n_segments)
        if recipe.cut_method == "k-way" and n_segments is not None and self.steering.labels is None:
            cuts = (stages.read_out(cut, recipe, n_segments) for cut in self.frames)  # needs the eigenvectors
            return replace(other, tables=[cut.table for cut in cuts])
        level = recipe.level if n_segments is None else None
        return replace(other, tables=other.tables_at(level, n_segments))

    def tables_at(self, level: float | None, n_segments: int | None) -> list[Ints]:
        tables = [graph.filtered(self.filters).table(level, n_segments=n_segments) for graph in self.graphs]
        if level is not None and level < self.tiling.floor:
            raise CurvsegError(
                f"A result this large keeps no level below {self.tiling.floor:g};"
                f" run again with the level at {level:g} to get that one."
            )
        if self.layout.tracked and n_segments is None and self.steering.labels is None:
            return mended(self.layout, self.graphs, level, self.filters, self.steering)
        return tables

    def stages(self, index: Index = (), window: Window = (), labels: Array | None = None) -> Segmentation:
        """Run the stages on a frame, or on a window of it. With `labels`, only within those."""
        stages = self._stages(index, window)
        return (stages if labels is None else replace(stages, labels=labels)).cut(self.recipe)

    def context(self, window: Window) -> Window:
        """The window on which the stages must run to see a smaller one."""
        return widened(
            window, CONTEXT * self.diameter / np.array(self.layout.spacing), self.layout.frame_shape
        )

    def energy(self, index: Index, window: Window) -> tuple[Floats, Floats]:
        """A window's contours, as seen and as completed."""
        if self.kept:
            edges = self.kept[self.number(index)].affinity.edges
        else:
            wide = self.context(window)
            edges, window = self._stages(index, wide).edges(self.recipe), within(window, wide)
        return edges.energy[window], edges.completed[window]

    def _stages(self, index: Index, window: Window) -> Stages:
        pixels = int(np.prod(shape_of(window) or self.layout.frame_shape))
        require(working_memory(self.layout, pixels), "An area this large", "choose a smaller one")
        return Stages(*self.steering.read(self.layout, index, window, self.graph(index)["limits"]))

    def valid(self, index: Index, window: Window) -> Mask | None:
        """A window's pixels that are finite and inside the mask; None if that is all of them."""
        if self.steering.mask is None and self.layout.image.data.dtype.kind != "f":
            return None
        return self.layout.frame(index, window, mask=self.steering.mask, limits=()).valid

    def draw(self, read: Read, dtype: Any) -> Any:
        """An array with the labels' axes. A lazy image gets a lazy one at any size."""
        return draw(self.layout, read, dtype, self.tiling.size if self.tiling.lazy else None)

    def frame_labels(self, index: Index, ids: Ints) -> FrameLabels:
        """A frame's labels, under these `ids`."""
        return FrameLabels(self.graph(index), ids.take(self.tables[self.number(index)]))

    def _frame_labels(self, ids: Iterable[Ints]) -> dict[Index, FrameLabels]:
        return {i: self.frame_labels(i, own) for i, own in zip(self.layout.indices, ids, strict=True)}

    def _draw_nodes(self, values: Callable[[Index], Array], dtype: Any = np.int32) -> Any:
        """The image in which each frame's nodes have these values."""
        tables = {index: values(index) for index in self.layout.indices}
        return self.draw(lambda index, window: tables[index].take(self.graph(index).nodes(window)), dtype)


@dataclass(frozen=True, eq=False)
class Levels:
    """A result's other granularities."""

    result: Result

    def labels(self, level: float | None = None, *, n_segments: int | None = None) -> Any:
        """The labels at a level from 0 to 1, or with as near to `n_segments` in each frame as exists."""
        return replace(self.result, tables=self.result.tables_at(level, n_segments)).labels


@dataclass(frozen=True, eq=False)
class _Frames(Sequence[Segmentation]):
    result: Result

    def __len__(self) -> int:
        return len(self.result.graphs)

    def __getitem__(self, which: Any) -> Any:
        result = self.result
        if isinstance(which, slice):
            return [self[number] for number in range(len(self))[which]]
        if result.tiled:
            raise CurvsegError("A tiled result keeps no stages; ask its `stages` for those of a window.")
        if not result.kept:
            cut = result.stages(result.layout.indices[which])
            return stages.read_out(cut, result.recipe, result.n_segments)
        hierarchy, table = result.graphs[which].filtered(result.filters), result.tables[which]
        return replace(result.kept[which], recipe=result.recipe, hierarchy=hierarchy, table=table)
