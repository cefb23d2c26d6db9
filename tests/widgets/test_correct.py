import numpy as np
import pandas as pd
import pytest
import tifffile
from napari.layers import Labels
from napari.utils.shortcuts import default_shortcuts
from qtpy.QtWidgets import QFileDialog
from widgets.user import centre, neighbours

import napari_curvseg as cs
from napari_curvseg.io.labels import read_labels
from napari_curvseg.stacks import pipeline
from napari_curvseg.tuning.corrected import most_to_teach
from napari_curvseg.widgets import run, slider
from napari_curvseg.widgets.display import KEYS

same = np.testing.assert_array_equal
CELLS = "tissue cells"


def answer(monkeypatch, path):
    for dialog in ("getOpenFileName", "getSaveFileName"):
        monkeypatch.setattr(QFileDialog, dialog, lambda *_, **__: (str(path), ""))


def test_the_whole_job_with_mouse_and_keys(user, tissue, tmp_path, monkeypatch):
    path, size = tmp_path / "tissue.ome.tif", {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "axes": "YX"}
    tifffile.imwrite(path, tissue[0], metadata=size)

    def slide(key, times):
        from qtpy.QtCore import Qt
        from qtpy.QtTest import QTest
        from qtpy.QtWidgets import QSlider

        for _ in range(times):
            QTest.keyClick(user.control("Correct", "level").native.findChild(QSlider), getattr(Qt.Key, key))
        user.wait()

    def click(*pixels):
        user.click(*(np.multiply(pixel, 0.5) for pixel in pixels))

    answer(monkeypatch, path)
    user.press("Segment", "open")
    user.press("Segment", "run")
    user.press("Segment", "correct")
    slide("Key_Left", 5)
    assert user.session.recipe.level == pytest.approx(0.45)
    first = user[CELLS]
    (p, q), r = neighbours(first, 30), centre(first, first[100, 40])

    user.key("J")
    click(p, q)
    merged = user[CELLS]
    assert merged[p] == merged[q]
    others = ~np.isin(first, [first[p], first[q]])
    same(merged[others], first[others])
    user.key("K")
    click(r)
    assert len(np.unique(user[CELLS][first == first[r]])) == 2
    user.key("Ctrl+Z")
    same(user[CELLS], merged)
    slide("Key_Left", 40)
    final = user[CELLS]
    assert final.max() > first.max()
    same(final == final[p], merged == merged[p])

    answer(monkeypatch, tmp_path / "out_labels.ome.tif")
    user.press("Correct", "save_and_load")
    user.press("Correct", "save_results")
    saved = read_labels(tmp_path / "out_labels.ome.tif")
    same(saved.data, final)
    assert saved.spacing == (0.5, 0.5)
    table = pd.read_csv(tmp_path / "out_cells.csv").set_index("label")
    np.testing.assert_allclose(table["area_um2"], user.features(CELLS)["area_um2"])
    assert table["area_um2"][final[p]] == (final == final[p]).sum() / 4

    user.viewer.layers.clear()
    user.set("Segment", level=0.9, preset="dark-membranes")
    answer(monkeypatch, tmp_path / "out.curvseg")
    user.press("Correct", "open_project")
    same(user[CELLS], final)
    assert "with 1 correction" in user.status


def test_each_tool_and_the_features_after_it(segmented):
    user, first = segmented, segmented[CELLS]
    (p, q), r = neighbours(first, 64), centre(first, first[20, 30])
    centre_before = user.viewer.scene.camera.center
    user.press("Correct", "merge")
    user.drag(p, np.mean([p, q], 0), q)
    assert user[CELLS][p] == user[CELLS][q] and user.viewer.scene.camera.center == centre_before
    user.press("Correct", "split")
    user.click(p)
    assert user[CELLS][p] != user[CELLS][q]
    user.press("Correct", "delete")
    user.click(r)
    assert user[CELLS][r] == 0
    user.click(r)
    assert user.session.alarmed and "no cell" in user.status
    ids, areas = np.unique(user[CELLS], return_counts=True)
    assert user.features(CELLS)["area_px2"].to_dict() == dict(zip(ids[1:], areas[1:], strict=True))
    user.press("Correct", "release")
    user.click(r)
    assert user[CELLS][r] > 0
    user.press("Correct", "undo")
    assert user[CELLS][r] == 0
    user.key("Ctrl+Shift+Z")
    assert user[CELLS][r] > 0
    user.press("Correct", "delete")
    before = user[CELLS]
    user.drag(p, q)
    same(user[CELLS], before)
    user.viewer.window.remove_dock_widget(user.widget("Correct"))
    user.click(p)
    same(user[CELLS], before)
    assert user.names == ["tissue", CELLS]
    assert user.control("Correct", "undo").enabled


