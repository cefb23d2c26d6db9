"""The cues of the regions preset, each against a slow, obvious twin or a picture made for it."""

import numpy as np
import pytest
from scipy import ndimage as ndi

from napari_curvseg.engine.edges import mahalanobis, palette
from napari_curvseg.engine.edges.appearance import MOST_HUES, colours, texture
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.frame import Frame, intensity_limits


def frame_of(pixels, *, rgb=False):
    return Frame(pixels, intensity_limits(pixels, rgb=rgb), (1.0,) * (pixels.ndim - 1), rgb)


def plain_grid(shape, spacing=None):
    return Grid(shape, (1,) * len(shape), 24, spacing or (1.0,) * len(shape))


def test_a_shadow_changes_lightness_but_hardly_hue():
    lit, other = np.array([0.9, 0.5, 0.3]), np.array([0.5, 0.9, 0.3])
    found = colours(frame_of(np.stack([lit, 0.5 * lit, other], 1)[:, None], rgb=True))[:, 0]
    assert found[0, 1] < 0.6 * found[0, 0]
    assert np.linalg.norm(found[1:, 1] - found[1:, 0]) < 0.1 * np.linalg.norm(found[1:, 2] - found[1:, 0])


@pytest.mark.parametrize(("channels", "hues"), [(1, 0), (2, 1), (4, 3), (30, MOST_HUES)])
def test_channels_give_their_mean_and_a_few_hues(channels, hues):
    frame = frame_of(np.random.default_rng(0).random((channels, 20, 30)))
    found = colours(frame)
    assert found.shape == (1 + hues, 20, 30)
    np.testing.assert_allclose(found[0], frame.grey(), atol=1e-6)


def test_texture_tells_direction_from_contrast():
    def of(amplitude, angle):
        y, x = np.indices((48, 48))
        stripes = amplitude * np.sin(1.1 * (x * np.cos(angle) + y * np.sin(angle)))
        return np.array([part[8:-8, 8:-8].mean() for part in texture(stripes.astype("f4"), (1, 1), 1.5)])

    plain, faint, turned = of(0.4, 0.3), of(0.2, 0.3), of(0.4, 0.3 + np.pi / 2)
    np.testing.assert_allclose(faint - plain, [np.log(0.5) / 2, 0, 0], atol=0.06)
    np.testing.assert_allclose(turned, plain * [1, -1, -1], atol=0.02)
    assert np.linalg.norm(plain[1:]) > 0.6


@pytest.mark.parametrize(("shape", "spacing"), [((40, 200), (1.0, 1.0)), ((9, 40, 20), (2.0, 1.0, 1.0))])
def test_the_histogram_gradient_is_that_of_the_whole_picture(shape, spacing):
    features = np.random.default_rng(0).random((2, *shape), np.float32)
    shares = palette.fitted_palette(features, None, 5)
    np.testing.assert_allclose(shares(features).sum(0), 1, atol=1e-5)
    local = ndi.gaussian_filter(shares(features), [0, *2 / np.array(spacing)], truncate=3)
    wide = np.sqrt(np.pad(local, [(0, 0)] + [(1, 1)] * len(shape), "edge") + palette.RARE)
    slopes = np.gradient(wide, *spacing, axis=range(1, wide.ndim))
    expected = 2 * np.sqrt(np.square(slopes).sum((0, 1)))[(slice(1, -1),) * len(shape)]
    found = palette.histogram_gradient(features, lambda _: shares, plain_grid(shape, spacing), 2 / 24)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_histograms_part_a_mixture_from_its_mean_and_ignore_the_mixture_itself():
    picture = np.full((1, 40, 80), 0.5, np.float32)
    picture[0, :, :40] = np.indices((40, 40)).sum(0) % 2
    found = palette.histogram_gradient(picture, lambda _: palette.even_palette(5), plain_grid((40, 80)), 0.1)[
        20
    ]
    assert found.argmax() in (39, 40)
    assert found[10:28].max() < 0.02 * found.max()


def test_a_palette_ignores_masked_pixels():
    features = np.random.default_rng(0).random((3, 30, 30), np.float32)
    valid = np.indices((30, 30))[0] < 12
    first, second = (palette.fitted_palette(f, valid, 6) for f in (features, np.where(valid, features, 9)))
    np.testing.assert_array_equal(first(features), second(features))


def test_a_faint_step_in_hue_is_more_surprising_than_strong_stripes_in_lightness():
    y, x = np.indices((96, 96))
    features = np.stack([0.3 * np.sin(x / 1.5), 0.1 * (y >= 48)]).astype(np.float32)
    found = mahalanobis.mahalanobis_gradient(features, plain_grid((96, 96)), 1 / 24)
    assert found[47:49].min() > found[:40].max()
