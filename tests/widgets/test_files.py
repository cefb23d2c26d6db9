import numpy as np
import pytest
import tifffile
from qtpy.QtWidgets import QMessageBox
from widgets.test_correct import answer

import napari_curvseg as cs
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
