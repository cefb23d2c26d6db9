"""Installing the plugin leaves napari's own opening and saving as they were."""

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from napari.layers import Labels
from npe2 import PluginManager

import napari_curvseg as cs


@pytest.fixture(autouse=True)
def installed():
    PluginManager.instance().discover()


def test_a_dropped_folder_opens_without_a_question(tmp_path):
    for n in range(3):
        tifffile.imwrite(tmp_path / f"{n}.tif", np.zeros((8, 8), "u1"))
    (layer,) = ViewerModel().open(tmp_path, plugin=None)
    assert layer.data.shape == (3, 8, 8)


@pytest.mark.parametrize("data", [np.ones((3, 8, 8), "u1"), -np.ones((8, 8), "i4"), np.ones((2,) * 6, "i8")])
def test_any_labels_are_saved_under_a_bare_name(tmp_path, data):
    (path,) = Labels(data).save(str(tmp_path / "cells"))
    assert np.array_equal(tifffile.imread(path), data)


def test_a_zarr_keeps_a_layer_s_place_and_opens_through_its_header(tmp_path):
    layer = Labels(np.ones((8, 9), "u1"), scale=(2, 3), translate=(10, 20))
    layer.save(str(tmp_path / "a.ome.zarr"))
    assert cs.read_labels(tmp_path / "a.ome.zarr").spacing is None
    (back,) = ViewerModel().open(tmp_path / "a.ome.zarr/.zattrs", plugin="napari-curvseg")
    assert (type(back), [*back.scale], [*back.translate]) == (Labels, [2, 3], [10, 20])
