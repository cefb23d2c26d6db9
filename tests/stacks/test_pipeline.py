"""The pipeline runs only the stages that are stale."""

import numpy as np
import pytest

import napari_curvseg as cs
from napari_curvseg.engine import stages
from napari_curvseg.samples.tissue import epithelium
from napari_curvseg.stacks import pipeline
from napari_curvseg.stacks.pipeline import Pipeline

IMAGE = epithelium((64, 80), 18)[0]
RECIPE = cs.Recipe(preset="bright-membranes", diameter=18)
STAGES = ["detect_edges", "build_affinity", "cut"]


@pytest.fixture
def ran(monkeypatch):
    names = []
    for name in STAGES:
        stage = getattr(stages, name)
        monkeypatch.setattr(stages, name, lambda *a, stage=stage: names.append(stage.__name__) or stage(*a))
    return names


@pytest.mark.parametrize(
    ("change", "fresh"),
    [({}, 3), ({"level": 0.7}, 3), ({"threshold": 1}, 2), ({"radius": 2}, 1), ({"gap": 0}, 0)],
)
def test_a_change_reruns_its_stage_and_the_later_ones(ran, change, fresh):
    expected = cs.segment(IMAGE, recipe=RECIPE, **change).labels
    pipeline = Pipeline(cs.Image(IMAGE, "YX"))
    pipeline.result(RECIPE).labels[:] = 0
    ran.clear()
    np.testing.assert_array_equal(pipeline.result(RECIPE.replace(**change)).labels, expected)
    assert ran == STAGES[fresh:]


def test_new_seeds_keep_the_edges(ran):
    seeds = np.zeros(IMAGE.shape, int)
    seeds[3, 3] = seeds[60, 70] = 1
    pipeline = Pipeline(cs.Image(IMAGE, "YX"))
    plain = pipeline.result(RECIPE)
    ran.clear()
    seeded = pipeline.with_seeds(seeds).result(RECIPE)
    assert ran == STAGES[1:] and seeded.steering.seeds is seeds
    assert seeded.labels[3, 3] == seeded.labels[60, 70] and plain.labels[3, 3] != plain.labels[60, 70]


def test_an_image_is_surveyed_once_for_all_runs_of_a_recipe(monkeypatch):
    surveys, survey = [], pipeline.resolve
    monkeypatch.setattr(pipeline, "resolve", lambda *arguments: surveys.append(1) or survey(*arguments))
    kept = pipeline.Pipeline(cs.Image(epithelium((128, 128))[0], "YX"))
    for level in (0.5, 0.4):
        kept.result(cs.Recipe(level=level))
    assert len(surveys) == 1
