"""The regions preset, as a user meets it."""

import numpy as np
import pytest
from agreement import object_f1, same_segments
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skimage import data
from skimage.measure import label

import napari_curvseg as cs
from napari_curvseg.samples.textures import etched_grains, texture_mosaic

IMAGE, TRUTH = etched_grains((160, 160), 36)


def regions(image=IMAGE, diameter=36, **options):
    options.setdefault("axes", "YXC"[: image.ndim])
    return cs.segment(image, "regions", diameter, **options)


@pytest.mark.parametrize("diameter", [25, 36, 47, None])
def test_grains_are_found_even_with_a_wrong_diameter_or_none(diameter):
    assert object_f1(regions(diameter=diameter).labels, TRUTH) > 0.9


@pytest.mark.parametrize("diameter", [10, 90])
def test_the_diameter_is_found_at_any_magnification(diameter):
    image, _ = etched_grains((256, 256), diameter, stripes=0)
    assert regions(image, None).recipe.diameter == pytest.approx(diameter, rel=0.3)


def test_texture_parts_regions_of_one_colour():
    y, x = np.indices((128, 128))
    disc = np.hypot(y - 64, x - 64) < 36
    image = np.sin(np.where(disc, x, y)) + np.random.default_rng(0).normal(0, 0.2, disc.shape)
    assert object_f1(regions(image, 50).labels, disc + 1) == 1
    assert object_f1(regions(image, 50, texture_weight=0).labels, disc + 1) < 1


@pytest.mark.parametrize("look", [{"tint": 0.035}, {"noise": 0.12}])
def test_faint_grains_are_found_on_their_plateau(look):
    image, truth = etched_grains((192, 192), 30, stripes=0, **look)
    assert object_f1(regions(image, 30).labels, truth) > 0.85
    assert object_f1(regions(image, 30, plateau_search=0).labels, truth) < 0.7


def test_fragments_as_wide_as_a_small_diameter_are_no_plateau():
    image = data.immunohistochemistry()[:256:2, :256:2]
    assert regions(image, 6).labels.max() < 0.7 * regions(image, 6, plateau_share=1).labels.max()


@pytest.mark.parametrize("shape", [(200, 200), (200, 200, 3)])
def test_noise_is_one_region(shape):
    assert regions(np.random.default_rng(0).normal(100, 10, shape), 27).labels.max() == 1


@pytest.mark.parametrize("channels", [1, 2, 5, 20])
def test_grey_and_multichannel_images(channels):
    rng = np.random.default_rng(0)
    image = rng.random((TRUTH.max() + 1, channels))[TRUTH] + rng.normal(0, 0.03, (*TRUTH.shape, channels))
    found = regions(np.moveaxis(image, -1, 0), axes="CYX").labels
    assert object_f1(found, TRUTH) > (0.75 if channels == 1 else 0.9)


def test_two_stains_of_equal_sum_are_told_apart():
    left = np.indices((80, 80))[1] < 40
    assert same_segments(regions(np.stack([left, ~left]), axes="CYX").labels, left + 1)


def test_a_volume_is_segmented_in_3d():
    image, truth = etched_grains((40, 56, 56), 24, stripes=0)
    assert object_f1(regions(image, 24, axes="ZYXC").labels, truth) > 0.8


@pytest.mark.parametrize("form", [lambda x: x * np.uint16(200), lambda x: x / 255, lambda x: x * 1e-20])
def test_gain_and_type_do_not_matter(form):
    assert object_f1(regions(form(IMAGE)).labels, regions().labels) == 1


def test_masked_and_missing_pixels_get_0_and_their_values_do_not_matter():
    mask = np.hypot(*np.indices(TRUTH.shape) - 80) < 70
    masked = regions(mask=mask).labels
    assert np.array_equal(masked > 0, mask)
    assert object_f1(masked, TRUTH * mask) > 0.8
    assert same_segments(regions(np.where(mask[..., None], IMAGE, np.nan)).labels, masked)


def test_seeds_part_a_plain_region_and_join_unlike_ones():
    image, seeds = np.indices((80, 120))[1] // 60, np.zeros((80, 120), int)
    seeds[10, 20], seeds[70, 20], seeds[70, 100] = 1, 2, 2
    found = regions(image, seeds=seeds, margins=False).labels
    assert found[10, 20] != found[70, 20] == found[70, 100]


