"""Leica's, Zeiss's and Nikon's files."""

import pickle
import struct
import sys
from types import SimpleNamespace as Namespace

import numpy as np
import pytest

import napari_curvseg as cs
from napari_curvseg.io import images
from napari_curvseg.io.images import list_series


def noise(*shape):
    return np.random.default_rng(0).integers(1, 255, shape).astype("u1")


def same(found, expected):
    return np.array_equal(np.asarray(found), expected)


@pytest.fixture(params=["at once", "lazily"])
def read(request, monkeypatch):
    monkeypatch.setattr(images, "LAZY_BYTES", 0 if request.param == "lazily" else 10**9)
    return lambda path, **options: pickle.loads(pickle.dumps(cs.read_image(path, **options)))


def write_lif(path, data, axes, steps, extra=""):
    """One 8-bit image. `steps` are in metres or seconds."""
    pytest.importorskip("liffile")
    dimensions, channels = "", ""
    for axis, count, step, stride in reversed(list(zip(axes, data.shape, steps, data.strides, strict=True))):
        if axis != "C":
            dimensions += (
                f'<DimensionDescription DimID="{" XYZT     M".index(axis)}" NumberOfElements="{count}"'
                f' Origin="0" Length="{step * (count - 1)}" Unit="{"s" if axis == "T" else "m"}"'
                f' BitInc="0" BytesInc="{stride}"/>'
            )
    for n, colour in enumerate(["Green", "Red"] if "C" in axes else ["Gray"]):
        channels += (
            '<ChannelDescription DataType="0" ChannelTag="0" Resolution="8" NameOfMeasuredQuantity="" Min="0"'
            f' Max="255" Unit="" LUTName="{colour}" IsLUTInverted="0"'
            f' BytesInc="{n * data.strides[axes.find("C")]}" BitInc="0"/>'
        )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="file"><Data><Experiment/></Data><Children>'
        f'<Element Name="wing" UniqueID="1"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
        f"<Dimensions>{dimensions}</Dimensions></ImageDescription>{extra}</Image></Data>"
        f'<Memory Size="{data.nbytes}" MemoryBlockID="MemBlock_1"/><Children/></Element></Children>'
        "</Element></LMSDataContainerHeader>"
    )
    head = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le")
    block = struct.pack("<IIBQBI", 0x70, 34, 0x2A, data.nbytes, 0x2A, 10) + "MemBlock_1".encode("utf-16-le")
    path.write_bytes(head + block + data.tobytes())
    return path


def tile_scan(places, flip_x=0, swap=0):
    tiles = "".join(f'<Tile PosX="{x * 1e-6}" PosY="{y * 1e-6}"/>' for y, x in places)
    return f'<Attachment Name="TileScanInfo" FlipX="{flip_x}" FlipY="0" SwapXY="{swap}">{tiles}</Attachment>'


def test_a_lif_movie(tmp_path, read):
    data = noise(3, 4, 2, 8, 9)
    image = read(write_lif(tmp_path / "a.lif", data, "TZCYX", (8, -2e-6, 0, 3e-7, 2e-7)))
    assert (image.axes, image.interval, image.channel_names) == ("TZCYX", 8, ("Green", "Red"))
    assert image.spacing == pytest.approx((2, 0.3, 0.2))
    assert same(image.data, data)
    assert same(image.data[1, ::-2, :, 2:5, 7], data[1, ::-2, :, 2:5, 7])


def test_a_lif_s_time_stamps(tmp_path):
    stamps = " ".join(f"{133 * 10**15 + seconds * 10**7:x}" for seconds in (0, 1, 10, 11, 50, 51))
    extra = f"<TimeStampList>{stamps}</TimeStampList>"
    path = write_lif(tmp_path / "a.lif", noise(3, 2, 8, 9), "TZYX", (25, 1e-6, 1e-6, 1e-6), extra)
    assert cs.read_image(path).times == (0, 10, 50)


@pytest.mark.parametrize(("flip_x", "swap"), [(0, 0), (1, 0), (1, 1)])
def test_a_lif_mosaic_follows_its_tiles_positions(tmp_path, read, flip_x, swap):
    field, corners = noise(2, 18, 26), [(0, 0), (0, 14), (8, 14), (8, 0)]
    tiles = np.stack([field[:, y : y + 10, x : x + 12] for y, x in corners])
    places = [(500 + y, 700 + (-x if flip_x else x))[:: -1 if swap else 1] for y, x in corners]
    field[:, :, 12:14] = 0  # a gap, which makes two mosaics
    path = write_lif(tmp_path / "a.lif", tiles, "MCYX", (1, 0, 1e-6, 1e-6), tile_scan(places, flip_x, swap))
    assert [series.name for series in list_series(path)] == ["wing/0", "wing/1"]
    assert same(read(path, series=1).data, field[:, :, 14:])
    corners = [(0, 0), (0, 9), (8, 9), (8, 0)]
    tiles = np.stack([field[:, y : y + 10, x : x + 12] for y, x in corners])
    places = [(500 + y, 700 + (-x if flip_x else x))[:: -1 if swap else 1] for y, x in corners]
    write_lif(path, tiles, "MCYX", (1, 0, 1e-6, 1e-6), tile_scan(places, flip_x, swap))
    assert same(read(path).data, field[:, :, :21])


