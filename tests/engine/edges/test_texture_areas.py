"""Areas of texture, and the Fisher gradient."""

import numpy as np
import pytest
from skimage import data

from napari_curvseg.engine.edges.texture_areas import TextureAreas, texture_areas
from napari_curvseg.engine.frame import Frame, intensity_limits
from napari_curvseg.samples.textures import etched_grains, texture_mosaic


def areas_of(image, diameter=100, mask=None):
    return texture_areas(Frame(image[None], intensity_limits(image[None]), (1.0, 1.0), mask=mask), diameter)


def agreement(labels, truth):
    return np.mean((labels != labels[0, 0]) == (truth == 2))


def test_grass_is_told_from_equally_bright_gravel():
    image, truth = texture_mosaic("grass", "gravel", 0.5, 384, seed=7)
    assert agreement(areas_of(image).labels, truth) > 0.95


def test_a_magnified_mosaic_of_odd_size_is_read_on_a_coarser_grid():
    image, truth = (a.repeat(2, 0).repeat(2, 1)[:-3, :-9] for a in texture_mosaic("brick", "grass", 0.5, 192))
    assert agreement(areas_of(image, 300).labels, truth) > 0.95


@pytest.mark.parametrize(
    "image",
    [
        data.gravel()[:256, :256],
        np.random.default_rng(0).normal(size=(200, 200)),
        np.random.default_rng(0).normal(size=(2, 2000)),
        np.zeros((200, 200)),
        etched_grains((200, 200), 50)[0][..., 0],
    ],
)
def test_there_are_none_unless_two_textures_meet(image):
    assert areas_of(image) is None


def test_a_texture_outside_the_mask_does_not_count():
    image, truth = texture_mosaic("brick", "gravel", 0.5)
    assert areas_of(image, mask=truth == 1) is None


def test_usual_contours_are_damped_and_rare_ones_stand_out():
    labels, energy = np.indices((40, 40))[1] // 20, np.ones((40, 40), np.float32)
    energy[5, 30] = 8
    expected = np.where(labels, energy / 4, energy)
    np.testing.assert_allclose(TextureAreas(labels, 0 * energy).applied(energy, 0.25), expected)
