import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
from qtpy.QtWidgets import QMessageBox
from typer.testing import CliRunner
from widgets.test_correct import answer

import napari_curvseg as cs
from napari_curvseg.cli import app
from napari_curvseg.io.labels import read_labels
from napari_curvseg.io.records import read_recipe

same = np.testing.assert_array_equal


@pytest.fixture
def folder(tmp_path, tissue):
    """Two files whose second channel shows the membranes, and a broken one."""
    (tmp_path / "in").mkdir()
    metadata = {
        "axes": "CYX",
        "PhysicalSizeX": 0.25,
        "PhysicalSizeY": 0.25,
        "Channel": {"Name": ["DAPI", "E-cad"]},
    }
    for name, image in (("a é", tissue[0]), ("b", tissue[0][::-1])):
        tifffile.imwrite(
            tmp_path / "in" / f"{name}.ome.tif", np.stack([image[:, ::-1], image]), metadata=metadata
        )
    (tmp_path / "in" / "broken.tif").touch()
    return tmp_path / "in"


def test_the_reader_gives_a_calibrated_layer_for_each_channel(user, folder, tissue):
    _, layer = user.viewer.open(folder / "a é.ome.tif", plugin="napari-curvseg")
    assert user.names == ["DAPI of a é", "E-cad of a é"]
    same(layer.data, tissue[0])
    assert (*layer.scale, *map(str, layer.units), *layer.axis_labels) == (
        0.25,
        0.25,
        *["micrometer"] * 2,
        *"YX",
    )


def test_a_recipe_names_the_files_channel_and_loading_it_finds_the_layer(user, folder, monkeypatch):
    dapi, membranes = user.viewer.open(folder / "b.ome.tif", plugin="napari-curvseg")
    user.viewer.layers.reverse()
    user.run(image=membranes, level=0.6)
    labels = user["E-cad of b cells"]
    answer(monkeypatch, folder / "mine")
    user.press("Segment", "save_and_load")
    user.press("Segment", "save_recipe")
    recipe = read_recipe(folder / "mine.toml")
    assert (recipe.channel, recipe.level, recipe.preset) == (1, 0.6, "bright-membranes")
    user.set("Segment", image=dapi, level=0.1, diameter=50)
    answer(monkeypatch, folder / "mine.toml")
    user.press("Segment", "load_recipe")
    user.run()
    assert user.control("Segment", "image").value is membranes
    same(user["E-cad of b cells"], labels)


def test_the_batch_gives_the_viewers_labels_and_goes_past_a_bad_file(user, folder, tmp_path):
    user.press("Batch", "run")
    assert "Choose the folder" in user.status
    _, membranes = user.viewer.open(folder / "b.ome.tif", plugin="napari-curvseg")
    user.run(image=membranes, level=0.7)
    user.run("Batch", folder=folder, output=tmp_path / "out")
    same(read_labels(tmp_path / "out" / "labels" / "b_labels.ome.tif").data, user["E-cad of b cells"])
    table = pd.read_csv(tmp_path / "out" / "cells" / "b_cells.csv")
    features = user.features("E-cad of b cells")
    np.testing.assert_allclose(features.astype(float), table[features.columns].astype(float), rtol=1e-6)
    assert (tmp_path / "out" / "labels" / "a é_labels.ome.tif").exists()
    assert "broken.tif is empty" in user.widget("Batch").log.toPlainText() and user.session.alarmed


def test_file_save_keeps_the_calibration_and_the_recipe(user, tissue, tmp_path):
    movie = np.stack([tissue[0], tissue[0][::-1]])
    user.viewer.add_image(movie, name="a", scale=(30, 0.4, 0.4), units=("s", "um", "um"))
    user.run(preset="bright-membranes", diameter=24)
    user.viewer.layers["a cells"].save(str(tmp_path / "a.ome.tif"))
    same(cs.segment(movie, axes="TYX", recipe=read_recipe(tmp_path / "a.ome.tif")).labels, user["a cells"])
    (back,) = user.viewer.open(tmp_path / "a.ome.tif", plugin="napari-curvseg")
    same(back.data, user["a cells"])
    assert (tuple(back.scale), back.as_layer_data_tuple()[2]) == ((30, 0.4, 0.4), "labels")


