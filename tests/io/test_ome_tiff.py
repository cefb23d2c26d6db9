"""Sets of linked files, companion files, Micro-Manager's stacks, and what each plane states."""

import json
import struct

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_curvseg as cs
from napari_curvseg.io import images
from napari_curvseg.io.images import list_series

PLANES = np.random.default_rng(0).integers(0, 999, (3, 8, 9)).astype("u2")


def same(found, expected):
    return np.array_equal(np.asarray(found), expected)


def ome(body, uuid=None):
    own = f' UUID="urn:uuid:{uuid}"' if uuid else ""
    return f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"{own}>{body}</OME>'


def described(number, places):
    """An image with a pixel size of its own, and a frame in each (file, page) of `places`."""
    data = "".join(
        f'<TiffData FirstT="{t}" IFD="{page}" PlaneCount="1">'
        f'<UUID FileName="{name}">urn:uuid:{name}</UUID></TiffData>'
        for t, (name, page) in enumerate(places)
    )
    return (
        f'<Image ID="Image:{number}" Name="Pos{number}"><Pixels DimensionOrder="XYCZT" Type="uint16"'
        f' SizeX="9" SizeY="8" SizeC="1" SizeZ="1" SizeT="{len(places)}" PhysicalSizeX="{number + 1}"'
        f' PhysicalSizeY="{number + 1}">{data}</Pixels></Image>'
    )


@pytest.fixture(params=["in each file", "in the first file", "in a companion"])
def write_set(request, tmp_path, monkeypatch):
    def write(body, lazy):
        monkeypatch.setattr(images, "LAZY_BYTES", 0 if lazy else 10**9)
        holder = "set.companion.ome" if request.param == "in a companion" else "p0.tif"
        (tmp_path / "set.companion.ome").write_text(ome(body, "set"))
        for n, plane in enumerate(PLANES):
            name = f"p{n}.tif"
            whole = request.param == "in each file" or name == holder
            xml = ome(body if whole else f'<BinaryOnly MetadataFile="{holder}"/>', name)
            tifffile.imwrite(tmp_path / name, plane, description=xml, metadata=None)
        return [tmp_path / f"p{n}.tif" for n in range(3)]

    return write


@pytest.mark.parametrize("lazy", [False, True])
def test_each_position_of_a_set_has_its_own_pixels_once(write_set, lazy):
    paths = write_set("".join(described(n, [(f"p{n}.tif", 0)]) for n in range(3)), lazy)
    for n, path in enumerate(paths):
        assert list_series(path) == [(n, f"Pos{n}", (path,))]
        assert same(cs.read_image(path).data, PLANES[n])
        assert same(cs.read_image(paths[1], series=n).data, PLANES[n])
    assert len(list_series(paths[0].with_name("set.companion.ome"))) == 3
    assert same(cs.read_image(paths[1].rename(paths[1].with_name("other.tif"))).data, PLANES[1])
    assert cs.read_image(paths[2]).spacing == (3, 3)
    with pytest.raises(cs.CurvsegError, match=r"p1\.tif, which is missing"):
        cs.read_image(paths[2], series=1)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_movie_over_several_files_is_one_series(write_set, lazy):
    paths = write_set(described(0, [(f"p{n}.tif", 0) for n in range(3)]), lazy)
    paths.append(paths[0].with_name("set.companion.ome"))
    assert len({series.key for path in paths for series in list_series(path)}) == 1
    assert all(same(cs.read_image(path).data, PLANES) for path in paths)


@pytest.mark.parametrize("uuid", [None, "a.tif"])
def test_a_renamed_copy_gives_its_own_pixels(tmp_path, uuid):
    for name, plane in zip(["a.tif", "b.tif"], PLANES, strict=False):
        tifffile.imwrite(
            tmp_path / name, plane, description=ome(described(0, [("a.tif", 0)]), uuid), metadata=None
        )
    assert same(cs.read_image(tmp_path / "b.tif").data, PLANES[1])


def test_a_missing_companion_is_named(tmp_path):
    xml = ome('<BinaryOnly MetadataFile="a.companion.ome"/>')
    tifffile.imwrite(tmp_path / "a.tif", PLANES[0], description=xml, metadata=None)
    with pytest.raises(cs.CurvsegError, match=r"a\.companion\.ome, which is missing"):
        cs.read_image(tmp_path / "a.tif")


def test_a_plate_s_series_are_named_by_their_wells(tmp_path):
    plate = (
        '<Plate><Well Row="3" Column="10"><WellSample><ImageRef ID="Image:1"/></WellSample></Well></Plate>'
    )
    xml = ome(plate + described(0, [("a.tif", 0)]) + described(1, [("a.tif", 1)]))
    tifffile.imwrite(tmp_path / "a.tif", PLANES[:2], description=xml, metadata=None)
    assert [series.name for series in list_series(tmp_path / "a.tif")] == ["Pos0", "D/11/0"]


