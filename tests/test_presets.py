"""Each preset on generated images of its kind, and `auto` among them."""

import numpy as np
import pytest
from agreement import object_f1
from scipy import ndimage as ndi
from skimage.segmentation import find_boundaries

import napari_curvseg as cs
from napari_curvseg.samples.tissue import epithelium, nuclei

TISSUE, CELLS = epithelium((300, 340), 28)
NUCLEI, DISCS = nuclei(CELLS, 15)


def noise(sigma, blur=0, shape=TISSUE.shape):
    values = ndi.gaussian_filter(np.random.default_rng(1).normal(size=shape), blur)
    return sigma * values / values.std()


def neurites():
    """Profiles of very different sizes with thick dark membranes, vesicles and grain."""
    truth = epithelium((340, 340), 30, seed=2)[1]
    centres = np.array(ndi.center_of_mass(truth > 0, truth, np.unique(truth)))
    truth[np.isin(truth, 1 + np.flatnonzero(np.linalg.norm(centres - 150, axis=1) < 65))] = 999
    walls = ndi.gaussian_filter(find_boundaries(truth).astype(float), 1.6)
    return 1 - 1.4 * walls + noise(0.1, 1.2, truth.shape) + noise(0.08, 0, truth.shape), truth


def soft_map():
    return np.exp(-ndi.gaussian_filter(ndi.distance_transform_edt(~find_boundaries(CELLS)), 2.5) / 8), CELLS


KINDS = {
    "bright-membranes": (TISSUE, CELLS, 28),
    "dark-membranes": (-TISSUE, CELLS, 28),
    "electron-microscopy": (*neurites(), 30),
    "nuclei": (NUCLEI, DISCS, 15),
    "dark-nuclei": (-NUCLEI, DISCS, 15),
    "boundary-map": (*soft_map(), 28),
}


@pytest.mark.parametrize("preset", KINDS)
@pytest.mark.parametrize("scale", [0.7, 1, 1.3])
def test_a_preset_finds_its_kind_even_with_a_wrong_diameter(preset, scale):
    image, truth, diameter = KINDS[preset]
    found = cs.segment(image, preset, scale * diameter).labels
    assert object_f1(found, truth) > (0.93 if scale == 1 else 0.88)


@pytest.mark.parametrize("preset", [name for name in KINDS if name != "electron-microscopy"])
def test_auto_finds_the_kind_and_the_diameter(preset):
    image, _, diameter = KINDS[preset]
    recipe = cs.segment(image).recipe
    assert recipe.preset == preset
    assert recipe.diameter == pytest.approx(diameter, rel=0.2)


@pytest.mark.parametrize("diameter", [12, 45, 110])
def test_the_diameter_is_found_at_any_magnification(diameter):
    image = epithelium((7 * diameter + 100,) * 2, diameter)[0]
    assert cs.segment(image).recipe.diameter == pytest.approx(diameter, rel=0.2)


@pytest.mark.parametrize(
    ("given", "plain"), [("bright-membranes", "boundary-map"), ("nuclei", "dark-nuclei")]
)
def test_a_variant_is_recognised_unless_that_is_turned_off(given, plain):
    image, _, diameter = KINDS[plain]
    assert cs.segment(image, given, diameter).recipe.preset == plain
    assert cs.segment(image, given, diameter, variants=False).recipe.preset == given


def test_a_broken_wall_leaks_without_completion_and_holds_with_it():
    image = np.zeros((161, 161))
    image[::40], image[:, ::40] = 1, 1
    image[43:78, 80] = 0
    image = ndi.gaussian_filter(image, 1) + noise(0.01, 0, image.shape)
    filters = cs.Recipe(preset="bright-membranes", diameter=60, edge_method="contours")
    leaky, closed = (cs.segment(image, recipe=filters, gap=gap).labels for gap in (0, 0.6))
    assert leaky[60, 60] == leaky[60, 100]
    assert closed[60, 60] != closed[60, 100]
    assert closed[60, 77] == closed[60, 60]
    assert closed[60, 83] == closed[60, 100]


