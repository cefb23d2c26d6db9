"""A tiled result must be the untiled one."""

import os
from functools import cache
from itertools import pairwise
from pathlib import Path

import dask.array as da
import imageio.v3 as iio
import numpy as np
import pytest
import zarr
from agreement import object_f1, same_segments
from scipy import ndimage as ndi
from skimage.measure import label
from skimage.segmentation import clear_border

import napari_curvseg as cs
from napari_curvseg.engine import stages
from napari_curvseg.samples.tissue import epithelium
from napari_curvseg.stacks.pipeline import Pipeline
from napari_curvseg.stacks.tiles import plan

IMAGE, TRUTH = epithelium((400, 430), 16)
RECIPE, TILE = cs.Recipe(preset="bright-membranes", diameter=16), 150
FINE = 90  # a tile size with so many cells on the seams that one doubtful merge is under 1% of them
FILTERS = {"edge_method": "contours"}  # these find no background in tissue, and merge at every level


def both(image=IMAGE, tile=TILE, **options):
    return [cs.segment(image, recipe=RECIPE, tile=size, **options) for size in (None, tile)]


plain = cache(both)


def assert_agree(whole, tiled, tile=TILE):
    whole, tiled, seams = np.asarray(whole), np.asarray(tiled), np.zeros(whole.shape, bool)
    seams[..., tile::tile] = seams[..., tile::tile, :] = True
    assert object_f1(whole, tiled) >= 0.99
    assert object_f1(*(labels * np.isin(labels, labels[seams]) for labels in (whole, tiled))) >= 0.99


def assert_connected_and_numbered(labels):
    labels = np.asarray(labels)
    assert labels.dtype == np.int32
    assert label(labels, connectivity=1).max() == labels.max() == len(np.unique(labels[labels > 0]))


@pytest.mark.parametrize("level", [0, 0.3, 0.5, 0.7])
def test_tiles_agree_with_the_whole(level):
    whole, tiled = plain(tile=FINE)
    assert tiled.tiled and tiled.labels.numblocks == (5, 5)
    assert_agree(whole.hierarchy.labels(level), tiled.hierarchy.labels(level), FINE)


def test_tiles_agree_on_large_dark_cells_under_uneven_light():
    image = epithelium((256, 1100), 50)[0] * np.linspace(0.1, 1, 1100)
    whole, tiled = both(-image, 275, preset="dark-membranes", diameter=50)
    assert_agree(whole.labels, tiled.labels, 275)


def nuclei():
    centres = np.zeros(IMAGE.shape)
    places = np.rint(ndi.center_of_mass(TRUTH > 0, TRUTH, range(1, TRUTH.max() + 1))).astype(int)
    centres[tuple(places.T)] = 1
    return ndi.gaussian_filter(1.0 * (ndi.distance_transform_edt(centres == 0) < 3.6), 1)


@pytest.mark.parametrize("kind", ["electron-microscopy", "boundary-map", "nuclei", "two stains", "a wound"])
def test_tiles_agree_on_other_kinds_of_image(kind):
    wound = np.hypot(*np.indices(IMAGE.shape) - 170) < 90
    image, options = {
        "electron-microscopy": (-IMAGE, {"preset": kind}),
        "boundary-map": (IMAGE, {"preset": kind}),
        "nuclei": (nuclei(), {"preset": kind, "diameter": 8}),
        "two stains": (np.stack([nuclei(), IMAGE]), {"axes": "CYX", "nuclei_channel": 0}),
        "a wound": (np.where(wound, np.random.default_rng(0).normal(0.12, 0.06, IMAGE.shape), IMAGE), {}),
    }[kind]
    whole, tiled = both(image, **options)
    assert whole.count > 100
    assert_agree(whole.labels, tiled.labels)
    assert np.mean((whole.labels > 0) != (tiled.labels.compute() > 0)) < 1e-3


def test_tiles_agree_in_3d():
    image = epithelium((40, 48, 112), 12, spacing=(2, 1, 1))[0]
    whole, tiled = both(image, (20, 56, 56), axes="ZYX", spacing=(2, 1, 1), diameter=12)
    assert tiled.labels.numblocks == (2, 1, 2)
    assert_agree(whole.labels, tiled.labels, 56)
    inner = tiled.read_out(tiled.recipe.replace(drop_border=True))
    assert same_segments(inner.labels, clear_border(tiled.labels.compute()))
    assert_connected_and_numbered(tiled.labels)


