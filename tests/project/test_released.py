"""What release 0.1.0 stored opens whole."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from agreement import object_f1

import napari_curvseg as cs

FOLDER = Path(__file__).parents[1] / "released/format-1"
NAMES = ["wing", "dapi", "movie"]


def image(name):
    return cs.read_image(FOLDER / f"images/{name}.ome.tif")


def labels(name):
    return cs.read_labels(FOLDER / f"{name}.ome.tif").data


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("source", [".toml", "_automatic.ome.tif"])
def test_a_recipe_gives_the_cells_that_it_gave(name, source):
    result = cs.segment(image(name), recipe=cs.read_recipe(FOLDER / (name + source)))
    assert object_f1(labels(f"{name}_automatic"), result.labels) >= 0.99


@pytest.mark.parametrize("name", NAMES)
def test_corrections_reopen_with_exactly_the_labels_beside_them(name, tmp_path):
    saved, stored = cs.read_corrections(FOLDER / f"{name}.corrections.npz"), labels(f"{name}_labels")
    np.testing.assert_array_equal(saved.reopen(image(name)).labels, stored)
    # Another diameter stands for an engine that has changed since.
    corrections = saved.restore(
        cs.segment(image(name), recipe=saved.recipe, diameter=1.5 * saved.recipe.diameter)
    )
    again = cs.Project.open(cs.Project.of(corrections).save(tmp_path / "a.curvseg"))
    np.testing.assert_array_equal(again.labels, stored)
    assert len(again.corrections.edits) == len(saved.edits) and again.corrections.undo().ids


def test_labels_beside_corrections_that_they_do_not_show_are_ignored(tmp_path):
    shutil.copy(FOLDER / "wing.corrections.npz", tmp_path)
    shutil.copy(FOLDER / "wing_automatic.ome.tif", tmp_path / "wing_labels.ome.tif")
    reopened = cs.read_corrections(tmp_path / "wing.corrections.npz").reopen(image("wing"))
    assert object_f1(labels("wing_labels"), reopened.labels) >= 0.99


def test_a_batch_goes_on(tmp_path):
    batch = shutil.copytree(FOLDER / "batch", tmp_path / "batch")
    summary = cs.run_batch(FOLDER / "images/wing.ome.tif", batch, cs.read_recipe(FOLDER / "wing.toml"))
    before, after = (pd.read_csv(path / "cells.csv").area_um2 for path in (FOLDER / "batch", batch))
    assert not summary.failed and np.allclose(before, after)