@pytest.mark.parametrize("quick", [slider.QUICK, 0], ids=["small", "large"])
def test_paint_outlives_the_slider_a_rerun_and_its_layer(segmented, monkeypatch, quick):
    monkeypatch.setattr(slider, "QUICK", quick)
    user, layer = segmented, segmented.viewer.layers[CELLS]
    layer.mode, layer.selected_label, layer.brush_size = "paint", 900, 6
    user.drag((40, 40), (40, 60))
    assert "1 correction" in user.status
    layer.data[100:104, 100:104] = 901
    painted = user[CELLS] * np.isin(user[CELLS], [900, 901])
    for change in (lambda: user.set("Segment", level=0.05), lambda: user.run(diameter=30)):
        before = user[CELLS]
        change()
        assert not np.array_equal(user[CELLS], before)
        same(user[CELLS] * np.isin(user[CELLS], [900, 901]), painted)
    user.viewer.layers.remove(layer)
    user.run()
    same(user[CELLS] * np.isin(user[CELLS], [900, 901]), painted)


def test_corrections_that_other_axes_cannot_take_are_set_aside(user, tissue):
    user.viewer.add_image(np.stack([tissue[0], tissue[0][::-1]]), name="a")
    user.run(axes="TYX", preset="bright-membranes", diameter=24, track=False)
    first = user["a cells"]
    user.viewer.dims.set_current_step(0, 1)
    user.press("Correct", "delete")
    user.click((60, 60))
    corrected = user["a cells"]
    same(corrected, first * (first != first[1, 60, 60]))
    user.run(axes="CYX")
    same(user["a cells (your edits)"], corrected)
    assert user["a cells"].ndim == 2


@pytest.mark.parametrize("gone", [False, True])
def test_undo_acts_on_the_selected_cells_and_on_no_other_images(segmented, tissue, gone):
    user, layers, first = segmented, segmented.viewer.layers, segmented[CELLS]
    user.session.edit(lambda corrections: corrections.delete((60, 60)), "")
    other = user.viewer.add_image(tissue[0][::-1].copy(), name="other")
    user.run()
    user.session.edit(lambda corrections: corrections.delete((60, 60)), "")
    if gone:
        layers.remove("tissue")
    layers.selection.active = layers[CELLS]
    user.set("Segment", image=other)
    user.key("Ctrl+Z")
    same(user[CELLS], first)
    assert user["other cells"][60, 60] == 0


def test_a_click_in_the_3d_view_takes_the_nearest_cell(user):
    from napari_curvseg.samples.tissue import epithelium

    user.viewer.add_image(epithelium((24, 48, 48), 20)[0], name="a", axis_labels=tuple("ZYX"))
    user.run(preset="bright-membranes", diameter=20)
    first = user["a cells"]
    user.viewer.dims.ndisplay = 3
    user.press("Correct", "delete")
    user.click((24, 24))
    (gone,) = np.setdiff1d(first, user["a cells"])
    assert gone in first[[0, -1], 23:26, 23:26]


def test_the_tour_offers_no_border_twice_also_across_the_slider(segmented):
    user, places = segmented, set()
    for level in (0.5, 0.5, 0.5, 0.49, 0.49, 0.5):
        user.set("Correct", level=level)
        user.press("Correct", "next_doubtful_border")
        places.add(user["CurvSeg pointer"].tobytes())
    assert len(places) == 6