@pytest.mark.skipif("CURVSEG_DATA" not in os.environ, reason="CURVSEG_DATA names no data folder")
@pytest.mark.parametrize(
    ("name", "preset"), [("drosophila-ecad", "bright-membranes"), ("cornea-alizarine", "dark-membranes")]
)
def test_tiles_agree_on_real_images(name, preset):
    image = iio.imread(min(Path(os.environ["CURVSEG_DATA"]).glob(f"**/{name}/images/*")))
    whole, tiled = both(image, preset=preset, diameter=22)
    assert_agree(whole.labels, tiled.labels)


def test_each_frame_of_a_movie_is_stitched_with_its_own_intensities():
    movie = np.stack([IMAGE[:100], 500 * IMAGE[200:300] + 70], -1)
    whole, tiled = both(da.from_array(movie, (64, 64, 1)), axes="YXT")
    assert_agree(*(np.moveaxis(np.asarray(result.labels), -1, 0) for result in (whole, tiled)))
    assert_connected_and_numbered(tiled.labels)


def test_levels_are_nested_connected_and_numbered():
    levels = [np.asarray(plain(**FILTERS)[1].hierarchy.labels(level)) for level in (0, 0.4, 0.6, 0.9, 1)]
    for fine, coarse in pairwise(levels):
        assert_connected_and_numbered(fine)
        assert len(np.unique(fine.astype(np.int64) << 32 | coarse)) == fine.max() > coarse.max()
    assert levels[-1].max() == 1


@pytest.mark.parametrize("count", [1, 7, 300, 2000])
def test_n_segments_counts_over_all_tiles(count):
    labels = np.asarray(plain()[1].hierarchy.labels(n_segments=count))
    assert labels.max() == min(count, np.asarray(plain()[1].hierarchy.labels(level=0)).max())
    assert_connected_and_numbered(labels)


@pytest.mark.parametrize("seed", range(8))
def test_any_tiles_give_connected_segments_that_respect_the_mask_and_the_seeds(seed):
    rng = np.random.default_rng(seed)
    tile = rng.integers(8, 14, 2 + seed % 2)
    shape = tile * rng.integers(1, 3, len(tile)) + rng.integers(0, 3, len(tile))  # slivers at the far ends
    mask, seeds = rng.random(shape) < rng.uniform(0.5, 1.2), np.zeros(shape, int)
    seeds.flat[rng.choice(np.flatnonzero(mask), 5, replace=False)] = range(1, 6)
    options = {"axes": "ZYX"[-len(tile) :], "tile": tile, "mask": mask, "seeds": seeds}
    hierarchy = cs.segment(
        rng.random(shape), "bright-membranes", 6, foreground_threshold=0, **options
    ).hierarchy
    for asked in ({"level": 0}, {"level": 0.5}, {"level": 1}, {"n_segments": 12}):
        labels = np.asarray(hierarchy.labels(**asked))
        assert_connected_and_numbered(labels)
        np.testing.assert_array_equal(labels > 0, mask)
        assert len(set(labels[seeds > 0])) == 5


def test_completed_contours_are_lazy_too():
    whole, tiled = plain()
    assert isinstance(tiled.completed, da.Array) and whole.completed.sum() > 50
    assert (tiled.completed.compute() != whole.completed).sum() < 0.01 * whole.completed.sum()


def test_filters_see_whole_cells_and_only_the_images_own_border():
    tiled = cs.segment(IMAGE, recipe=RECIPE, tile=TILE, min_diameter=14, max_diameter=19, drop_border=True)
    inner = clear_border(plain()[1].labels.compute())
    diameters = 2 * np.sqrt(np.bincount(inner.ravel()) / np.pi)[inner]
    assert 0 < tiled.count < 0.8 * plain()[1].count
    assert same_segments(tiled.labels, inner * ((diameters >= 14) & (diameters <= 19)))
    assert_connected_and_numbered(tiled.labels)


def test_a_mask_gives_0_outside_and_spares_its_empty_tiles(monkeypatch):
    y, x = np.indices(IMAGE.shape)
    mask = (np.hypot(y - 140, x - 140) < 135) & (abs(x - 178) > 1)
    whole = cs.segment(IMAGE, recipe=RECIPE, mask=mask, **FILTERS)
    calls, detect = [], stages.detect_edges
    monkeypatch.setattr(stages, "detect_edges", lambda *given: calls.append(1) or detect(*given))
    tiled = cs.segment(IMAGE, recipe=RECIPE, mask=da.from_array(mask, 100), tile=FINE, **FILTERS)
    assert len(calls) == mask[:360, :360].reshape(4, FINE, 4, FINE).any((1, 3)).sum()
    np.testing.assert_array_equal(np.asarray(tiled.hierarchy.labels(1)) > 0, mask)
    assert tiled.hierarchy.labels(1).max().compute() == 2
    assert_agree(whole.labels, tiled.labels, FINE)


