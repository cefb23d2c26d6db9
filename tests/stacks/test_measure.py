from collections import defaultdict

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.spatial import KDTree
from skimage.measure import regionprops
from skimage.segmentation import clear_border

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks import blocks
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.measure import chosen_widths, frames, measure, measure_vertices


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


def grid(half, spacing):
    """Each pixel's place, from a centre that lies on no pixel."""
    ranges = [np.arange(-half, half, step) + 0.37 * step for step in spacing]
    return np.meshgrid(*ranges, indexing="ij")


def calibrated(data, spacing):
    return Image(data, "ZYX"[-len(spacing) :], spacing)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 1, 1), (3, 1, 2), (4, 1, 1), (6, 1, 1), (10, 1, 1)])
def test_surfaces_agree_with_geometry_in_thick_slices(spacing):
    z, y, x = grid(40, spacing)
    for inside, surface in [
        (z**2 + y**2 + x**2 < 28**2, 4 * np.pi * 28**2),
        (np.abs([z, y, x]).max(0) < 30, 6 * 60**2),
        ((abs(x) < 30) & (np.hypot(z, y) < 25), 2 * np.pi * 25 * (25 + 60)),
    ]:
        (cell,) = measure_cells(inside.astype(int), calibrated(x, spacing)).itertuples()
        assert cell.surface_um2 == pytest.approx(surface, rel=0.03)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (4, 1, 1), (6, 1, 1)])
@pytest.mark.parametrize("normal", [(1, 0.2, -0.4), (0.45, 1, 0.1), (-0.15, 0.4, 1)])
def test_a_tilted_wall_has_its_area_and_direction(spacing, normal):
    labels = 1 + (np.tensordot(normal, grid(30, spacing), 1) > 0)
    (wall,) = measure_junctions(labels, calibrated(labels, spacing)).itertuples()
    length = np.linalg.norm(normal)
    assert (wall.area_um2, wall.tortuosity) == pytest.approx((60**2 * length, 1), rel=0.03)
    assert wall.tilt_deg == pytest.approx(np.degrees(np.arcsin(abs(normal[0]) / length)), abs=3)
    assert wall.angle_deg == pytest.approx(np.degrees(np.arctan2(normal[2], normal[1])) % 180, abs=3)


@pytest.mark.parametrize("spacing", [(1, 1), (3, 1), (0.5, 2)])
@pytest.mark.parametrize("degrees", [0, 5, 12, 20, 26.6, 35, 44, 60, 81, 90, 110, 150])
def test_a_wall_has_its_length_at_any_angle(degrees, spacing):
    (y, x), angle = grid(102, spacing), np.radians(degrees)
    labels = 1 + (y * np.cos(angle) + x * np.sin(angle) > 0)
    (wall,) = measure_junctions(labels, calibrated(labels, spacing)).itertuples()
    assert wall.length_um == pytest.approx(204 / max(abs(np.cos(angle)), np.sin(angle)), rel=0.02)
    assert (wall.angle_deg - degrees + 90) % 180 == pytest.approx(90, abs=1.5)
    assert wall.tortuosity == pytest.approx(1, abs=0.02)


def test_the_tortuosity_of_a_wave_and_of_a_ring():
    y, x = grid(100, (1, 1))
    labels = 1 + (y > 10 * np.sin(np.pi * x / 25))
    labels[np.hypot(y - 50, x) < 20] = 3
    wave, ring = measure_junctions(labels, labels).itertuples()
    assert wave.tortuosity == pytest.approx(
        np.hypot(1, 0.4 * np.pi * np.cos(np.pi * x / 25)).mean(), rel=0.02
    )
    assert np.isnan([ring.tortuosity, ring.angle_deg]).all()


def hexagons():
    centres = [(30 * np.sqrt(0.75) * row, 30 * (column + row % 2 / 2)) for row, column in np.ndindex(7, 7)]
    points = np.indices((150, 170)).reshape(2, -1).T + 0.3
    return KDTree(centres).query(points)[1].reshape(150, 170) + 1, np.array(centres) - 0.3


def test_the_shape_index_of_hexagons_and_of_a_cube():
    cells = measure_cells(*[hexagons()[0]] * 2).query("not touches_border")
    assert cells["shape_index"].to_numpy() == pytest.approx(3.722, rel=0.03)
    cube = np.pad(np.ones((4, 8, 8), int), 1)
    assert measure_cells(cube, calibrated(cube, (2, 1, 1)))["shape_index"].item() == pytest.approx(6)


def test_the_vertices_of_hexagons():
    labels, centres = hexagons()
    vertices = measure_vertices(labels, calibrated(labels * 0 + 7, (2, 2)))
    members = np.array([text.split() for text in vertices["labels"]], int)
    assert vertices[["y_um", "x_um"]].to_numpy() / 2 == pytest.approx(centres[members - 1].mean(1), abs=1)
    assert (vertices["cells"] == 3).all() and (vertices["mean_intensity"] == 7).all()
    inner = measure_cells(labels, labels).query("not touches_border")["label"]
    assert (np.bincount(members.ravel())[inner] == 6).all()


