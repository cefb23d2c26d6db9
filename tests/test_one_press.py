"""The network's presets, `auto` and the confidence, on generated pictures that no training drew."""

import io
from functools import cache
from itertools import count, islice

import numpy as np
import PIL.Image
import pytest
from agreement import object_f1
from scipy import ndimage as ndi

import napari_curvseg as cs
from napari_curvseg.engine.inspection import pictures
from napari_curvseg.engine.margins import find_margin
from napari_curvseg.engine.network.layers import KINDS
from napari_curvseg.samples.simulator import simulate
from napari_curvseg.samples.simulator.canvas import Canvas
from napari_curvseg.samples.tissue import epithelium, nuclei

TISSUE, CELLS = epithelium((220, 260), 26)
NUCLEI, DISCS = nuclei(CELLS, 14)


@cache
def drawn(kind):
    """Five images with a dozen cells or more, and their truth."""
    all_of_them = (simulate(kind, seed, (200, 200), 24) for seed in count())
    chosen = islice((p for p in all_of_them if p.labels.max() >= 12 and p.nuclei is None), 5)
    return [(np.moveaxis(p.pixels, 0, -1).squeeze(), p.labels) for p in chosen]


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_each_kind_is_found_with_hints_and_nearly_as_well_without(kind):
    told, alone = (
        np.median([object_f1(cs.segment(image, **hints).labels, truth) for image, truth in drawn(kind)])
        for hints in ({"preset": kind, "diameter": 24}, {})
    )
    assert told > 0.65 and alone > told - 0.1


@pytest.mark.parametrize("method", ["network", "contours", "both"])
def test_users_can_choose_the_evidence(method, tmp_path):
    recipe = cs.Recipe(preset="bright-membranes", diameter=26).replace(edge_method=method)
    result = cs.segment(TISSUE, recipe=recipe)
    assert object_f1(result.labels, CELLS) > 0.93
    assert ("network contours" in pictures(result.edges)) == (method != "contours")
    cs.write_recipe(tmp_path / "recipe.toml", recipe)
    assert cs.read_recipe(tmp_path / "recipe.toml").in_effect == recipe.in_effect
    assert recipe.replace(edge_method="network").threshold == cs.Recipe(preset="bright-membranes").threshold


def test_a_parameter_of_the_filters_asks_for_them_unless_the_network_is_named():
    assert cs.Recipe(preset="nuclei", faintest_nucleus=0.1).edge_method == "nuclei"
    named = cs.Recipe(preset="bright-membranes", gamma=0.7, edge_method="network")
    assert named.replace(level=0.4).edge_method == "network"


@pytest.mark.parametrize("diameter", [8, 300])
def test_auto_spans_its_range_of_diameters(diameter):
    image = (
        ndi.zoom(TISSUE[:150, :150], diameter / 26, order=1)
        if diameter > 26
        else epithelium((128, 128), 8)[0]
    )
    assert cs.detect_edges(image).recipe.diameter == pytest.approx(diameter, rel=0.25)


def test_cells_seven_times_as_wide_as_others_are_found_with_them():
    (small, a), (large, b) = epithelium((340, 120), 11, broken=0), epithelium((340, 340), 77, broken=0)
    found = cs.segment(np.hstack([small, large]), "bright-membranes", 26).labels
    assert object_f1(found[:, :112], a[:, :112]) > 0.85 and object_f1(found[:, 130:], b[:, 10:]) > 0.8


@pytest.mark.parametrize("axes", ["CYX", "YXC"])
def test_auto_finds_the_channel_of_nuclei(axes):
    blank = np.zeros_like(TISSUE)
    image = np.stack([NUCLEI, blank, TISSUE], axes.index("C"))
    result = cs.segment(image, axes=axes)
    assert (result.recipe.channel, result.recipe.nuclei_channel) == (2, 0)
    assert object_f1(result.labels, CELLS) > 0.95
    assert (
        cs.segment(np.stack([TISSUE, 0.7 * TISSUE, blank], axes.index("C")), axes=axes).recipe.nuclei_channel
        is None
    )


def blank_fields():
    rng = np.random.default_rng(0)
    PIL.Image.fromarray(rng.poisson(10, (200, 200)).astype("u1")).save(
        packed := io.BytesIO(), "JPEG", quality=75
    )
    white = rng.poisson(200, (200, 200)).astype("f4")
    shifted = ndi.shift(white, 0.5, order=1, mode="nearest")
    return [
        white,
        shifted,
        ndi.gaussian_filter(white, 1),
        ndi.median_filter(white, 3),
        np.array(PIL.Image.open(packed)),
    ]


