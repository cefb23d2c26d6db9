"""What is tiled, and what is refused."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest

import napari_curvseg as cs
from napari_curvseg.engine.frame import intensity_limits
from napari_curvseg.engine.network import maps
from napari_curvseg.samples.tissue import epithelium
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.stacks.pipeline import Pipeline
from napari_curvseg.stacks.resolve import SIDE
from napari_curvseg.stacks.tiles import plan
from napari_curvseg.stacks.tiles.reading import LazyLayout

RECIPE = cs.Recipe(preset="bright-membranes", diameter=30)


class Unreadable:
    """A blank image that fails the test if more than the survey's patches are read."""

    dtype = np.dtype(np.uint16)

    def __init__(self, *shape):
        self.shape = shape

    def __getitem__(self, key):
        part = np.broadcast_to(np.uint16(0), self.shape)[key]
        assert part.size <= SIDE**2 and all(getattr(index, "step", None) is None for index in key)
        return part


@pytest.fixture(autouse=True)
def eight_gigabytes(monkeypatch):
    monkeypatch.setattr(plan, "free_memory", lambda: 8e9)


@pytest.mark.parametrize("shape", [(16384, 16384), (100, 200_000), (300, 2000, 2000), (9, 5000, 5000)])
def test_cores_cover_a_large_frame_once_and_their_windows_fit(shape):
    layout = Layout(cs.Image(Unreadable(*shape), "ZYX"[-len(shape) :]), RECIPE)
    tiling = plan.plan(layout)
    sizes = [np.prod([part.stop - part.start for part in tiling.window(core)]) for core in tiling.cores]
    assert sum(np.prod([part.stop - part.start for part in core]) for core in tiling.cores) == np.prod(shape)
    assert max(sizes) <= tiling.pixels and plan.working_memory(layout, tiling.pixels) < 4e9
    assert sum(sizes) < {2: 1.3, 3: 4}[len(shape)] * np.prod(shape)


def test_an_array_in_memory_is_tiled_only_if_it_must_be(monkeypatch):
    image = epithelium((500, 500), 12)[0]
    assert not cs.segment(image, "bright-membranes", 12).tiled
    monkeypatch.setattr(plan, "free_memory", lambda: 2.4e7)
    result = cs.segment(image, "bright-membranes", 12)
    assert result.tiled and isinstance(result.labels, da.Array)


@pytest.mark.parametrize(
    ("shape", "options", "way_out"),
    [
        ((3000, 3000, 3000), {"axes": "ZYX", "z": "3d", "diameter": 400}, "shrink the image"),
        ((50_000, 50_000), {"tile": 40_000}, "smaller tile"),
        ((10**6, 10**6), {}, "in parts"),
    ],
)
def test_what_cannot_fit_is_refused_before_it_is_read(shape, options, way_out):
    with pytest.raises(cs.CurvsegError, match=rf"needs about [\d,.]+ GB .* 8.0 GB is free; .*{way_out}"):
        cs.segment(Unreadable(*shape), recipe=RECIPE, **options)


def test_eigenvector_cuts_are_not_tiled():
    with pytest.raises(cs.CurvsegError, match=r"cannot be tiled, .* needs about [\d.]+ GB .* crop or shrink"):
        cs.segment(Unreadable(20_000, 20_000), recipe=RECIPE, cut_method="spectral")
    with pytest.raises(cs.CurvsegError, match="cannot be tiled; give no tile size"):
        cs.segment(Unreadable(500, 500), recipe=RECIPE, cut_method="spectral", tile=256)


def test_the_stages_of_a_huge_image_are_refused():
    with pytest.raises(cs.CurvsegError, match=r"GB .* crop"):
        cs.detect_edges(Unreadable(20_000, 20_000), RECIPE)
    with pytest.raises(cs.CurvsegError, match=r"GB .* one frame"):
        Pipeline(cs.Image(Unreadable(500, 2000, 2000), "TYX")).affinities(RECIPE)


@pytest.mark.parametrize("tile", [0, -64, 2, 100.5, "big", (64, 64, 64), True, (64, (64, 64))])
def test_a_bad_tile_size_is_refused(tile):
    with pytest.raises(cs.CurvsegError, match="tile size"):
        cs.segment(Unreadable(500, 500), recipe=RECIPE, tile=tile)


@pytest.mark.parametrize(
    "options", [{"n_segments": 0}, {"mask": np.ones((5, 5))}, {"seeds": np.ones((5, 5), int)}, {"channel": 1}]
)
def test_other_bad_input_is_refused_before_the_tiles_run(options):
    with pytest.raises(cs.CurvsegError):
        cs.segment(Unreadable(9000, 9000), recipe=RECIPE, **options)


def test_tiles_share_the_intensity_limits_of_the_whole():
    rng = np.random.default_rng(0)
    pixels, mask = rng.exponential(size=(2, 701, 903)), rng.random((701, 903)) < 0.3
    layout = LazyLayout(cs.Image(da.from_array(pixels, 256), "CYX"), RECIPE)
    tasks = [layout.sample((), core, mask) for core in plan.plan(layout, 350).cores]
    samples = [work(*da.compute(*arguments)) for work, arguments in tasks]
    np.testing.assert_array_equal(layout.limits(samples), intensity_limits(pixels, mask))


def test_small_cells_at_several_scales_stay_within_the_planned_memory(monkeypatch):
    monkeypatch.setattr(maps, "BLOCK", 256)
    image = np.tile(epithelium((256, 256), 10)[0], (3, 3))
    recipe = RECIPE.replace(diameter=10, network_scales=3)
    cs.segment(image[:99, :99], recipe=recipe)
    tracemalloc.start()
    cs.segment(image, recipe=recipe)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < plan.working_memory(Layout(cs.Image(image, "YX"), recipe), image.size)