def test_a_rosette_is_one_vertex():
    y, x = grid(20, (1, 1))
    labels = 1 + (np.arctan2(y, x) % (2 * np.pi) // (0.4 * np.pi)).astype(int)
    assert measure_vertices(labels, labels)[["cells", "labels"]].to_numpy().tolist() == [[5, "1 2 3 4 5"]]


def test_four_cells_meet_at_a_vertex_in_a_volume():
    corners = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
    labels = 1 + np.tensordot(corners, grid(10, (2, 1, 1)), 1).argmax(0)
    (vertex,) = measure_vertices(labels, calibrated(labels, (2, 1, 1))).itertuples()
    assert (vertex.z_um, vertex.y_um, vertex.x_um, vertex.cells) == pytest.approx((9.3, 9.6, 9.6, 4), abs=1)


@pytest.mark.parametrize("spacing", [(0.5, 0.5), (1, 0.25), (1.5, 0.5, 0.5)])
def test_the_cortex_is_a_shell_of_the_chosen_width(spacing):
    radius = np.linalg.norm(grid(18, spacing), axis=0)
    labels = (radius < 15).astype(int)
    (cell,) = measure(labels, calibrated(radius, spacing), cortex=4)[0].itertuples()
    shell = radius[(radius > 11) & (radius < 15)]
    assert cell.cortex_mean_intensity == pytest.approx(shell.mean(), rel=0.01)
    assert cell.cortex_total_intensity == pytest.approx(shell.sum(), rel=0.04)
    assert cell.total_intensity == pytest.approx(radius[radius < 15].sum())


def test_a_recipe_s_widths_are_in_its_diameter_s_unit():
    image, recipe = calibrated(np.ones((4, 4)), (0.5, 0.5)), Recipe(cortex_width=3, band_width=5)
    assert chosen_widths(recipe, image) == {"cortex": 1.5, "band": 2.5}
    assert chosen_widths(recipe.replace(diameter_unit="um"), image) == {"cortex": 3, "band": 5}


def test_the_image_s_border_has_no_cortex():
    labels = np.repeat([[1, 2]] * 9, 10, axis=1)
    assert measure(labels, labels, cortex=3)[0]["cortex_total_intensity"].tolist() == [27, 54]


@pytest.mark.parametrize("degrees", [0, 20, 45])
@pytest.mark.parametrize("band", [3, 8])
def test_a_band_has_the_chosen_width(degrees, band):
    (y, x), angle = grid(60, (0.5, 0.5)), np.radians(degrees)
    distance = y * np.cos(angle) + x * np.sin(angle)
    junctions = measure(1 + (distance > 0), calibrated(abs(distance), (0.5, 0.5)), band=band)[1]
    assert junctions["mean_intensity"].item() == pytest.approx(band / 4, rel=0.04)


@pytest.mark.parametrize("degrees", [10, 75, 140, 250])
def test_polarity_and_asymmetry(degrees):
    y, x = grid(40, (1, 1))
    angle = np.arctan2(-y, x) - np.radians(degrees)
    data = np.stack([1 + 0.8 * np.cos(2 * angle), 1 + 0.6 * np.cos(angle)])
    image = Image(data, "CYX", channel_names=("both", "one"))
    (cell,) = measure_cells((np.hypot(y, x) < 30).astype(int), image).itertuples()
    found = cell.polarity_both, cell.asymmetry_both, cell.polarity_one, cell.asymmetry_one
    assert found == pytest.approx((0.4, 0, 0, 0.3), abs=0.02)
    assert (cell.polarity_deg_both, cell.asymmetry_deg_one) == pytest.approx((degrees % 180, degrees), abs=1)


def test_an_even_stain_has_no_polarity_on_a_long_cell():
    labels = np.pad(np.ones((6, 40), int), 3)
    assert measure_cells(labels, 5.0 * labels)["polarity"].item() == pytest.approx(0)


def test_nuclei_are_paired_with_the_cell_that_holds_most_of_them():
    labels = np.repeat([[1, 2, 3]] * 10, 10, axis=1)
    nuclei = np.zeros_like(labels)
    nuclei[2:6, 6:11], nuclei[1:3, 22:24], nuclei[5:8, 22:25] = 40, 8, 9
    image = calibrated(np.where(nuclei, 50, 10 * labels), (0.5, 0.5))
    cells = measure(labels, image, nuclei=nuclei)[0]
    expected = {
        "nuclei": [1, 0, 2],
        "nucleus_label": [40, 0, 9],
        "nucleus_area_um2": [4, 0, 3.25],
        "nucleus_mean_intensity": [50, np.nan, 50],
        "nucleus_total_intensity": [800, 0, 650],
        "cytoplasm_mean_intensity": [10, 20, 30],
        "cytoplasm_total_intensity": [840, 1920, 2610],
        "nucleus_to_cytoplasm": [5, np.nan, 5 / 3],
    }
    assert_frame_equal(cells[list(expected)], pd.DataFrame(expected), check_dtype=False)


def test_sizes_follow_a_surface():
    """A disc, cut in two, on a sheet that is rolled into a cylinder of radius 40."""
    y, x = grid(30, (0.5, 0.5))
    unrolled = 40 * np.arcsin(x / 40)
    labels = ((np.hypot(unrolled, y) < 25) * (1 + (y > unrolled)))[None]
    height = np.sqrt(40**2 - x**2)[None] / 2
    cells, junctions = measure(labels, calibrated(labels, (2, 0.5, 0.5)), height=height)
    assert cells["area_um2"].to_numpy() == pytest.approx(np.pi * 25**2 / 2, rel=0.01)
    assert cells["perimeter_um"].to_numpy() == pytest.approx(np.pi * 25 + 50, rel=0.02)
    assert junctions["length_um"].item() == pytest.approx(50, rel=0.02)
    disc = (np.hypot(np.sqrt(2) * x, y) < 25).astype(int)[None]  # on a plane at 45°
    (cell,) = measure(disc, calibrated(disc, (2, 0.5, 0.5)), height=20 + x[None] / 2)[0].itertuples()
    assert (cell.major_axis_um, cell.minor_axis_um, cell.centroid_z_um) == pytest.approx(
        (50, 50, 40), rel=0.01
    )


@both_dimensions
def test_a_filter_changes_nothing_about_the_cells_that_stay(shape):
    labels, image, completed = tissue(*shape)
    kept = labels * (labels % 3 != 1)
    options = {"nuclei": np.roll(labels, 3), "band": 1.5}
    cells, junctions = measure(labels, image, completed, **options)
    stay = cells.query("label % 3 != 1"), junctions.query("label_a % 3 != 1 and label_b % 3 != 1")
    for found, expected in zip(
        measure(kept, image, completed, unfiltered=labels, **options), stay, strict=True
    ):
        assert_frame_equal(found, expected.reset_index(drop=True))
    vertices = measure_vertices(kept, image, unfiltered=labels).drop(columns="labels")
    assert len(vertices.merge(measure_vertices(labels, image))) == len(vertices) > 5


def test_proportions_without_a_unit_are_measured_in_pixels_along_x():
    labels = np.ones((2, 3, 4), int)
    assert measure_cells(labels, Image(labels, "ZYX", proportions=(2, 0.5, 0.5)))["volume_px3"].item() == 96
    assert measure_cells(labels, Image(labels, "ZYX"))["volume_px3"].item() == 24


def test_a_junction_s_intensity_and_completed_share():
    labels = np.ones((20, 10), int)
    labels[:, 5:] = 7
    completed = np.zeros(labels.shape, bool)
    completed[:5, 4] = True
    data = np.where(labels == 1, 200, 250).astype(np.uint8)
    (junction,) = measure_junctions(labels, Image(data, "YX", (0.5, 2)), completed).to_dict("records")
    expected = {"label_a": 1, "label_b": 7, "length_um": 10, "mean_intensity": 225, "completed_share": 0.25}
    assert junction == pytest.approx({"frame": 0, "angle_deg": 90, "tortuosity": 1} | expected)


@both_dimensions
def test_blocks_of_lazy_arrays_give_the_same_tables(shape, monkeypatch):
    labels, image, completed = tissue(*shape)
    options = {"nuclei": np.roll(labels, 3), "cortex": 2, "band": 3}
    whole = *measure(labels, image, completed, **options), measure_vertices(labels, image)
    monkeypatch.setattr(blocks, "SIDE", 32)
    monkeypatch.setitem(frames.STEP, len(shape), (11,) * len(shape))
    lazy = Image(da.from_array(image.data), image.axes, image.spacing)
    labels = da.from_array(labels, 15)
    parts = *measure(labels, lazy, completed, **options), measure_vertices(labels, lazy)
    for found, expected in zip(parts, whole, strict=True):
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
    assert_frame_equal(measure_vertices(labels * 0, image), measure_vertices(labels, image)[:0])


def test_refusals():
    labels, image, _ = tissue(20, 30)
    for wrong, message in [(labels.T, "shape"), (labels / 2, "whole numbers"), (-labels, "negative")]:
        with pytest.raises(CurvsegError, match=message):
            measure(wrong, image)
    for options, message in [
        ({"cortex": 0}, "above 0"),
        ({"band": 1e9}, "up to 50 um"),
        ({"nuclei": labels.T}, "shape"),
        ({"nuclei": labels / 2}, "whole numbers"),
        ({"height": labels}, "Z axis"),
    ]:
        with pytest.raises(CurvsegError, match=message):
            measure(labels, image, **options)
