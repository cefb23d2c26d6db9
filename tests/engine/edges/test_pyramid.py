import numpy as np
import pytest
from scipy import ndimage as ndi

import napari_curvseg as cs
from napari_curvseg.engine.edges.filters import Bank, quadrature_pairs
from napari_curvseg.engine.edges.pyramid import pyramid, quadrature_energy

PICTURE = np.random.default_rng(0).random((40, 48), np.float32)


def test_each_level_is_blurred_by_2_and_halved():
    halved = ndi.gaussian_filter(PICTURE, 2, truncate=3).reshape(20, 2, 24, 2).mean((1, 3))
    np.testing.assert_allclose(pyramid(PICTURE, 2)[1], halved, atol=1e-5)


def test_stripes_too_fine_for_a_level_leave_no_alias_in_it():
    stripes = np.tile(np.sin(np.arange(96, dtype=np.float32) * 2.2), (16, 1))
    assert abs(pyramid(stripes, 2)[1][:, 5:-5]).max() < 0.01


@pytest.mark.parametrize(("boundary", "weight"), [("any", 1), ("step", 0)])
def test_the_energy_is_equation_1(boundary, weight):
    bank = Bank(1, 2.5, 8, (1, 1))
    pairs = quadrature_pairs(PICTURE, (slice(0, 40), slice(0, 48)), bank)
    wanted = np.mean([odd**2 + weight * even**2 for even, odd in pairs], 0)
    np.testing.assert_allclose(quadrature_energy(PICTURE, bank, boundary), wanted, rtol=1e-4)


def test_each_scale_has_a_step_in_its_place_at_full_size():
    scales = cs.detect_edges(np.tile(np.arange(128) >= 64, (70, 1)), preset="yu").scales
    assert [edges.shape for edges in scales] == [(70, 128)] * 4
    for edges in scales:
        assert edges[35].argmax() in (63, 64)
        assert edges[35].max() == pytest.approx(1, abs=0.05)