def test_bright_nuclei_and_uneven_light_do_not_mislead():
    image = (TISSUE + 0.8 * nuclei(CELLS, 10)[0]) * np.linspace(0.2, 1, TISSUE.shape[1])
    assert object_f1(cs.segment(image, "bright-membranes", 28).labels, CELLS) > 0.85


def test_cells_of_mixed_sizes_are_found_together():
    (small, a), (large, b) = (epithelium((240, 240), diameter, broken=0) for diameter in (19, 42))
    found = cs.segment(np.hstack([small, large]), "bright-membranes", 28).labels
    assert object_f1(found[:, :230], a[:, :230]) > 0.9
    assert object_f1(found[:, 250:], b[:, 10:]) > 0.9


@pytest.mark.parametrize("sigma", [0, 0.03, 0.15])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("glass", [0, 0.12])
@pytest.mark.parametrize("method", ["network", "contours"])
def test_a_margin_and_a_wound_are_background(sigma, sign, glass, method):
    image, truth = epithelium((420, 520), 24, noise=0, broken=0.2)
    y, x = np.indices(image.shape)
    empty = (x < 60) | (np.hypot(y - 210, x - 300) < 60)
    image = sign * (np.where(empty, glass, image) + noise(sigma, 0, image.shape))
    found = cs.segment(
        image, "bright-membranes" if sign > 0 else "dark-membranes", 24, edge_method=method
    ).labels
    there = np.bincount(found.ravel(), empty.ravel())[1:] > np.bincount(found.ravel())[1:] / 2
    assert there.mean() <= 0.01
    assert np.mean(found[empty] == 0) > 0.85
    assert found[ndi.distance_transform_edt(~empty) > 15].all()
    assert object_f1(found * ~empty, truth * ~empty) > 0.85


@pytest.mark.parametrize("tile", [None, 150])
def test_each_nucleus_gets_one_cell(tile):
    faint = TISSUE + noise(0.45)
    both = np.stack([NUCLEI, faint])
    alone = cs.segment(faint, "bright-membranes", 28).labels
    found = np.asarray(cs.segment(both, diameter=28, axes="CYX", nuclei_channel=0, tile=tile).labels)
    centres = np.array(ndi.center_of_mass(DISCS > 0, DISCS, np.unique(CELLS))).astype(int)
    assert sorted(found[tuple(centres.T)]) == list(range(1, found.max() + 1))
    assert object_f1(found, CELLS) > max(0.95, object_f1(alone, CELLS) + 0.05)


@pytest.mark.parametrize("shape", [(200, 200), (30, 70, 70)])
def test_touching_nuclei_are_parted_and_the_background_is_0(shape):
    image, truth = nuclei(epithelium(shape, 22)[1], 19)
    result = cs.segment(image, "nuclei", 19, axes="ZYX"[-len(shape) :])
    assert ndi.label(truth)[1] < 0.7 * truth.max()
    assert object_f1(result.labels, truth) > 0.93
    assert np.mean(result.hierarchy.labels(level=1)[ndi.distance_transform_edt(truth == 0) > 2] == 0) > 0.9


def test_auto_finds_one_nucleus_in_a_wide_noisy_field():
    image = np.pad(nuclei(np.ones((40, 40), int), 24, noise=0)[0], 300, "edge")
    result = cs.segment(image + noise(0.03, 0, image.shape))
    assert (result.recipe.preset, result.labels.max()) == ("nuclei", 1)


def test_the_diameter_is_along_x_whatever_the_spacing():
    assert cs.segment(TISSUE[::2], spacing=(2, 1)).recipe.diameter == pytest.approx(28, rel=0.15)


def test_noise_holds_no_nuclei():
    assert cs.segment(noise(1), "nuclei", 20).labels.max() == 0
