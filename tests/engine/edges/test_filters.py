import numpy as np
import pytest
from scipy import ndimage as ndi
from scipy.signal import hilbert

from napari_curvseg.engine.edges.filters import Bank, normals, orientation_energy, quadrature_pairs

BANK = Bank(1.5, 3, 12, (1, 1))
IMAGE = np.random.default_rng(0).random((60, 70), np.float32)
WHOLE = (slice(0, 60), slice(0, 70))


def test_the_even_filters_are_second_derivatives_of_elongated_gaussians():
    y, x = np.mgrid[-20:21, -20:21]
    for (even, _), (ny, nx) in zip(quadrature_pairs(IMAGE, WHOLE, BANK), BANK.normals, strict=True):
        across, along = (ny * y + nx * x) / 1.5, (nx * y - ny * x) / 4.5
        taps = (1 - across**2) * np.exp(-(across**2 + along**2) / 2) / (2 * np.pi * 1.5 * 4.5)
        np.testing.assert_allclose(even, ndi.convolve(IMAGE, taps), atol=1e-3)


def test_the_odd_filter_is_the_even_ones_hilbert_transform():
    rows = np.broadcast_to(IMAGE[:, :1], IMAGE.shape)
    even, odd = (response[:, 0] for response in next(quadrature_pairs(rows, WHOLE, BANK)))
    np.testing.assert_allclose(abs(odd), abs(hilbert(np.r_[even, even[::-1]]).imag[:60]), atol=5e-3)


@pytest.mark.parametrize("spacing", [(1, 1), (2, 1, 1)])
def test_a_wall_is_found_with_its_normal_and_its_sign(spacing):
    ndim, bank = len(spacing), BANK._replace(spacing=spacing)
    place = np.moveaxis(np.indices([31] * ndim) - 15, 0, -1) * spacing
    for index, normal in list(enumerate(normals(ndim, 12)))[::3]:
        wall = np.exp(-((place @ normal) ** 2) / 8).astype(np.float32)
        energy, direction = orientation_energy(wall, bank, "bright-ridge")
        assert direction[(15,) * ndim] == index
        assert orientation_energy(wall, bank, "dark-ridge")[0][(15,) * ndim] < 0.05 * energy[(15,) * ndim]


def test_a_step_peaks_on_the_step_and_a_spot_can_be_silenced():
    y, x = np.indices((41, 41)) - 20
    assert orientation_energy(np.sign(x).astype(np.float32), BANK, "step")[0][20].argmax() == 20
    spot = np.exp(-(x**2 + y**2) / 8).astype(np.float32)
    seen, silenced = (
        orientation_energy(spot, BANK, "bright-ridge", spots=s)[0][20, 20] for s in (True, False)
    )
    assert silenced < 0.02 * seen


def test_a_response_does_not_depend_on_its_block():
    image = np.random.default_rng(0).random((330, 620), np.float32)
    whole, part = (orientation_energy(a, BANK)[0] for a in (image, image[100:, 200:]))
    np.testing.assert_allclose(whole[120:, 220:], part[20:, 20:], atol=1e-4)