@pytest.mark.parametrize("diameter", [20, 100])
def test_a_wall_parts_a_plain_region_at_every_level_but_the_last(diameter):
    walls = np.indices((160, 160))[1] == 70
    found = regions(np.ones(walls.shape), diameter, walls=walls).hierarchy.labels(level=0.9)
    assert found.max() == 2
    assert found[80, 60] != found[80, 80]


@pytest.mark.parametrize(
    ("preset", "image"), [("regions", data.immunohistochemistry()), ("photographs", data.astronaut())]
)
def test_tiles_agree_with_the_whole(preset, image):
    strip = np.hstack([image[:160], image[-160:]])
    tiled, whole = (cs.segment(strip, preset, 20, tile=tile).labels for tile in (300, None))
    assert whole.max() > 40
    assert object_f1(tiled, whole) >= 0.98


def test_stripes_of_light_do_not_hide_faint_grains():
    image, truth = etched_grains((160, 160), 24, tint=0.04, stripes=0, noise=0.01)
    striped = image * (0.75 + 0.25 * np.sin(2 * np.pi * np.arange(160) / 120))[:, None]
    assert object_f1(regions(striped, 24).labels, truth) > 0.9
    assert object_f1(regions(striped, 24, shading_width=0).labels, truth) < 0.85


@pytest.mark.parametrize("photograph", [data.astronaut()[::2, ::2], data.coffee()[::2, ::2]])
def test_a_photograph_gets_its_own_preset_unless_it_has_a_diameter(photograph):
    found = regions(photograph, None)
    assert found.recipe.preset == "photographs"
    assert 5 < found.labels.max() < 0.75 * regions(photograph, found.recipe.diameter).labels.max()
    for options in ({"diameter": 27}, {"variants": False}, {"presets_of": "0.1"}):
        assert regions(photograph, **{"diameter": None} | options).recipe.preset == "regions"


def test_grains_beside_a_blank_area_are_no_photograph():
    image = np.pad(IMAGE, [(0, 0), (0, 80), (0, 0)], constant_values=128)
    assert regions(image, None, margins=False).recipe.preset == "regions"


def test_the_consensus_keeps_seeds_and_walls():
    seeds, walls = np.zeros(TRUTH.shape, int), np.indices(TRUTH.shape)[1] == 120
    seeds[10, 10], seeds[12, 20], seeds[150, 10] = 1, 2, 2
    found = cs.segment(IMAGE, "photographs", 36, seeds=seeds, walls=walls).hierarchy.labels(level=0.99)
    assert found[10, 10] != found[12, 20] == found[150, 10] != found[80, 130]


def test_release_0_1_gives_the_regions_that_it_gave():
    labels = regions(data.astronaut()[:256:2, 128:384:2], 20, presets_of="0.1", margins=False).labels
    assert sorted(np.bincount(labels.ravel()))[-4:] == pytest.approx([1522, 1684, 1817, 8350], rel=0.01)


@pytest.mark.parametrize(("inside", "outside", "zoom"), [("brick", "grass", 1), ("gravel", "brick", 0.5)])
def test_a_picture_of_two_textures_has_two_regions(inside, outside, zoom):
    image, truth = texture_mosaic(inside, outside, zoom)
    found = regions(image, None).labels
    assert found.max() == 2
    assert np.mean(found == truth) > 0.96
    assert regions(image, None, presets_of="0.1").labels.max() > 10


def test_the_elements_of_a_texture_are_found_when_their_diameter_is_given():
    assert regions(texture_mosaic("brick", "grass")[0], 25).labels.max() > 10


@pytest.mark.parametrize("value", [0, 7, np.nan])
@pytest.mark.parametrize("shape", [(90, 70), (90, 70, 3)])
def test_a_blank_image_is_at_most_one_region(shape, value):
    assert np.all(regions(np.full(shape, value), None).labels == np.isfinite(value))


@given(st.data(), array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=12), st.sampled_from([1, 2, 3]))
def test_any_small_array_gets_connected_labels(drawn, shape, channels):
    image = drawn.draw(arrays(st.sampled_from([bool, "u1", "i2", "f4", "f8"]), (*shape, channels)))
    found = regions(image, drawn.draw(st.sampled_from([None, 3, 30, 500]))).labels
    assert np.array_equal(found > 0, np.isfinite(image).all(-1))
    assert label(found).max() == found.max()