@pytest.mark.parametrize(
    ("stated", "minutes", "interval", "seconds"),
    [
        ({}, [1, 2, 3, 4], 60, [0, 60, 120, 180]),
        ({"TimeIncrement": 60}, [0, 1.001, 2, 3.002], 60, [0, 60, 120, 180]),
        ({"TimeIncrement": 1}, [0, 1, 2, 3], 60, [0, 60, 120, 180]),
        ({}, [0, 1, 2, 10], 60, [0, 60, 120, 600]),
        ({"TimeIncrement": 5}, [0, 0, 0, 0], 5, [0, 5, 10, 15]),
    ],
)
def test_frames_have_the_times_at_which_they_were_taken(tmp_path, stated, minutes, interval, seconds):
    planes = {"DeltaT": np.repeat(minutes, 2).tolist(), "DeltaTUnit": ["min"] * 8}
    metadata = {"axes": "TCYX", "Plane": planes} | stated
    tifffile.imwrite(tmp_path / "a.ome.tif", np.ones((4, 2, 8, 9), "u1"), metadata=metadata)
    image, labels = cs.read_image(tmp_path / "a.ome.tif"), np.ones((4, 8, 9), int)
    assert image.interval == interval
    assert cs.measure(labels, image)[0]["time_s"].tolist() == seconds
    cs.write_labels(tmp_path / "labels.ome.tif", labels, image)
    assert cs.read_labels(tmp_path / "labels.ome.tif").times == image.times


def test_the_planes_positions_give_a_missing_step(tmp_path):
    planes = {"PositionZ": [9, 7, 5], "PositionZUnit": ["µm"] * 3}
    metadata = {"axes": "ZYX", "PhysicalSizeX": 1, "PhysicalSizeY": 1, "Plane": planes}
    tifffile.imwrite(tmp_path / "a.ome.tif", PLANES, photometric="minisblack", metadata=metadata)
    assert cs.read_image(tmp_path / "a.ome.tif").spacing == (2, 1, 1)


def write_micromanager(path, description):
    """Three frames at two positions, each filled with 10 × position + frame."""
    summary = {
        "MicroManagerVersion": "2.0",
        "Frames": 3,
        "Positions": 2,
        "PixelSize_um": 2,
        "Interval_ms": 5000,
    }
    summary, text = json.dumps(summary).encode().ljust(128), description.encode().ljust(4095) + b"\0"
    first, stride, pages, index = 168, 162 + 144 + 16, b"", struct.pack("<II", 3453623, 6)
    end = first + 6 * stride
    for n, (frame, position) in enumerate(np.ndindex(3, 2)):
        at = first + n * stride
        numbers = {
            256: 9,
            257: 8,
            258: 16,
            259: 1,
            262: 1,
            273: at + 162,
            274: 1,
            277: 1,
            278: 8,
            279: 144,
            296: 1,
        }
        tags = [(tag, 4, 1, value) for tag, value in numbers.items()]
        tags += [(270, 2, len(text), end), (51123, 2, 16, at + 162 + 144)]
        pages += struct.pack("<H", 13) + b"".join(struct.pack("<HHII", *tag) for tag in sorted(tags))
        pages += struct.pack("<I", (at + stride) * (n < 5))
        pages += np.full((8, 9), 10 * position + frame, "<u2").tobytes() + b'{"Binning": "1"}'
        index += struct.pack("<5I", 0, 0, frame, position, at)
    tail = end + len(text) + len(index)
    offsets = first, 54773648, end + len(text), 483765892, tail, 99384722, tail + 10, 2355492, len(summary)
    notes = struct.pack("<II2sII2s", 347834724, 2, b"{}", 84720485, 2, b"{}")
    path.write_bytes(
        b"II*\0" + struct.pack("<9I", *offsets) + summary + pages + text + index + notes + bytes(200)
    )


@pytest.mark.parametrize("description", ["{}", "", "<unclosed {}"])
def test_micromanager_s_positions_are_series(tmp_path, description):
    path = tmp_path / "run_MMStack.ome.tif"
    body = "".join(described(p, [(path.name, 2 * t + p) for t in range(3)]) for p in range(2))
    write_micromanager(path, description.format(ome(body)))
    assert len(list_series(path)) == 2
    image = cs.read_image(path, series=1)
    assert (image.axes, image.spacing, image.interval) == ("TYX", (2, 2), 5)
    assert image.data[:, 0, 0].tolist() == [10, 11, 12]


def test_a_batch_takes_each_position_of_a_set_once(write_set, tmp_path):
    write_set("".join(described(n, [(f"p{n}.tif", 0)]) for n in range(3)), lazy=False)
    recipe = cs.Recipe(preset="bright-membranes", diameter=12, diameter_unit="um")
    cs.run_batch(tmp_path, tmp_path / "out", recipe, save=[])
    summary = pd.read_csv(tmp_path / "out/summary.csv")
    assert summary[["file", "series_name"]].to_numpy().tolist() == [
        [f"p{n}.tif", f"Pos{n}"] for n in range(3)
    ]
    assert summary["error"].isna().all()