def test_seeds_hold_across_tiles_at_every_level():
    seeds = np.zeros(IMAGE.shape, np.uint8)
    seeds[10, 10] = seeds[390, 420] = 1
    seeds[200, 149], seeds[200, 150], seeds[20, 400] = 2, 3, 4
    hierarchy = cs.segment(IMAGE, recipe=RECIPE, seeds=zarr.array(seeds), tile=TILE).hierarchy
    for level in (0, 0.5, 1):
        labels = np.asarray(hierarchy.labels(level))
        assert same_segments(labels[seeds > 0], seeds[seeds > 0])
    assert labels.max() == 4


def test_walls_part_cells_in_tiles_too():
    walls = np.zeros(IMAGE.shape, bool)
    walls[178:180] = walls[:, 220:222] = True
    whole, tiled = both(tile=FINE, walls=walls)
    assert not same_segments(tiled.labels, plain(tile=FINE)[1].labels)
    assert_agree(whole.labels, tiled.labels, FINE)


@pytest.mark.parametrize("lazy", [lambda image: da.from_array(image, 50), zarr.array])
@pytest.mark.parametrize("tile", [None, 512])
def test_a_small_lazy_image_gives_exactly_the_result_in_memory(lazy, tile):
    whole, result = plain()[0], cs.segment(lazy(IMAGE), recipe=RECIPE, tile=tile)
    assert isinstance(result.labels, da.Array) and not result.tiled
    np.testing.assert_array_equal(result.labels, whole.labels, strict=True)
    np.testing.assert_array_equal(result.completed, whole.completed, strict=True)
    np.testing.assert_array_equal(result.edges.energy, whole.edges.energy)
    for asked in ({"level": 0}, {"level": 0.8}, {"n_segments": 40}):
        np.testing.assert_array_equal(result.hierarchy.labels(**asked), whole.hierarchy.labels(**asked))


def test_another_level_or_filter_does_not_run_the_stages_again(monkeypatch):
    pipeline = Pipeline(cs.Image(IMAGE[:100], "YX"), tile=TILE)
    result = pipeline.result(RECIPE)
    monkeypatch.setattr(stages, "detect_edges", None)
    coarser = pipeline.result(RECIPE.replace(level=0.7))
    np.testing.assert_array_equal(coarser.labels, result.hierarchy.labels(0.7))
    assert 0 < pipeline.result(RECIPE.replace(drop_border=True)).count < result.count
    with pytest.raises(cs.CurvsegError, match="keeps no stages"):
        result.edges  # noqa: B018


def test_a_huge_image_forgets_only_its_finest_levels(monkeypatch):
    exact = plain(**FILTERS)[1].hierarchy
    monkeypatch.setattr(plan, "FINEST_UP_TO", 0)
    lean = cs.segment(IMAGE, recipe=RECIPE, tile=TILE, **FILTERS).hierarchy
    assert lean.result.graphs[0].n_nodes < 0.6 * exact.result.graphs[0].n_nodes
    with pytest.raises(cs.CurvsegError, match="no level below"):
        lean.labels(0.05)
    for level in (plan.FLOOR, 0.5):
        assert object_f1(lean.labels(level), exact.labels(level)) > 0.999
    fine = cs.segment(IMAGE, recipe=RECIPE, tile=TILE, level=0.1, **FILTERS)
    assert object_f1(fine.labels, exact.labels(0.1)) > 0.999


@pytest.mark.parametrize("tile", [90, 91])
def test_small_chunks_hold_the_same_result(tmp_path, monkeypatch, tile):
    def project():
        return cs.Project(epithelium((200, 80), 20)[0], "bright-membranes", 20, tile=tile)

    expected = np.asarray(project().labels)
    monkeypatch.setitem(plan.CHUNK_SIDE, 2, 32)
    reopened = cs.Project.open(project().save(tmp_path / "a"))
    assert reopened.result.graphs[0].arrays["nodes"].size == (30 if tile == 90 else 91, 27)
    np.testing.assert_array_equal(reopened.labels, expected)
