import csv

import dask.array as da
import numpy as np
import pandas as pd
import PIL.Image
import pytest
import roifile
import tifffile
import zarr
from skimage.measure import points_in_poly

import napari_curvseg as cs
from napari_curvseg.engine.errors import Cancelled, CurvsegError
from napari_curvseg.engine.progress import watching
from napari_curvseg.io.formats import ome_zarr, tiff
from napari_curvseg.io.labels import read_labels, write_labels
from napari_curvseg.io.records import Source, read_record
from napari_curvseg.io.rois import write_rois
from napari_curvseg.io.tables import join_tables, write_table
from napari_curvseg.samples.tissue import epithelium, nuclei
from napari_curvseg.stacks import blocks
from napari_curvseg.stacks.image import Image

both_formats = pytest.mark.parametrize("name", ["là bas.ome.tif", "là bas.ome.zarr"])


def given(image, labels, **options):
    return cs.Project(image, "bright-membranes", 40, labels=labels, **options)


def numbered(*shape):
    return np.arange(np.prod(shape), dtype=np.int32).reshape(shape) + 65_000


@both_formats
@pytest.mark.parametrize(
    ("axes", "shape", "spacing"),
    [
        ("YX", (30, 40), (0.3, 0.2)),
        ("YX", (1, 1), None),
        ("ZYX", (3, 30, 40), (2.5, 0.108, 0.108)),
        ("TZYX", (4, 1, 30, 3), (40, 30, 25)),
        ("TZYX", (1, 2, 30, 40), None),
        ("XYT", (30, 40, 2), (0.5, 0.25)),
    ],
)
def test_labels_keep_values_axes_and_calibration(tmp_path, name, axes, shape, spacing):
    labels, interval = numbered(*shape), 30 if "T" in axes else None
    write_labels(tmp_path / name, labels, Image(labels, axes, spacing, interval=interval))
    back = read_labels(tmp_path / name)
    assert (back.axes, back.spacing, back.interval) == (axes, spacing, interval)
    assert np.array_equal(np.asarray(back.data), labels)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_over_65535_objects_keep_their_ids_in_labels_and_table(tmp_path):
    labels = np.arange(1, 1 + 260**2, dtype=np.int32).reshape(260, 260)
    paths = given(labels, labels).export(tmp_path / "a.tif", save=["cells"])
    assert np.array_equal(tifffile.imread(paths["labels"]), labels)
    assert np.array_equal(pd.read_csv(paths["cells"])["label"], labels.ravel())


def test_one_output_in_the_way_stops_them_all(tmp_path):
    labels = numbered(3, 4)
    (tmp_path / "a_cells.csv").write_text("mine")
    with pytest.raises(CurvsegError, match="already exists"):
        given(labels, labels).export(tmp_path / "a_labels.ome.tif", save=["cells"])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_other_programs_see_ome_metadata(tmp_path):
    labels = numbered(3, 30, 40).astype(np.int64)
    write_labels(tmp_path / "a.tif", labels, Image(np.zeros((3, 2, 30, 40)), "ZCYX", (2, 0.5, 0.25)))
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        assert [pixels[f"PhysicalSize{axis}"] for axis in "ZYX"] == [2, 0.5, 0.25]
        assert np.array_equal(file.asarray(), labels)


@both_formats
def test_lazy_labels_are_streamed(tmp_path, name, monkeypatch):
    monkeypatch.setattr(blocks, "SIDE", 64)
    monkeypatch.setattr(tiff, "CHUNK", 1000)
    monkeypatch.setattr(ome_zarr, "_CHUNK", 64)
    labels, asked = numbered(150, 130), []

    class Watched:
        shape, dtype, ndim = labels.shape, labels.dtype, 2

        def __getitem__(self, key):
            asked.append(labels[key].size)
            return labels[key]

    write_labels(tmp_path / name, da.from_array(Watched(), 32, name=False), Image(labels, "YX", (1, 1)))
    assert sum(asked) == 2 * labels.size  # once for their range, and once to write them
    assert np.array_equal(np.asarray(read_labels(tmp_path / name).data), labels)
    if name.endswith("zarr"):
        assert np.array_equal(zarr.open(tmp_path / name)["2"], labels[::4, ::4])


@both_formats
def test_an_output_is_whole_or_as_it_was(tmp_path, name):
    labels = numbered(30, 40)
    image = Image(labels, "YX")
    write_labels(tmp_path / name, labels, image)
    with pytest.raises(CurvsegError, match="already exists"):
        write_labels(tmp_path / name, labels + 1, image)

    def cancel_while_writing(done, name):
        if len(list(tmp_path.iterdir())) > 1:
            raise Cancelled

    with pytest.raises(Cancelled), watching(cancel_while_writing):
        write_labels(tmp_path / name, labels + 1, image, overwrite=True)
    assert np.array_equal(np.asarray(read_labels(tmp_path / name).data), labels)
    write_labels(tmp_path / name, labels + 2, image, overwrite=True)
    assert np.array_equal(np.asarray(read_labels(tmp_path / name).data), labels + 2)
    assert len(list(tmp_path.iterdir())) == 1


def test_refusals(tmp_path):
    labels = numbered(3, 4)
    (tmp_path / "file").touch()
    (tmp_path / "photos.zarr").mkdir()
    for name, message in [("a.png", "end the name"), ("file/a.tif", "written"), ("photos.zarr", "folder")]:
        with pytest.raises(CurvsegError, match=message):
            write_labels(tmp_path / name, labels, Image(labels, "YX"), overwrite=True)
    with pytest.raises(CurvsegError, match="shape"):
        write_labels(tmp_path / "a.tif", labels.T, Image(labels, "YX"))