def test_cells_are_coloured_by_a_measurement_also_after_the_slider(segmented):
    user, layer = segmented, segmented.viewer.layers[CELLS]
    user.features(CELLS)
    usual = layer.get_color(3)
    user.set("Correct", colour_by="area_px2")
    for level in (0.3, 0.5):
        user.set("Correct", level=level)
        by_size = user.features(CELLS)["area_px2"].sort_values().index
        greens = [layer.get_color(label)[1] for label in by_size]
        assert greens == sorted(greens) and greens[0] < greens[-1]
    user.set("Correct", colour_by=None)
    same(layer.get_color(3), usual)


def test_tuning_offers_a_recipe_that_fits_the_corrections_better(segmented, tissue, monkeypatch):
    monkeypatch.setattr("napari_curvseg.tuning.teaching.STEPS", 10)
    user, truth = segmented, tissue[1]
    user.run("Cut", threshold=-3)
    assert not user.control("Correct", "tune_from_my_corrections").enabled
    layer, before = user.viewer.layers[CELLS], user[CELLS].max()
    for label in np.unique(truth[40:90, 40:120]):
        layer.data_setitem(np.nonzero(truth == label), 1000 + label)
    user.wait()
    user.press("Correct", "tune_from_my_corrections")
    assert "raises the score" in user.status
    user.press("Correct", "use_the_tuned_recipe")
    tuned = cs.segment(tissue[0], recipe=user.session.recipe).labels.max()
    assert abs(tuned - truth.max()) < abs(before - truth.max())
    assert user[CELLS][64, 80] == 1000 + truth[64, 80]
    user.press("Correct", "undo_the_tuning")
    assert user.session.recipe.threshold == -3 and not user.session.recipe.taught


def test_the_place_to_teach_comes_on_view_and_can_be_confirmed(segmented):
    user, camera = segmented, segmented.viewer.scene.camera
    camera.zoom = min(user.viewer.canvas.size) / 4
    user.press("Correct", "where_to_teach")
    assert tuple(user.session.point_on_view) == pytest.approx(
        most_to_teach(user.session.project.corrections), abs=3
    )
    camera.center, camera.zoom = (64, 80), min(user.viewer.canvas.size) / 70
    user.press("Correct", "this_area_is_right")
    kept = user.session.project.corrections.corrected()
    assert kept[64, 80] == user[CELLS][64, 80] and not kept[0, 0]


@pytest.mark.parametrize("degrees", [45, 90])
def test_only_cells_on_view_are_confirmed_on_a_turned_layer(user, tissue, degrees):
    layer, camera = user.viewer.add_image(tissue[0], name="tissue", rotate=degrees), user.viewer.scene.camera
    user.run(preset="bright-membranes", diameter=24)
    camera.center, camera.zoom = layer.data_to_world((64, 80)), min(user.viewer.canvas.size) / 100
    user.press("Correct", "this_area_is_right")
    kept = user.session.project.corrections.corrected()
    assert kept[64, 80] and len(np.unique(kept)) > 3
    camera.zoom *= 0.98  # a pixel of rounding
    assert all(user.sees(layer.data_to_world(pixel)) for pixel in np.argwhere(kept)[::5])


def test_no_key_is_one_of_naparis(user):
    taken = {str(key).replace("+", "-") for keys in default_shortcuts.values() for key in keys}
    assert {"M", "Shift-V"} <= taken and not taken & {*KEYS.values()}
    on_labels = {
        str(key).replace("+", "-") for key in [*Labels.class_keymap, *type(user.viewer).class_keymap]
    }
    assert {"M", "F"} <= on_labels and not on_labels & user.widget("Correct")._keys.keys()


def test_a_long_movie_that_keeps_no_stages_is_corrected_frame_by_frame(user, tissue, monkeypatch):
    monkeypatch.setattr(run, "MOST_KEPT", 0)
    monkeypatch.setattr(pipeline, "MOST_KEPT", 0)
    user.viewer.add_image(np.stack([tissue[0], tissue[0][::-1]]), name="a", axis_labels=tuple("TYX"))
    user.run(preset="bright-membranes", diameter=24, track=False)
    assert not user.session.job.result.keeps_stages
    first = user["a cells"]
    user.viewer.dims.set_current_step(0, 1)
    user.press("Correct", "delete")
    user.click((60, 60))
    user.set("Correct", level=0.1)
    same(user["a cells"] == 0, first == first[1, 60, 60])