@pytest.mark.parametrize("extra", ["", tile_scan([(0, 0)] * 3)])
def test_lif_tiles_without_positions_are_series(tmp_path, extra):
    path = write_lif(tmp_path / "a.lif", noise(3, 8, 9), "MYX", (1, 1e-6, 1e-6), extra)
    assert same(cs.read_image(path, series=2).data, noise(3, 8, 9)[2])


def test_a_vertical_section_is_a_picture(tmp_path, read):
    image = read(write_lif(tmp_path / "a.lif", noise(3, 8, 9), "TZX", (5, 4e-7, 1e-7)))
    assert (image.axes, image.spacing) == ("TYX", (0.4, 0.1))
    assert same(image.data, noise(3, 8, 9))


def test_a_truncated_lif_is_refused(tmp_path, read):
    path = write_lif(tmp_path / "a.lif", noise(3, 8, 9), "TYX", (5, 1e-6, 1e-6))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(cs.CurvsegError, match="incomplete"):
        read(path)


def test_czi_in_colour(tmp_path, read):
    czi, data = pytest.importorskip("pylibCZIrw.czi"), noise(2, 8, 9, 3)
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for z, plane in enumerate(data):
            file.write(np.ascontiguousarray(plane[..., ::-1]), plane={"Z": z})
        file.write_metadata(scale_x=2e-7, scale_y=3e-7, scale_z=1e-6)
    image = read(tmp_path / "a.czi")
    assert (image.axes, image.rgb, image.spacing) == ("ZYXC", True, (1, 0.3, 0.2))
    assert same(image.data, data)


def test_each_czi_scene_has_its_own_pixels_and_size(tmp_path, read):
    czi = pytest.importorskip("pylibCZIrw.czi")
    scenes = {0: noise(2, 8, 12), 1: noise(3, 9, 14), 4: noise(2, 10, 16)}
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for scene, data in scenes.items():  # which overlap on the stage, and are two tiles each
            for z, left in np.ndindex(len(data), 2):
                tile = np.ascontiguousarray(np.split(data[z], 2, 1)[left][..., None])
                file.write(tile, (scene + left * tile.shape[1], -3), {"Z": z}, scene=scene)
    assert len(list_series(tmp_path / "a.czi")) == 3
    for number, data in enumerate(scenes.values()):
        assert same(read(tmp_path / "a.czi", series=number).data, data)


class Nikon:
    """Stands in for `nd2.ND2File`, since nothing but Nikon's software writes the format."""

    data, dtype, is_legacy = noise(3, 2, 2, 8, 9), np.dtype("u1"), False
    experiment = (
        Namespace(type="TimeLoop", parameters=Namespace(periodMs=0)),
        Namespace(
            type="XYPosLoop", parameters=Namespace(points=[Namespace(name=name) for name in ("A1", "B2")])
        ),
    )

    def __init__(self, path):
        self.sizes = dict(zip("TPCYX", self.data.shape, strict=True))
        volume = Namespace(axesCalibrated=(False, False, False))
        self.metadata = Namespace(
            channels=[Namespace(volume=volume, channel=Namespace(name=n)) for n in "ab"]
        )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass

    def voxel_size(self):
        return 1, 1, 1

    def read_frame(self, index):
        return self.data[divmod(index, 2)]

    def frame_metadata(self, index):
        return Namespace(channels=[Namespace(time=Namespace(relativeTimeMs=400 + 1500 * index))])


def test_nd2_positions_times_and_a_missing_calibration(tmp_path, read, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("nd2"), "ND2File", Nikon)
    (path := tmp_path / "a.nd2").write_bytes(b"x")
    assert [series.name for series in list_series(path)] == ["A1", "B2"]
    image = read(path, series=1)
    assert (image.axes, image.spacing, image.interval, image.channel_names) == ("TCYX", None, 3, ("a", "b"))
    assert same(image.data, Nikon.data[:, 1])


@pytest.mark.parametrize(("name", "library"), [("nd2", "nd2"), ("CZI", "pylibCZIrw.czi"), ("lif", "liffile")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, library):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"napari_curvseg.io.formats.{name.lower()}", raising=False)
    (tmp_path / f"a.{name}").write_bytes(b"x")
    with pytest.raises(cs.CurvsegError, match=r"napari-curvseg\[formats\]"):
        cs.read_image(tmp_path / f"a.{name}")
