import numpy as np
import pytest
import tifffile
from agreement import object_f1
from typer.testing import CliRunner

import napari_curvseg as cs
from napari_curvseg.cli import app
from napari_curvseg.samples.tissue import epithelium

(IMAGE, TRUTH), (OTHER, OTHER_TRUTH) = (epithelium((220, 220), 24, seed=seed) for seed in (0, 1))
POOR = cs.Recipe(preset="bright-membranes", diameter=24, level=0.87)


def other_f1(recipe):
    return object_f1(cs.segment(OTHER, recipe=recipe).labels, OTHER_TRUTH)


@pytest.mark.parametrize("every", [1, 9])
def test_all_or_a_few_cells_mend_a_poor_recipe_for_other_images_too(every):
    tuned = cs.tune(IMAGE, TRUTH.astype(np.int64) * 10**10 * (TRUTH % every == 0), recipe=POOR)
    assert tuned.after > tuned.before + 0.2
    assert other_f1(tuned.recipe) > other_f1(POOR) + 0.2


def test_a_cue_that_the_image_needs_gains_weight():
    image, truth = epithelium((220, 220), 24, broken=0, noise=0.3)
    start = POOR.replace(level=0.5, line_weight=0.1, agreement_weight=0, gap=0)
    tuned = cs.tune(image, truth, recipe=start)
    assert tuned.recipe.line_weight > 0.1
    assert tuned.after > tuned.before


def test_a_recipe_that_is_right_stays_as_it_is():
    result = cs.segment(IMAGE, "bright-membranes", 24)
    tuned = cs.tune(IMAGE, result.labels, recipe=result.recipe)
    assert (tuned.recipe, tuned.before, tuned.after) == (result.recipe, 1, 1)


def test_one_frame_of_a_movie_is_enough_and_an_open_diameter_stays_open():
    labels = np.stack([np.zeros_like(TRUTH), TRUTH])
    tuned = cs.tune(np.stack([OTHER, IMAGE]), labels, axes="TYX", level=0.87)
    assert tuned.after > 0.9
    assert (tuned.recipe.preset, tuned.recipe.diameter) == ("bright-membranes", None)


@pytest.mark.parametrize(
    ("labels", "message"), [(0 * TRUTH, "No object"), (TRUTH / 2, "whole number"), (TRUTH[1:], "shape")]
)
def test_unusable_labels_are_explained(labels, message):
    with pytest.raises(cs.CurvsegError, match=message):
        cs.tune(IMAGE, labels, recipe=POOR)


def test_the_command_writes_the_fitted_recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("image.tif", IMAGE)
    tifffile.imwrite("labels.tif", TRUTH)
    cs.write_recipe("poor.toml", POOR)
    command = ["tune", "image.tif", "labels.tif", "--recipe", "poor.toml", "-o", "fitted.toml"]
    assert "object F1" in CliRunner().invoke(app, command).output
    assert cs.read_recipe("fitted.toml") == cs.tune(IMAGE, TRUTH, recipe=POOR).recipe
    assert CliRunner().invoke(app, command).exit_code == 1
