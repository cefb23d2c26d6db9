import numpy as np
import pytest
import tifffile
from agreement import object_f1
from scipy import ndimage as ndi
from typer.testing import CliRunner

import napari_curvseg as cs
from napari_curvseg import tuning
from napari_curvseg.cli import app
from napari_curvseg.engine.network.weights import LATEST, load_weights
from napari_curvseg.samples.tissue import epithelium, nuclei
from napari_curvseg.tuning import scores, teaching
from napari_curvseg.tuning.corrected import most_to_teach, tune_corrected

(IMAGE, TRUTH), (OTHER, OTHER_TRUTH) = (epithelium((220, 220), 24, seed=seed) for seed in (0, 1))
POOR = cs.Recipe(preset="bright-membranes", diameter=24, level=0.87, edge_method="contours")


@pytest.fixture
def briefly(monkeypatch):
    monkeypatch.setattr(teaching, "STEPS", 25)
    monkeypatch.setattr(teaching, "PICTURES", 2)


def other_f1(recipe):
    return object_f1(cs.segment(OTHER, recipe=recipe).labels, OTHER_TRUTH)


def unforeseen(seed, shape=(200, 200)):
    """Objects that only their stripes give away, beside bright discs that are no objects."""
    discs = nuclei(epithelium(shape, 34, seed=seed)[1], 24, seed=seed)[1]
    truth = discs * (discs % 3 > 0)
    stripes = np.sin(1.6 * np.indices(shape).sum(0)) * (truth > 0)
    noise = np.random.default_rng(seed).normal(0, 0.15, shape)
    return ndi.gaussian_filter(stripes + (discs > truth), 0.5) + noise, truth


def test_a_kind_that_the_network_gets_wrong_is_learned_and_travels(tmp_path, monkeypatch):
    monkeypatch.setattr(teaching, "STEPS", 160)
    (image, truth), (new, new_truth) = unforeseen(0, (280, 280)), unforeseen(1)
    assert object_f1(cs.segment(new, "nuclei", 24).labels, new_truth) < 0.5
    tuned = cs.tune(image, truth, "nuclei", background=truth == 0)
    assert tuned.before < 0.5 < 0.85 < tuned.after
    assert tuned.recipe.diameter == pytest.approx(24, rel=0.1)
    labels = cs.segment(new, recipe=tuned.recipe).labels
    assert object_f1(labels, new_truth) > 0.9

    cs.write_recipe(tmp_path / "taught.toml", tuned.recipe)
    cs.Project(new, recipe=cs.read_recipe(tmp_path / "taught.toml")).save(tmp_path / "new.curvseg")
    reopened = cs.Project.open(tmp_path / "new.curvseg").result.recipe
    assert np.array_equal(cs.segment(new, recipe=reopened).labels, labels)
    assert object_f1(np.asarray(cs.segment(new, recipe=reopened, tile=100).labels), labels) > 0.95


def test_the_same_examples_teach_the_same_from_several_images(briefly):
    images, labels = map(list, zip(unforeseen(0, (100, 130)), unforeseen(1, (120, 100)), strict=True))
    first, second = (cs.tune(images, labels, "nuclei", background=[a == 0 for a in labels]) for _ in range(2))
    assert first == second and first.recipe.taught


def test_a_volume_teaches_too(briefly):
    volume, truth = nuclei(epithelium((20, 64, 64), 24, spacing=(2, 1, 1))[1], 15)
    options = {"axes": "ZYX", "spacing": (2, 1, 1), "variants": False}
    tuned = cs.tune(-volume, truth, "nuclei", background=truth == 0, **options)
    assert tuned.recipe.taught and tuned.after > tuned.before


def test_each_network_is_judged_by_the_objects_that_it_has_not_learned_from(monkeypatch):
    courses, judged, names = [], [], iter("MLRMLR")  # the mean, and those blind to the left and the right

    def teach(given, anchors, recipe):
        courses.extend(given)
        return [load_weights(LATEST)] * 2

    def counts(examples, recipe):
        judged.extend((example, recipe.taught) for example in examples)
        return scores.Counts(*np.ones((4, 1)))

    monkeypatch.setattr(teaching, "teach", teach)
    monkeypatch.setattr(teaching, "blended", lambda *_: next(names))
    monkeypatch.setattr(tuning, "fit_cues", lambda _, recipe: recipe)
    monkeypatch.setattr(tuning, "counts", counts)
    cs.tune(IMAGE, TRUTH, "bright-membranes", 24)
    assert {taught for _, taught in judged} == {"", "L", "R"}
    for name, (learned,) in zip("LR", courses, strict=True):
        assert learned.count == pytest.approx(0.75 * TRUTH.max(), abs=1)
        for example in (example for example, taught in judged if taught == name):
            assert np.array_equal(example.marks > 0, learned.marks == 0)
    assert not courses[0][0].marks[:, :30].any() and not courses[1][0].marks[:, -30:].any()


