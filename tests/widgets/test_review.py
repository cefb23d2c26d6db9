import numpy as np
import pandas as pd
import pytest
import tifffile
from qtpy.QtTest import QTest
from widgets.user import LEFT

import napari_curvseg as cs
from napari_curvseg.samples.tissue import epithelium

RECIPE = cs.Recipe(preset="bright-membranes", diameter=20)


@pytest.fixture
def images(tmp_path):
    (tmp_path / "in").mkdir()
    for seed, name in enumerate("ab"):
        tifffile.imwrite(tmp_path / "in" / f"{name}.tif", epithelium((80, 80), 20, seed=seed, broken=0)[0])
    return tmp_path / "in"


def counts(out):
    return pd.read_csv(out / "cells.csv")["file"].value_counts().to_dict()


def test_a_batch_is_reviewed_with_one_key_and_the_tables_follow(user, images, tmp_path):
    tifffile.imwrite(images / "c.tif", np.full((80, 80), np.nan, np.float32))
    (images / "d.tif").touch()
    cs.run_batch(images, out := tmp_path / "out", RECIPE)
    user.set("Batch", output=out)
    user.press("Batch", "review")
    review = user.widget("Review")
    assert [(row.name, row.status) for row in review.rows[:2]] == [("c.tif", "flagged"), ("d.tif", "failed")]
    assert not review.list.item(0).icon().pixmap(64).isNull()

    def click(number):
        QTest.mouseClick(
            review.list.viewport(), LEFT, pos=review.list.visualItemRect(review.list.item(number)).center()
        )
        user.wait()

    click(1)
    assert "d.tif is empty" in user.status
    user.key("R")
    assert user.session.project.file.name == "c.tif"
    user.key("Shift+R")
    first, second = (row.name for row in review.rows[2:])
    assert user.session.project.file.name == first and len(user.names) == 2
    user.session.edit(lambda corrections: corrections.delete((40, 40)), "Deleted.")
    user.run("Segment", diameter=22)
    corrected = user.session.project.corrections.n_cells
    user.widget("Review")
    user.key("R")
    assert user.session.project.file.name == second
    user.key("Shift+R")
    assert "All the images are reviewed" in user.status
    user.until(lambda: not review.updater.busy)
    assert counts(out) == {first: corrected}
    assert review.list.item(2).text().endswith("reviewed, 1 correction")
    summary = pd.read_csv(out / "summary.csv").set_index("file")
    assert summary["diameter"][first] == 22
    assert summary["status"].to_dict() == {
        first: "done",
        second: "excluded",
        "c.tif": "excluded",
        "d.tif": "failed",
    }

    user.session.edit(lambda corrections: corrections.delete((40, 40)), "Deleted.")
    click(2)  # leaving an image saves it
    assert cs.Project.open(review.rows[3].project).labels[40, 40] == user.session.project.labels[40, 40] == 0
    user.until(lambda: not review.updater.busy)


def test_the_batch_reads_files_as_segment_shows_them(user, tmp_path):
    (tmp_path / "in").mkdir()
    tifffile.imwrite(tmp_path / "in" / "a.tif", np.stack([epithelium((48, 48), 20)[0]] * 2))
    user.viewer.open(tmp_path / "in" / "a.tif", plugin="napari")
    user.set("Segment", axes="TYX", preset="bright-membranes", diameter=20)
    user.session.set_inputs(spacing=(0.5, 0.5))
    user.run("Batch", folder=tmp_path / "in", output=tmp_path / "out")
    labels = cs.read_labels(tmp_path / "out" / "labels" / "a_labels.ome.tif")
    assert (labels.axes, labels.spacing) == ("TYX", (0.5, 0.5))