def test_auto_takes_the_one_channel_that_shows_cells():
    rng = np.random.default_rng(0)
    haze = Canvas(rng, NUCLEI.shape, 14).texture(0.1, 2)
    puncta = ndi.gaussian_filter(1.0 * (rng.random(NUCLEI.shape) < 0.02), 1)
    result = cs.segment(np.stack([haze, NUCLEI, puncta]), axes="CYX")
    assert (result.recipe.preset, result.recipe.channel) == ("nuclei", 1)
    assert object_f1(result.labels, DISCS) > 0.95


def test_nuclei_beneath_other_cells_do_not_bend_clear_walls():
    walls, truth = epithelium((220, 260), 26, broken=0)
    both = np.stack([walls, np.roll(nuclei(truth, 14)[0], (9, 9), (0, 1))])
    result = cs.segment(both, "bright-membranes", 26, axes="CYX", nuclei_channel=1)
    assert object_f1(result.labels, truth) > 0.95


@pytest.mark.parametrize("preset", ["auto", "nuclei", "bright-membranes", "cytoplasm", "transmitted-light"])
@pytest.mark.parametrize("diameter", [None, 20])
def test_a_field_without_cells_gives_none_and_no_alarm(preset, diameter):
    results = [cs.segment(field, preset, diameter) for field in blank_fields()]
    assert [(result.count, result.advice) for result in results] == [(0, "")] * len(results)


@pytest.mark.parametrize(
    ("image", "truth"), [(TISSUE + 1, CELLS), (NUCLEI + 1, DISCS)], ids=["walls", "nuclei"]
)
@pytest.mark.parametrize("fill", [0, 9])
def test_a_margin_gets_0_and_changes_nothing_else(image, truth, fill):
    plain, widths = cs.segment(image), ((10, 0), (3, 40))
    padded = cs.segment(np.pad(image, widths, constant_values=fill))
    assert padded.recipe.preset == plain.recipe.preset
    assert padded.recipe.diameter == pytest.approx(plain.recipe.diameter, rel=0.1)
    assert not padded.labels[np.pad(np.zeros(image.shape, bool), widths, constant_values=True)].any()
    assert object_f1(padded.labels, np.pad(plain.labels, widths)) > 0.95
    turned = cs.segment(ndi.rotate(image, 10, order=1, cval=fill)).labels
    assert object_f1(turned, ndi.rotate(truth, 10, order=0)) > object_f1(plain.labels, truth) - 0.05


def test_a_background_that_is_clipped_to_black_is_no_margin():
    assert find_margin((NUCLEI * (DISCS > 0))[None]) is None
    assert find_margin((TISSUE * (np.hypot(*np.indices(TISSUE.shape) - 110) < 90))[None]) is None


def test_confidence_tells_collapsed_results_from_good_ones():
    good, collapsed = [], []
    for kind, wrong in (
        ("bright-membranes", "histology-nuclei"),
        ("histology-nuclei", "electron-microscopy"),
    ):
        for image, truth in drawn(kind):
            for preset, diameter in ((kind, 24), (wrong, 24), (kind, 72)):
                result = cs.segment(image, preset, diameter, variants=False)
                score = object_f1(result.labels, truth)
                (good if score > 0.8 else collapsed if score < 0.4 else []).append(result.confidence)
    assert min(len(good), len(collapsed)) >= 5
    assert np.percentile(collapsed, 90) < np.percentile(good, 10)


def test_a_wrong_result_says_what_to_try_and_doubts_the_right_cells():
    assert cs.segment(TISSUE, "bright-membranes", 26).advice == ""
    assert "90 px wide" in cs.segment(TISSUE, "nuclei", 90, variants=False).advice
    noise = np.random.default_rng(0).normal(0, 1, TISSUE.shape) * (np.arange(260) > 130)
    chances = cs.segment(TISSUE + noise, "bright-membranes", 26, foreground_threshold=0).confidence_map
    assert chances[:, :110].mean() > chances[:, 150:].mean() + 0.15


@pytest.mark.parametrize("side", [12, 20, 32])
@pytest.mark.parametrize("shift", [0, 1, 3])
def test_a_drawn_grid_gives_its_squares(side, shift):
    y, x = np.indices((4 * side, 5 * side)) - shift
    lines = (((y % side == 0) & (y > 0)) | ((x % side == 0) & (x > 0))).astype(np.float32)
    assert cs.segment(lines, "bright-membranes", side).count == 20
    assert cs.segment(1 - lines, "dark-membranes", side).count == 20


def test_a_mask_does_not_mislead_auto():
    image = epithelium((80, 80), 16)[0]
    assert cs.segment(image, diameter=20, mask=np.tri(80) > 0).recipe.preset == "bright-membranes"