def test_saving_replaces_nothing_unasked_and_never_the_image(user, folder, monkeypatch):
    user.viewer.open(folder / "b.ome.tif", plugin="napari-curvseg")
    user.run(preset="bright-membranes", diameter=24)
    (folder / "x_cells.csv").write_text("mine")
    user.press("Segment", "save_and_load")
    for reply, replaced in ((QMessageBox.StandardButton.No, False), (QMessageBox.StandardButton.Yes, True)):
        monkeypatch.setattr(QMessageBox, "exec", lambda _, reply=reply: reply)
        answer(monkeypatch, folder / "x_labels.ome.tif")
        user.press("Segment", "save_results")
        assert (
            ((folder / "x_cells.csv").read_bytes() != b"mine")
            == (folder / "x_labels.ome.tif").exists()
            == replaced
        )
    image = (folder / "b.ome.tif").read_bytes()
    answer(monkeypatch, folder / "b.ome.tif")
    user.press("Segment", "save_results")
    assert user.session.alarmed and (folder / "b.ome.tif").read_bytes() == image


def save_results(user, monkeypatch, path):
    answer(monkeypatch, path)
    if not user.offers("Segment", "save_results"):
        user.press("Segment", "save_and_load")
    user.press("Segment", "save_results")
    assert not user.session.alarmed, user.status


def save_corrections(user, monkeypatch, path):
    """The results, with a corrections file beside them as release 0.1 saved one."""
    save_results(user, monkeypatch, path)
    corrections, source = user.session.project.corrections, user.session.job.cells.run.source
    recipe = source.general(corrections.result.recipe)
    cs.write_corrections(path.with_name("x.corrections.npz"), corrections, recipe=recipe)


def open_corrections(user, monkeypatch, path):
    answer(monkeypatch, path)
    user.press("Segment", "open_project")


def rerun(image, labels):
    """What the command line makes of an image with the record in some labels."""
    again = labels.with_name("again.tif")
    done = CliRunner().invoke(app, ["segment", str(image), "--recipe", str(labels), "-o", str(again)])
    assert done.exit_code == 0, done.output
    return read_labels(again)


def test_saved_results_name_the_files_channel_whatever_layers_are_left(user, folder, tmp_path, monkeypatch):
    dapi, _ = user.viewer.open(folder / "b.ome.tif", plugin="napari-curvseg")
    user.viewer.layers.remove(dapi)
    user.run(preset="bright-membranes", diameter=24)
    labels = user["E-cad of b cells"]
    save_corrections(user, monkeypatch, tmp_path / "x.ome.tif")
    same(rerun(folder / "b.ome.tif", tmp_path / "x.ome.tif").data, labels)
    user.viewer.layers["E-cad of b cells"].save(str(tmp_path / "layer.ome.tif"))
    assert read_recipe(tmp_path / "layer.ome.tif").channel == 1
    user.viewer.layers.clear()
    user.viewer.open(folder / "b.ome.tif", plugin="napari-curvseg")
    open_corrections(user, monkeypatch, tmp_path / "x.corrections.npz")
    same(user["E-cad of b cells"], labels)


@pytest.mark.parametrize("metadata", [None, {"axes": "ZYX"}], ids=["unnamed", "misnamed"])
def test_chosen_axes_and_pixel_size_hold_for_a_rerun_and_on_reopening(
    user, tissue, tmp_path, monkeypatch, metadata
):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.stack([tissue[0], tissue[0][::-1]]), metadata=metadata)
    answer(monkeypatch, path)
    user.press("Segment", "open")
    user.set("Segment", axes="TYX")
    user.session.set_inputs(spacing=(0.5, 0.5))
    user.run(preset="bright-membranes", diameter_unit="um", diameter=12)
    labels = user["a cells"]
    save_corrections(user, monkeypatch, tmp_path / "x.ome.tif")
    again = rerun(path, tmp_path / "x.ome.tif")
    same(again.data, labels)
    assert (again.axes, again.spacing) == ("TYX", (0.5, 0.5))
    user.viewer.layers.clear()
    answer(monkeypatch, path)
    user.press("Segment", "open")
    open_corrections(user, monkeypatch, tmp_path / "x.corrections.npz")
    same(user["a cells"], labels)
    assert "area_um2" in user.features("a cells")


def test_corrections_reopen_at_their_resolution_with_their_mask(user, tissue, tmp_path, monkeypatch):
    scales = [np.kron(tissue[0], np.ones((2, 2), np.float32)), tissue[0]]
    user.viewer.add_image(scales, name="a", multiscale=True)
    mask = user.viewer.add_labels(np.kron(tissue[1] > 9, np.ones((2, 2), int)))
    user.run(preset="bright-membranes", diameter=48, resolution=1, mask=mask)
    labels = user["a cells"]
    save_corrections(user, monkeypatch, tmp_path / "x.ome.tif")
    user.viewer.layers.clear()
    user.viewer.add_image(scales, name="a", multiscale=True)
    open_corrections(user, monkeypatch, tmp_path / "x.corrections.npz")
    same(user["a cells"], labels)


