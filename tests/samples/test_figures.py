"""The papers' figures, each with its preset as it stands."""

import numpy as np
import pytest

import napari_curvseg as cs
from napari_curvseg.samples import figures
from napari_curvseg.samples.textures import texture_mosaic
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.pipeline import Pipeline


def overlaps(labels, truth, wanted):
    """For each wanted label, the best IoU of any segment."""
    sizes = np.bincount(labels.ravel())
    shared = np.array([np.bincount(labels[truth == label], minlength=len(sizes)) for label in wanted])
    return (shared / (sizes + shared.sum(1, keepdims=True) - shared)).max(1)


def best_overlaps(figure, preset, wanted, most=12, **parameters):
    """For each wanted label, the best IoU of any segment of a cut into 2 to `most`."""
    image, truth = figure
    pipeline, recipe = Pipeline(as_image(image, "YXC"[: image.ndim])), cs.Recipe(preset=preset, **parameters)
    best = np.zeros(len(wanted))
    for k in range(2, most + 1):
        labels = pipeline.result(recipe, k).labels
        assert labels.max() == k
        best = np.maximum(best, overlaps(labels, truth, wanted))
    return best


@pytest.mark.parametrize(
    ("preset", "figure", "wanted", "least"),
    [
        ("leung-malik", figures.kanizsa_triangle(), [2], 0.95),
        ("leung-malik", figures.kanizsa_triangle(19, noise=0.05), [2], 0.95),
        ("leung-malik", figures.line_drawing(), [2, 3, 4], 0.95),
        ("leung-malik", figures.hues(), [2, 3], 0.95),
        ("leung-malik", figures.two_fish(), [2, 3], 0.8),
        ("yu", figures.illusory_patch(), [2], 0.85),
        ("yu", figures.texture_patch(), [2], 0.85),
        ("yu", figures.patch_and_texture(), [2, 4], 0.85),
        ("yu", texture_mosaic("grass", "brick", 0.5, 192), [2], 0.85),
        ("yu", texture_mosaic("brick", "gravel", 0.75, 192), [2], 0.85),
    ],
)
def test_the_default_result_holds_the_figure(preset, figure, wanted, least):
    image, truth = figure
    assert min(overlaps(cs.segment(image, preset, axes="YXC"[: image.ndim]).labels, truth, wanted)) >= least


def test_the_default_result_mostly_parts_grass_from_gravel():
    pairs = ("grass", "gravel"), ("gravel", "grass")
    mosaics = [texture_mosaic(*pair, zoom) for pair in pairs for zoom in (0.5, 0.75, 1)]
    assert (
        np.median([overlaps(cs.segment(image, "regions").labels, truth, [2]) for image, truth in mosaics])
        > 0.65
    )


@pytest.mark.parametrize(("angle", "noise"), [(0, 0), (3.75, 0.05), (19, 0.05), (41, 0), (86, 0.05)])
def test_the_kanizsa_triangle_is_found_at_any_rotation(angle, noise):
    assert best_overlaps(figures.kanizsa_triangle(angle, noise=noise), "leung-malik", [2]) >= 0.95


def test_the_kanizsa_triangle_is_missed_without_propagation():
    assert best_overlaps(figures.kanizsa_triangle(), "leung-malik", [2], gap=0) < 0.95
    assert best_overlaps(figures.kanizsa_triangle(), "leung-malik", [2], most=5, gap=0) < 0.3


def test_the_faces_of_a_line_drawing_are_found():
    assert min(best_overlaps(figures.line_drawing(), "leung-malik", [2, 3, 4])) >= 0.95


def test_two_fish_that_hide_each_others_tails_are_parted():
    assert min(best_overlaps(figures.two_fish(), "leung-malik", [2, 3])) >= 0.9


def test_regions_of_one_brightness_are_found_by_their_hue():
    assert min(best_overlaps(figures.hues(), "leung-malik", [2, 3])) >= 0.95
    assert max(best_overlaps(figures.hues(), "leung-malik", [2, 3], colour_weight=0)) < 0.7


def test_the_estimate_raises_the_weight_of_the_cue_that_shows_the_regions():
    recipe = cs.Recipe(preset="leung-malik")
    by_hue = cs.segment(figures.hues()[0], recipe=recipe, axes="YXC").affinity.cue_weights
    illusory = cs.segment(figures.kanizsa_triangle()[0], recipe=recipe).affinity.cue_weights
    assert by_hue["colour"] > 1.05 * recipe.colour_weight
    assert illusory["contour"] > 1.05 * recipe.contour_weight
    given = recipe.contour_weight + recipe.intensity_weight + recipe.colour_weight
    assert sum(by_hue.values()) == pytest.approx(given)


@pytest.mark.parametrize(("angle", "noise", "seed"), [(0, 0, 0), (26, 0.03, 1)])
@pytest.mark.parametrize(
    ("figure", "wanted"),
    [(figures.illusory_patch, [2]), (figures.texture_patch, [2]), (figures.patch_and_texture, [2, 4])],
)
def test_yu_finds_illusory_and_textured_regions(figure, wanted, angle, noise, seed):
    assert min(best_overlaps(figure(angle, noise=noise, seed=seed), "yu", wanted)) >= 0.85


def test_one_scale_misses_the_texture():
    assert best_overlaps(figures.texture_patch(), "yu", [2], scales=1) < 0.7
