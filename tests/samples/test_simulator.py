import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage.measure import label
from skimage.segmentation import find_boundaries

from napari_curvseg.engine.network.layers import KINDS, MAPS, PLANES, UNKNOWN
from napari_curvseg.samples.simulator import SPECIMENS, bodies, simulate
from napari_curvseg.samples.simulator.canvas import Canvas
from napari_curvseg.samples.simulator.cells import Cells
from napari_curvseg.training.lessons import contour_lesson, survey_lesson

SHAPES = {shape for odds in SPECIMENS.values() for specimen in odds for shape, _ in specimen.shapes}


def canvas(seed=0, side=128, diameter=20):
    return Canvas(np.random.default_rng(seed), (side, side), diameter)


def test_the_network_knows_every_kind():
    assert tuple(SPECIMENS) == KINDS


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_gives_one_picture_and_any_size_works(kind):
    first, again, other = (simulate(kind, seed, (50, 70), 14) for seed in (1, 1, 2))
    assert np.array_equal(first.pixels, again.pixels) and np.array_equal(first.labels, again.labels)
    assert not np.array_equal(first.pixels[0], other.pixels[0])
    for seed, diameter in enumerate([4, 9, 30, 60, 140]):
        picture = simulate(kind, seed, (48, 61), diameter, empty=seed == 2)
        assert picture.pixels.shape in [(1, 48, 61), (3, 48, 61)] and np.isfinite(picture.pixels).all()
        assert seed != 2 or not picture.labels.any()


@pytest.mark.parametrize("shape", sorted(SHAPES, key=lambda f: f.__name__), ids=lambda f: f.__name__)
def test_cells_have_about_the_diameter_and_know_their_walls(shape):
    drawn = [Cells.of(c, shape(c)) for c in map(canvas, range(3))]
    areas = np.concatenate([np.bincount(cells.labels.ravel())[1:] for cells in drawn])
    small, large = 2 * np.sqrt(np.percentile(areas, [30, 99]) / np.pi)
    assert small < 1.2 * 20 and large > 20
    for cells in drawn:
        by_pixels = ndi.distance_transform_edt(~find_boundaries(cells.labels))
        errors = abs(cells.to_wall - by_pixels - 0.4)  # from afar, the pixel that sticks out most is nearest
        near = 0.5 if shape.__name__ == "lattice" else 0.3  # its walls may run through the pixels' middles
        assert np.median(errors[by_pixels < 4]) < near and np.median(errors) < 0.5


def test_a_body_is_painted_as_its_ellipse():
    one = bodies.Bodies(np.array([[30.0, 40]]), np.array([0.5]), np.array([22.0]), np.array([9.0]))
    y, x = np.indices((60, 80)) - np.reshape([30, 40], (2, 1, 1))
    along, across = y * np.sin(0.5) + x * np.cos(0.5), y * np.cos(0.5) - x * np.sin(0.5)
    assert np.array_equal(bodies.paint(one, (60, 80))[0], (along / 22) ** 2 + (across / 9) ** 2 < 1 - 1e-12)


def test_crossed_rods_push_each_other_apart():
    rods = bodies.Bodies(
        np.array([[40.0, 40], [43, 46]]), np.array([0, 0.6]), np.full(2, 16.0), np.full(2, 4.0)
    )
    rods.straight = 1
    covered = (bodies.paint(rods, (90, 90))[0] > 0).sum()
    bodies.settle(rods, 30, 1.2)
    labels = bodies.paint(rods, (90, 90))[0]
    assert label(labels > 0, connectivity=1).max() == 2 and (labels > 0).sum() > covered


@pytest.mark.parametrize("seed", range(6))
def test_lessons_hold_chances(seed):
    rng = np.random.default_rng(seed)
    for lesson in (contour_lesson(rng), survey_lesson(rng)):
        chances = lesson.pixels[..., PLANES : PLANES + MAPS.size]
        assert np.isfinite(lesson.pixels).all() and ((chances >= 0) & (chances <= 1)).all()
        assert lesson.answer[: UNKNOWN + 1].sum() == 1
