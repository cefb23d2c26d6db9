"""Segment all tiles of all frames."""

from collections.abc import Callable, Generator
from contextlib import closing
from functools import lru_cache, partial
from itertools import islice, product
from typing import Any

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.progress import step
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.result import Steering
from napari_curvseg.stacks.tiles.plan import Tiling, at_once
from napari_curvseg.stacks.tiles.reading import LazyLayout
from napari_curvseg.stacks.tiles.result import OnDemand, StitchedHierarchies, StitchedResult, filters_of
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


def run_tiles(
    layout: Layout,
    tiling: Tiling,
    steering: Steering,
    n_segments: int | None,
    cut_frame: Callable[[Index], Segmentation],
) -> StitchedResult:
    """`cut_frame` runs the stages on one whole frame, should the result be asked for them."""
    lazy, filters = LazyLayout(layout.image, layout.recipe), filters_of(layout)
    mask, seeds, walls = steering
    background(()).table(n_segments=n_segments)  # bad input is refused now, not after hours
    for array, name in ((mask, "mask"), (seeds, "seed image"), (walls, "wall image")):
        if array is not None:
            lazy.annotation(array, name, layout.indices[0], tiling.cores[0])
    with step(0, 0.05, "Reading intensities"):
        limits = _limits(lazy, tiling, mask)

    def task(place: tuple[Index, Window], watch: Watch) -> Task:
        index, core = place
        window = tiling.window(core)
        within = tuple(slice(c.start - w.start, c.stop - w.start) for c, w in zip(core, window, strict=True))
        work = partial(
            segment_tile,
            core=within,
            recipe=layout.recipe,
            n_segments=n_segments,
            floor=tiling.floor,
            progress=watch.tell,
        )
        return work, (
            lazy.frame(index, window, mask=mask, walls=walls, limits=limits[index]),
            None if seeds is None else lazy.annotation(seeds, "seed image", index, window),
        )

    name = "Segmenting frames" if tiling.whole else "Segmenting tiles"
    with step(0.05, 1, name), closing(_by_frame(layout, tiling, task)) as frames:
        stitched = StitchedHierarchies(
            layout, tuple(stitch(tiling, tiles, filters) for tiles in frames), tiling
        )
    again = OnDemand(lru_cache(1)(cut_frame) if tiling.whole else None, layout, n_segments)
    return StitchedResult(layout, layout.recipe, again, n_segments, steering, stitched=stitched)
