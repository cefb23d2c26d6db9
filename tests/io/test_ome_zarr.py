import dask.array as da
import numcodecs
import numpy as np
import pytest
import zarr

import napari_curvseg as cs
from napari_curvseg.io.images import list_series
from napari_curvseg.widgets.layers.reader import read_layers

DATA = np.random.default_rng(0).integers(0, 99, (1, 5, 8, 9)).astype("u1")


def scale(*sizes):
    return {"type": "scale", "scale": [1, *sizes]}


def move(*places):
    return {"type": "translation", "translation": [0, *places]}


def write(path, transforms=(), unit=None, *, version=0.4, data=DATA, outer=(), more=None):
    group = zarr.create_group(path, zarr_format=2 if version < 0.5 else 3)
    group.create_array("s0", data=data, compressors=numcodecs.LZ4() if version < 0.5 else "auto")
    axes = [{"name": "channel", "type": "channel"}]
    axes += [{"name": name, "type": "space"} | ({"unit": unit} if unit else {}) for name in "zyx"]
    if version > 0.5:
        transforms = [{"type": "sequence", "transformations": transforms}]
    pyramid = {"coordinateSystems": [{"axes": axes}]} if version > 0.5 else {"axes": axes}
    pyramid |= {"datasets": [{"path": "s0", "coordinateTransformations": transforms}]}
    ome = {"multiscales": [pyramid | {"coordinateTransformations": outer}]} | (more or {})
    group.update_attributes(ome if version < 0.5 else {"ome": ome})
    return path


@pytest.mark.parametrize("version", [0.4, 0.5, 0.6])
def test_scale_translation_and_names(tmp_path, version):
    transforms, outer = [scale(450, 100, 50), move(0, 1000, 2000)], [scale(2, 2, 2), move(500, 0, 0)]
    names = {"omero": {"channels": [{"label": "actin"}]}}
    path = write(tmp_path / "a.ome.zarr", transforms, "nanometer", version=version, outer=outer, more=names)
    image = cs.read_image(path)
    assert (image.axes, image.spacing, image.channel_names) == ("CZYX", (0.9, 0.2, 0.1), ("actin",))
    assert image.origin == (0.5, 2, 4)
    assert isinstance(image.data, da.Array)
    assert np.array_equal(np.asarray(image.data), DATA)
    assert cs.read_image(path, "TYX").data.shape == (5, 8, 9)


@pytest.mark.parametrize("unit", [None, "micrometer"])
def test_labels_and_layers_lie_on_their_image(tmp_path, unit):
    image = cs.read_image(write(tmp_path / "a.zarr", [scale(8, 2, 2), move(1, 100, 200)], unit))
    assert image.voxel == ((8, 2, 2) if unit else (4, 1, 1))
    cs.write_labels(tmp_path / "b.ome.zarr", DATA[0], image)
    assert cs.read_labels(tmp_path / "b.ome.zarr").spacing == image.spacing
    for name in ("a.zarr/.zattrs", "b.ome.zarr"):
        ((_, options, _),) = read_layers(tmp_path / name)
        assert (options["scale"], options["translate"]) == ([8, 2, 2], [1, 100, 200])


def test_a_scale_of_ones_states_nothing(tmp_path):
    assert cs.read_image(write(tmp_path / "a.zarr", [scale(1, 1, 1)])).proportions is None


def test_label_groups(tmp_path):
    path = write(tmp_path / "a.ome.zarr")
    zarr.create_group(path / "labels", zarr_format=2)
    write(path / "labels/cells", data=DATA // 2, more={"image-label": {}})
    assert len(list_series(path)) == 1
    assert np.array_equal(cs.read_labels(path).data.compute(), DATA[0] // 2)
    write(path / "labels/nuclei", data=DATA // 3)
    with pytest.raises(cs.CurvsegError, match="cells, nuclei"):
        cs.read_labels(path)
    assert cs.read_labels(path / "labels/nuclei").axes == "ZYX"
    layers = [(options["name"], kind) for _, options, kind in read_layers(path)]
    assert layers == [("channel 0 of a", "image"), ("cells of a", "labels"), ("nuclei of a", "labels")]


def test_the_fields_of_a_plate_are_named_series(tmp_path):
    plate = zarr.create_group(tmp_path / "plate.zarr")
    for column in (10, 2):
        plate.create_group(f"A/{column}")
        write(tmp_path / f"plate.zarr/A/{column}/0", version=0.5, data=DATA + column)
    assert [series.name for series in list_series(tmp_path / "plate.zarr")] == ["A/2/0", "A/10/0"]
    assert np.array_equal(cs.read_image(tmp_path / "plate.zarr", series=1).data.compute(), DATA + 10)