def test_another_images_corrections_change_nothing(segmented, tissue, tmp_path, monkeypatch):
    user = segmented
    save_corrections(user, monkeypatch, tmp_path / "x.ome.tif")
    user.viewer.add_image(tissue[0][::-1].copy(), name="other")
    user.run(level=0.7)
    labels, names = user["other cells"], user.names
    open_corrections(user, monkeypatch, tmp_path / "x.corrections.npz")
    assert "another image" in user.status and (user.names, user.session.recipe.level) == (names, 0.7)
    same(user["other cells"], labels)


def test_corrections_reopen_without_their_boundary_map_if_their_labels_lie_beside_them(
    user, tissue, tmp_path, monkeypatch
):
    image = user.viewer.add_image(tissue[0], name="a")
    grid = user.viewer.add_image((np.indices(tissue[0].shape) % 16 == 0).any(0).astype(float))
    user.run(image=image, boundary_map=grid, diameter=16, level=0.4)
    labels = user["a cells"]
    save_corrections(user, monkeypatch, tmp_path / "x.ome.tif")
    user.set("Segment", boundary_map=None)
    open_corrections(user, monkeypatch, tmp_path / "x.corrections.npz")
    same(user["a cells"], labels)
    (tmp_path / "x.ome.tif").unlink()
    for chosen in (None, grid):
        user.set("Segment", boundary_map=chosen)
        open_corrections(user, monkeypatch, tmp_path / "x.corrections.npz")
        assert ("differ from the saved" in user.status) == (chosen is None)
    same(user["a cells"], labels)


def test_a_batch_keeps_the_viewers_labels(user, folder, tmp_path, monkeypatch):
    user.viewer.open(folder / "b.ome.tif", plugin="napari-curvseg")
    user.run(preset="bright-membranes", diameter=24)
    path = tmp_path / "out" / "labels" / "b_labels.ome.tif"
    save_results(user, monkeypatch, path)
    mine = cs.read_labels(path).data.copy()
    summary = cs.run_batch(folder / "b.ome.tif", tmp_path / "out", read_recipe(path), spacing=(0.25, 0.25))
    assert [(outcome.status, outcome.objects) for outcome in summary.outcomes] == [("kept", mine.max())]
    assert np.array_equal(cs.read_labels(path).data, mine)


@pytest.mark.parametrize("name", ["x.ome.zarr", "x.ome.tif"])
def test_a_tiled_result_is_saved_in_full(user, tissue, tmp_path, monkeypatch, name, small_tiles):
    user.viewer.add_image(da.from_array(tissue[0], 64), name="a", scale=(0.5, 0.5), units=("um", "um"))
    user.run(preset="bright-membranes", diameter=24)
    user.set("Segment", level=0.8)
    labels = np.asarray(cs.segment(tissue[0], "bright-membranes", 24, tile=96, level=0.8).labels)
    save_results(user, monkeypatch, tmp_path / name)
    user.viewer.layers["a cells"].save(str(tmp_path / f"layer{name}"))
    for saved in (read_labels(tmp_path / name), read_labels(tmp_path / f"layer{name}")):
        same(saved.data, labels)
        assert saved.spacing == (0.5, 0.5)
    same(pd.read_csv(tmp_path / "x_cells.csv")["area_um2"], np.bincount(labels.ravel())[1:] / 4)


@pytest.mark.parametrize("typed", [True, False])
def test_a_pixel_size_that_is_corrected_after_run_is_the_one_saved(segmented, tmp_path, monkeypatch, typed):
    user, areas = segmented, segmented.features("tissue cells")["area_px2"]
    if typed:
        user.session.set_inputs(spacing=(0.5, 0.5))
    else:
        user.viewer.layers["tissue"].scale, user.viewer.layers["tissue"].units = (0.5, 0.5), "um"
    save_results(user, monkeypatch, tmp_path / "x.ome.tif")
    user.viewer.layers["tissue cells"].save(str(tmp_path / "layer.ome.tif"))
    for saved in (read_labels(tmp_path / "x.ome.tif"), read_labels(tmp_path / "layer.ome.tif")):
        assert saved.spacing == cs.Project.open(tmp_path / "x.curvseg").image.spacing == (0.5, 0.5)
    same(pd.read_csv(tmp_path / "x_cells.csv")["area_um2"], areas / 4)
    same(user.features("tissue cells")["area_um2"], areas / 4)