@pytest.mark.parametrize("side", [4, 100])
def test_rois_cover_exactly_their_pixels(tmp_path, monkeypatch, side):
    monkeypatch.setattr(blocks, "SIDE", side)
    labels = np.random.default_rng(0).integers(0, 3, (2, 12, 14)) * 70_000
    labels[0] = 0
    labels[0, :3, 2:7], labels[0, 5:10, 5:10], labels[0, 7, 7] = 1, 2, 3
    write_rois(tmp_path / "rois.zip", labels, Image(labels, "TYX"))
    rois = roifile.roiread(tmp_path / "rois.zip")
    assert {roi.name for roi in rois} == {"1-t1", "2-t1", "3-t1", "70000-t2", "140000-t2"}
    assert len(rois[0].coordinates()) == 4
    centres = np.indices((12, 14)).reshape(2, -1).T[:, ::-1] + 0.5
    for roi in rois:
        inside = sum(points_in_poly(centres, ring) for ring in roi.coordinates(multi=True)) % 2
        assert np.array_equal(inside.reshape(12, 14), labels[roi.position - 1] == int(roi.name.split("-")[0]))


@pytest.mark.parametrize("extreme", [np.inf, 1e300])
def test_tables_of_numbers_are_written_and_joined_as_pandas_would(tmp_path, extreme):
    values = [0.1 + 0.2, -1 / 3, np.nan, extreme, 1e-12, 12345678901.5]
    small = np.float32([0, 1, np.nan, -2.5, 1e-3, 7])
    table = pd.DataFrame({"nan, 100%": values, "label": range(6), "small": small, "on": small > 0})
    for name, part in {"a": table, "b": table[:0], "c": table}.items():
        write_table(tmp_path / f"{name}.csv", part)
    assert (tmp_path / "a.csv").read_text("utf-8-sig").splitlines()[1].startswith("0.3,0,0")
    assert ",False" in (tmp_path / "a.csv").read_text("utf-8-sig")
    expected = table.astype({"small": float})
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv"), expected, rtol=1e-9, atol=0)
    join_tables(tmp_path / "all.csv", {tmp_path / f"{name}.csv": {"file": f'{name},"\n'} for name in "abc"})
    joined, one = pd.read_csv(tmp_path / "all.csv"), pd.read_csv(tmp_path / "a.csv")
    assert joined.pop("file").tolist() == ['a,"\n'] * 6 + ['c,"\n'] * 6
    assert joined.equals(pd.concat([one, one], ignore_index=True))


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    names = ["=1+1.tif", "-ctrl.tif", "+dox.tif", "@é.tif", 'a,"b".tif']
    write_table(tmp_path / "a.csv", pd.DataFrame({"file": names, "value": -1.5}))
    write_table(tmp_path / "b.csv", pd.DataFrame({"file": ["NA"], "other": [7]}))
    join_tables(tmp_path / "all.csv", {tmp_path / "a.csv": {}, tmp_path / "b.csv": {"folder": "=b"}})
    with (tmp_path / "all.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["folder", "file", "value", "other"],
            *(["", f"'{name}", "-1.5", ""] for name in names[:4]),
            ["", names[4], "-1.5", ""],
            ["'=b", "NA", "", "7"],
        ]


def test_outlines_show_the_middle_plane(tmp_path):
    labels = np.ones((3, 400, 400), np.int32)
    labels[1, :, 100:] = 2
    paths = given(np.zeros((3, 2, 400, 400)), labels, axes="ZCYX").export(
        tmp_path / "a.tif", save=["outlines"]
    )
    picture = np.asarray(PIL.Image.open(paths["outlines"]).convert("RGB"))
    assert np.flatnonzero(picture.any(axis=(0, 2))).tolist() == [199]


@pytest.mark.parametrize("tile", [None, 100])
@pytest.mark.parametrize("filters", [{"drop_border": True}, {"min_diameter": 22, "max_diameter": 26}])
def test_filters_leave_the_rows_of_the_other_cells_as_they_were(tmp_path, filters, tile):
    def rows(name, **options):
        result = cs.segment(epithelium((160, 160), 24)[0], "bright-membranes", 24, tile=tile, **options)
        return pd.read_csv(cs.export(result, tmp_path / name, save=["cells"])["cells"]).drop(columns="label")

    every, kept = rows("a.tif"), rows("b.tif", **filters)
    assert 5 < len(kept) < len(every)
    same = every.merge(kept[["centroid_y_px", "centroid_x_px"]])
    pd.testing.assert_frame_equal(kept, same, atol=1e-3)


@pytest.mark.parametrize("method", ["filters", "none"])
def test_only_nuclei_that_were_found_have_columns_and_a_file(tmp_path, method):
    image, truth = epithelium((96, 96), 24)
    stack, options = np.stack([image, nuclei(truth, 11)[0]]), {"nuclei_channel": 1, "nuclei_method": method}
    paths = cs.export(cs.segment(stack, "bright-membranes", 24, axes="CYX", **options), tmp_path / "a.tif")
    assert ("nuclei" in paths) == ("nucleus_area_px2" in pd.read_csv(paths["cells"])) == (method != "none")


def test_rois_keep_a_record_that_is_too_long_for_a_zip_s_comment(tmp_path):
    labels, inputs = np.ones((4, 4), int), [Source(checksum="a" * 200, series=n) for n in range(400)]
    write_rois(tmp_path / "a.zip", labels, labels, cs.Recipe(preset="nuclei"), inputs=inputs)
    assert len(read_record(tmp_path / "a.zip").inputs) == 400