@pytest.mark.parametrize("seen", [True, False])
def test_open_background_is_kept_in_mind_unless_the_network_misses_the_cells(monkeypatch, seen):
    given, (image, truth) = [], nuclei(epithelium((120, 120), 30)[1], 20, noise=0)
    image, truth = np.pad(image * seen, (0, 200)), np.pad(truth, (0, 200))
    image += np.random.default_rng(0).normal(0, 0.03, image.shape)
    monkeypatch.setattr(
        teaching, "teach", lambda _, kept, r: given.extend(kept) or [load_weights(LATEST)] * 2
    )
    cs.tune(image, truth, "nuclei")
    background = sum(np.count_nonzero(anchor.marks == scores.BACKGROUND) for anchor in given)
    assert background > 0.7 * image.size if seen else not given


def test_without_the_extra_the_level_is_fitted_and_the_extra_is_named(monkeypatch):
    monkeypatch.setattr(tuning, "can_teach", lambda: False)
    poor = POOR.replace(edge_method="network")
    with pytest.warns(UserWarning, match="extra 'teach'"):
        tuned = cs.tune(IMAGE, TRUTH, recipe=poor)
    assert not tuned.recipe.taught and other_f1(tuned.recipe) > other_f1(poor) + 0.2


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


def test_a_network_that_has_got_worse_is_refused(monkeypatch):
    spoilt = {name: 0.4 * array for name, array in load_weights(LATEST).items()}  # also at half the way
    monkeypatch.setattr(teaching, "teach", lambda *_: [spoilt] * 2)
    start = cs.Recipe(preset="bright-membranes", diameter=24)
    tuned = cs.tune(IMAGE, TRUTH, recipe=start)
    assert tuned.recipe == start and tuned.before == tuned.after


def test_a_recipe_that_is_right_stays_as_it_is():
    result = cs.segment(IMAGE, "bright-membranes", 24, edge_method="contours")
    tuned = cs.tune(IMAGE, result.labels, recipe=result.recipe)
    assert (tuned.recipe, tuned.before, tuned.after) == (result.recipe, 1, 1)


def test_one_frame_of_a_movie_is_enough_and_the_labels_give_the_diameter():
    labels = np.stack([np.zeros_like(TRUTH), TRUTH])
    tuned = cs.tune(np.stack([OTHER, IMAGE]), labels, axes="TYX", level=0.87, edge_method="contours")
    assert tuned.after > 0.9
    assert (tuned.recipe.preset, tuned.recipe.diameter) == ("bright-membranes", pytest.approx(24, rel=0.05))


@pytest.mark.parametrize(
    ("labels", "message"),
    [(0 * TRUTH, "No object"), (TRUTH / 2, "whole number"), (TRUTH[1:], "shape"), ([TRUTH] * 2, "as many")],
)
def test_unusable_labels_are_explained(labels, message):
    with pytest.raises(cs.CurvsegError, match=message):
        cs.tune(IMAGE, labels, recipe=POOR)


def test_confirming_an_area_keeps_its_whole_cells_and_marks_its_background():
    image, truth = nuclei(TRUTH, 13)
    corrections = cs.Corrections(cs.segment(image, "nuclei", 13))
    labels, inside = corrections.labels.copy(), np.zeros(truth.shape, bool)
    inside[40:121, 50:161] = True
    corrections.confirm((120, 50), (40, 160))
    assert np.array_equal(corrections.labels, labels)
    assert np.array_equal(corrections.corrected(), labels * ~np.isin(labels, labels[~inside]))
    assert np.array_equal(corrections.erased(), inside & (labels == 0))
    corrections.undo()
    assert not corrections.erased().any()
    with pytest.raises(cs.CurvsegError, match="nothing to learn"):
        tune_corrected([corrections])


def test_the_place_to_teach_is_where_the_image_is_hardest_until_that_is_confirmed():
    hard = np.zeros(IMAGE.shape, bool)
    hard[130:200, 20:90] = True
    image = epithelium(IMAGE.shape, 24, broken=0)[0]
    image += hard * np.random.default_rng(0).normal(0, 0.6, IMAGE.shape)
    corrections = cs.Corrections(cs.segment(image, "bright-membranes", 24, foreground_threshold=0))
    assert hard[most_to_teach(corrections)]
    corrections.confirm((70, 0), (219, 150))
    assert not hard[most_to_teach(corrections)]


def test_the_command_learns_from_labels_or_from_projects(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("image.tif", IMAGE)
    tifffile.imwrite("labels.tif", TRUTH)
    cs.write_recipe("poor.toml", POOR)
    command = ["tune", "image.tif", "labels.tif", "--recipe", "poor.toml", "-o", "fitted.toml"]
    assert "object F1" in CliRunner().invoke(app, command).output
    assert cs.read_recipe("fitted.toml") == cs.tune(IMAGE, TRUTH, recipe=POOR).recipe
    assert CliRunner().invoke(app, command).exit_code == 1

    project = cs.Project("image.tif", recipe=POOR)
    for label in np.unique(TRUTH[60:160, 60:160]):
        project.corrections.paint(label == TRUTH, 1000 + label)
    project.save("image.curvseg")
    assert CliRunner().invoke(app, ["tune", ".", "-o", "from-project.toml"]).exit_code == 0
    assert other_f1(cs.read_recipe("from-project.toml")) > other_f1(POOR) + 0.2
