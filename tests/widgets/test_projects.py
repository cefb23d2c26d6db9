"""Projects in the viewer: saving, dropping, and work that was not saved."""

import gc
import weakref

import numpy as np
import pytest
import tifffile
from qtpy.QtWidgets import QMessageBox
from widgets.test_correct import answer

import napari_curvseg as cs
from napari_curvseg.engine import stages
from napari_curvseg.project import read_header
from napari_curvseg.samples.sheets import dome, draped
from napari_curvseg.widgets import autosave
from napari_curvseg.widgets.loading import close_project

same = np.testing.assert_array_equal
CELLS = "tissue cells"


@pytest.fixture(autouse=True)
def quick_backups_and_yes(monkeypatch):
    monkeypatch.setattr(autosave, "PAUSE", 0)
    monkeypatch.setattr(QMessageBox, "exec", lambda _: QMessageBox.StandardButton.Yes)


def delete(user, point):
    user.session.edit(lambda corrections: corrections.delete(point), "")
    user.until(lambda: not user.session.autosave.pending)


def test_a_dropped_project_brings_back_its_layers_and_settings(user, tissue, tmp_path, monkeypatch):
    movie = np.stack([[tissue[0][::-1], tissue[0]]] * 2)
    metadata = {"axes": "TCYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "Channel": {"Name": ["a", "b"]}}
    tifffile.imwrite(tmp_path / "wing.ome.tif", movie, metadata=metadata)
    options = {"channel": 1, "level": 0.6, "mask": tissue[1] > 3}
    project = cs.Project(tmp_path / "wing.ome.tif", "bright-membranes", 24, **options)
    project.corrections.delete((1, 60, 60))
    path = project.save(tmp_path / "wing.curvseg")
    (tmp_path / "wing.ome.tif").rename(tmp_path / "moved.ome.tif")
    answer(monkeypatch, tmp_path / "moved.ome.tif")
    with monkeypatch.context() as patch:
        patch.setattr(stages, "detect_edges", None)
        user.viewer.open(path, plugin=None)
        user.wait()
        assert user.names == ["a of moved", "b of moved", "b of moved mask", "b of moved cells"]
        same(user["b of moved cells"], project.labels)
        assert user.session.recipe == project.recipe and "with 1 correction" in user.status
        user.set("Segment", level=0.3)
        same(user["b of moved cells"], project.corrections.adjust(level=0.3))
    user.run(diameter=20)
    project.run(diameter=20)
    same(user["b of moved cells"], project.labels)
    user.press("Segment", "save_and_load")
    user.press("Segment", "save_project")
    assert read_header(path).image.file == "moved.ome.tif"
    same(cs.Project.open(path).labels, project.labels)


def test_unsaved_work_is_marked_and_backed_up_until_it_is_saved(segmented, backups, tmp_path, monkeypatch):
    user, heading = segmented, segmented.control("Correct", "save_and_load")
    assert "not saved" not in heading.text
    delete(user, (60, 60))
    assert "not saved" in heading.text and not autosave.Autosave(dict).leftovers
    same(cs.Project.open(*backups.glob("*/*.curvseg")).labels, user[CELLS])
    answer(monkeypatch, tmp_path / "mine")
    user.press("Correct", "save_and_load")
    user.press("Correct", "save_project")
    user.until(lambda: not user.session.autosave.pending)
    assert "not saved" not in heading.text and not any(backups.iterdir())
    same(cs.Project.open(tmp_path / "mine.curvseg").labels, user[CELLS])


def test_work_that_left_the_viewer_unsaved_is_offered_again(segmented, backups):
    user = segmented
    assert not user.offers("Segment", "restore")
    user.session.edit(lambda corrections: corrections.delete((60, 60)), "")
    labels = user[CELLS]
    user.viewer.layers.clear()
    assert [leftover.name for leftover in autosave.Autosave(dict).leftovers] == [
        "tissue"
    ]  # the next napari's
    user.press("Segment", "restore")
    same(user[CELLS], labels)
    assert (
        user.session.unsaved and user.session.project.path is None and not user.offers("Segment", "restore")
    )
    user.press("Correct", "undo")
    assert user[CELLS][60, 60]
    close_project(user.session)
    user.press("Segment", "discard")
    assert not user.names and not any(backups.iterdir())


def test_a_backup_that_fails_says_so(segmented, backups, monkeypatch):
    (backups / "file").touch()
    monkeypatch.setattr(autosave, "FOLDER", backups / "file")
    delete(segmented, (60, 60))
    assert segmented.session.alarmed and "could not be backed up" in segmented.status


def test_each_image_has_its_own_settings(segmented, tissue):
    user, first = segmented, segmented.session.recipe.replace(gap=0, level=0.7)
    user.session.set_recipe(first)
    user.viewer.add_image(tissue[0][::-1].copy(), name="other")
    assert user.session.recipe == cs.Recipe()
    user.press("Segment", "earlier_settings")
    assert user.session.recipe == first and not user.offers("Segment", "earlier_settings")
    user.set("Segment", diameter=50)
    user.set("Segment", image=user.viewer.layers["tissue"])
    assert user.session.recipe == first


def test_a_labels_layer_from_elsewhere_is_corrected_and_measured(segmented, tissue):
    user, theirs = segmented, tissue[1] * 10
    user.set("Segment", level=0.9)
    user.run(labels=user.viewer.add_labels(theirs.copy(), name="cellpose"))
    same(user[CELLS], theirs)
    delete(user, (60, 60))
    assert set(user.features(CELLS).index) == set(np.unique(theirs)) - {theirs[60, 60]}
    same(user["cellpose"], theirs)


def test_a_sheet_that_auto_finds_gets_flat_labels(user, tissue):
    stack = draped(tissue[0], dome(tissue[0].shape, 5, 8), 24, second=0)
    user.viewer.add_image(stack, name="a", axis_labels=tuple("ZYX"))
    user.run(preset="bright-membranes", diameter=24)
    same(user["a cells"], cs.segment(stack, "bright-membranes", 24, axes="ZYX", z="surface").labels)
    assert "thin sheet" in user.status and user.viewer.layers["a cells"].scale[0] == 24


def test_a_closed_project_leaves_the_memory(segmented):
    user, result = segmented, weakref.ref(segmented.session.project.result)
    user.widget("Correct"), user.widget("Measure"), user.features("tissue cells")
    close_project(user.session)
    user.wait()
    gc.collect()
    assert result() is None
