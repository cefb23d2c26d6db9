"""Segment all tiles of all frames."""

from collections.abc import Generator
from contextlib import closing
from functools import partial
from itertools import islice, product
from typing import Any

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.windows import within
from napari_curvseg.stacks.given import around_labels
from napari_curvseg.stacks.graph import RegionGraph
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.result import Result
from napari_curvseg.stacks.stages import Steering
from napari_curvseg.stacks.tiles.plan import Tiling, at_once
from napari_curvseg.stacks.tiles.reading import LazyLayout
from napari_curvseg.stacks.tiles.schedule import Task, Watch, computed
from napari_curvseg.stacks.tiles.stitch import stitch
from napari_curvseg.stacks.tiles.tile import background, segment_tile


def _by_frame(layout: Layout, tiling: Tiling, task: Any) -> Generator[list[Any], None, None]:
    """For each frame in turn, the values of `task((index, core), watch)` for its tiles."""
    indices, cores = layout.indices, tiling.cores
    with closing(computed(task, list(product(indices, cores)), at_once(layout, tiling))) as values:
        for _ in indices:
            yield list(islice(values, len(cores)))


def _limits(layout: LazyLayout, tiling: Tiling, mask: Any) -> dict[Index, Floats]:
    """Each frame's intensity limits, which its tiles share."""
    samples = _by_frame(layout, tiling, lambda place, _: layout.sample(place[0], place[1], mask))
    return dict(zip(layout.indices, map(layout.limits, samples), strict=True))


def run_tiles(layout: Layout, tiling: Tiling, steering: Steering, n_segments: int | None) -> Result:
    lazy, recipe = LazyLayout(layout.image, layout.recipe), layout.recipe
    background((1,)).hierarchy.table(n_segments=n_segments)  # bad input is refused now, not after hours
    steering.read(lazy, layout.indices[0], tiling.cores[0], limits=())
    with step(0, 0.05, "Reading intensities"):
        limits = _limits(lazy, tiling, steering.mask)

    def task(place: tuple[Index, Window], watch: Watch) -> Task:
        index, core = place
        window = tiling.window(core)
        work = partial(
            segment_tile,
            core=within(core, window),
            chunk=tiling.chunk,
            recipe=recipe,
            n_segments=n_segments,
            floor=tiling.floor,
            progress=watch.tell,
        )
        return work, steering.read(lazy, index, window, limits[index])

    graphs, tables = [], []
    name = "Segmenting frames" if tiling.whole else "Segmenting tiles"
    with step(0.05, 1, name), closing(_by_frame(layout, tiling, task)) as frames:
        for index, tiles in zip(layout.indices, frames, strict=True):
            arrays, table, _ = tiles[0]
            graph = (
                stitch(tiling, tiles, layout.spacing, limits[index]) if table is None else RegionGraph(arrays)
            )
            graphs.append(around_labels(graph))
            if table is not None and steering.labels is None:
                tables.append(table)
    result = Result(layout, tiling, graphs, tables, n_segments, steering)
    return result if tables else result.read_out(recipe, n_segments)
