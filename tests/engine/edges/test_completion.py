import numpy as np
import pytest

from napari_curvseg.engine.edges.completion import NEGLIGIBLE, Elastica, complete_contours

RULE = Elastica(9, 20, 0.2, 8, (1, 1))


def heard(site, angle, pixel, heading):
    """Eq. 4 for a site behind the pixel, with angles anticlockwise from the X axis."""
    dy, dx = np.subtract(pixel, site)
    chord, distance = np.arctan2(-dy, dx), np.hypot(dy, dx)
    if not 0 < distance <= RULE.reach or np.cos(heading - chord) <= 0:
        return 0
    first, second = ((turn + np.pi / 2) % np.pi - np.pi / 2 for turn in (angle - chord, chord - heading))
    weight = np.exp(-distance / RULE.sigma_r - (first**2 + second**2 - first * second) / RULE.sigma_beta)
    return weight if weight > NEGLIGIBLE else 0


@pytest.mark.parametrize("seed", range(3))
def test_completion_is_the_best_pair_of_sites_on_opposite_sides(seed):
    rng = np.random.default_rng(seed)
    sites = [(y, x) for y in range(1, 15, 3) for x in range(1, 15, 3)]
    energy, direction = np.zeros((15, 15), np.float32), rng.integers(8, size=(15, 15), dtype=np.uint8)
    energy[tuple(np.transpose(sites))] = rng.uniform(0.6, 1, len(sites))
    expected = np.zeros(energy.shape)
    for pixel in np.ndindex(energy.shape):
        for heading in np.arange(8) * np.pi / 8:
            behind, ahead = (
                max(np.sqrt(energy[s]) * heard(s, direction[s] * np.pi / 8, pixel, way) for s in sites)
                for way in (heading, heading + np.pi)
            )
            expected[pixel] = max(expected[pixel], behind * ahead)
    assert expected.max() > 0.3
    np.testing.assert_allclose(complete_contours(energy, direction, RULE, 0.5), expected, atol=1e-5)


@pytest.mark.parametrize("ndim", [2, 3])
def test_a_gap_is_closed_but_a_free_end_does_not_grow(ndim):
    energy = np.zeros((21, 60, 60)[:ndim], np.float32)
    energy[10, :20], energy[10, 28:40] = 1, 1
    found = complete_contours(
        energy, np.zeros(energy.shape, np.uint8), RULE._replace(spacing=(1,) * ndim), 0.5
    )
    line = found[10] if ndim == 2 else found[10, :, 30]
    assert line[20:28].min() > 0.25
    assert line[46:].max() == 0
