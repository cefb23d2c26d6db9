from collections import defaultdict

import dask.array as da
import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy.spatial import KDTree
from skimage.measure import regionprops
from skimage.segmentation import clear_border

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.stacks import blocks
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.measure import frames, measure


def measure_cells(*arguments):
    return measure(*arguments)[0]


def measure_junctions(*arguments):
    return measure(*arguments)[1]


def tissue(*shape, cells=40):
    """Voronoi cells, one of them background, with a two-channel image and completed pixels."""
    rng = np.random.default_rng(0)
    points = np.indices(shape).reshape(len(shape), -1).T
    labels = KDTree(rng.random((cells, len(shape))) * shape).query(points)[1].reshape(shape)
    image = Image(rng.random((*shape, 2)), "ZYXC"[-len(shape) - 1 :], (2, 0.5, 0.25)[-len(shape) :])
    return labels, image, rng.random(shape) < 0.2


both_dimensions = pytest.mark.parametrize("shape", [(70, 90), (14, 30, 40)])


@both_dimensions
def test_cells_agree_with_regionprops(shape):
    labels, image, _ = tissue(*shape)
    cells, junctions = measure(labels, image)
    neighbours = defaultdict(set)
    for axis in range(labels.ndim):
        rolled = np.moveaxis(labels, axis, 0)
        for a, b in zip(rolled[1:].ravel(), rolled[:-1].ravel(), strict=True):
            if a != b and a and b:
                neighbours[a].add(b), neighbours[b].add(a)
    inner = np.unique(clear_border(labels))
    regions = regionprops(labels, image.data, spacing=image.spacing)
    for row, region in zip(cells.to_dict("records"), regions, strict=True):
        assert row["label"] == region.label
        assert row["area_um2" if len(shape) == 2 else "volume_um3"] == pytest.approx(region.area)
        assert [row[f"centroid_{axis}_um"] for axis in "zyx"[-len(shape) :]] == pytest.approx(region.centroid)
        assert [row["mean_intensity_c0"], row["mean_intensity_c1"]] == pytest.approx(region.intensity_mean)
        assert row["neighbours"] == len(neighbours[region.label])
        assert row["touches_border"] == (region.label not in inner)
        covariance = np.cov(region.coords_scaled.T, bias=True) + np.diag(np.square(image.spacing) / 12)
        axes = 2 * np.sqrt((len(shape) + 2) * np.linalg.eigvalsh(covariance))
        assert [row["minor_axis_um"], row["major_axis_um"]] == pytest.approx(axes[[0, -1]])
    pairs = sorted((a, b) for a in neighbours for b in neighbours[a] if a < b)
    assert list(zip(junctions["label_a"], junctions["label_b"], strict=True)) == pairs


def test_a_tilted_ellipse():
    y, x = np.mgrid[-60:60, -60:60]
    along, across = x * np.cos(0.5) - y * np.sin(0.5), x * np.sin(0.5) + y * np.cos(0.5)
    labels = (np.hypot(along / 50, across / 25) < 1).astype(np.uint8)
    (cell,) = measure_cells(labels, Image(labels, "YX")).itertuples()
    found = cell.major_axis_px, cell.elongation, cell.orientation_deg, cell.perimeter_px, cell.circularity
    assert found == pytest.approx((100, 2, np.degrees(0.5), 242.2, 0.841), rel=0.02)


def test_a_sphere_in_thick_slices():
    z, y, x = np.mgrid[-10:10, -30:30, -30:30]
    labels = (np.sqrt((3 * z + 1) ** 2 + y**2 + x**2) < 24).astype(int)
    (cell,) = measure_cells(labels, Image(labels, "ZYX", (3, 1, 1))).itertuples()
    assert (cell.surface_um2, cell.major_axis_um) == pytest.approx((4 * np.pi * 24**2, 48), rel=0.05)


@pytest.mark.parametrize("degrees", [0, 5, 12, 20, 26.6, 35, 44])
def test_a_wall_has_its_length_at_any_angle(degrees):
    y, x = np.mgrid[-100:100, -100:100]
    labels = 1 + (y + 0.3 > np.tan(np.radians(degrees)) * x)
    (length,) = measure_junctions(labels, Image(labels, "YX"))["length_px"]
    assert length == pytest.approx(200 / np.cos(np.radians(degrees)), rel=0.03)


def test_a_junction_s_intensity_and_completed_share():
    labels = np.ones((20, 10), int)
    labels[:, 5:] = 7
    completed = np.zeros(labels.shape, bool)
    completed[:5, 4] = True
    data = np.where(labels == 1, 200, 250).astype(np.uint8)
    (junction,) = measure_junctions(labels, Image(data, "YX", (0.5, 2)), completed).to_dict("records")
    expected = {"label_a": 1, "label_b": 7, "length_um": 10, "mean_intensity": 225, "completed_share": 0.25}
    assert junction == pytest.approx({"frame": 0} | expected)


@both_dimensions
def test_blocks_of_lazy_arrays_give_the_same_tables(shape, monkeypatch):
    labels, image, completed = tissue(*shape)
    whole = measure(labels, image, completed)
    monkeypatch.setattr(blocks, "SIDE", 32)
    monkeypatch.setitem(frames.STEP, len(shape), (11,) * len(shape))
    lazy = Image(da.from_array(image.data), image.axes, image.spacing)
    for found, expected in zip(measure(da.from_array(labels, 15), lazy, completed), whole, strict=True):
        assert_frame_equal(found, expected)


def test_a_projected_movie():
    data = np.zeros((2, 3, 2, 4, 6), ">u2")
    data[:, 1, 1] = 9
    labels = np.array([1, 2], np.uint64).reshape(2, 1, 1, 1) * np.ones((4, 6), np.uint64)
    cells = measure_cells(labels, Image(data, "TZCYX", (5, 2, 2), channel_names=("a", "b"), interval=30))
    columns = ["frame", "time_s", "label", "area_um2", "mean_intensity_a", "mean_intensity_b"]
    assert cells[columns].to_numpy().tolist() == [[0, 0, 1, 96, 0, 9], [1, 30, 2, 96, 0, 9]]


def test_plane_by_plane():
    labels = np.arange(1, 4).reshape(3, 1, 1) * np.ones((4, 6), int)
    cells, junctions = measure(labels, Image(labels, "ZYX"), planes=True)
    assert cells[["plane", "area_px2"]].to_numpy().tolist() == [[0, 24], [1, 24], [2, 24]]
    assert junctions.empty


def test_no_cells_give_empty_tables_with_their_columns():
    labels, image, completed = tissue(20, 20)
    for empty, full in zip(
        measure(labels * 0, image, completed), measure(labels, image, completed), strict=True
    ):
        assert_frame_equal(empty, full[:0])


def test_refusals():
    labels, image, _ = tissue(20, 30)
    for wrong, message in [(labels.T, "shape"), (labels / 2, "whole numbers"), (-labels, "negative")]:
        with pytest.raises(CurvsegError, match=message):
            measure(wrong, image)
