import dask.array as da
import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter
from widgets.user import centre, neighbours

import napari_curvseg as cs
from napari_curvseg.samples.tissue import epithelium
from napari_curvseg.widgets.panels.input_rows import parse_sizes

SETTINGS = {"preset": "bright-membranes", "diameter": 24}
same = np.testing.assert_array_equal


def expected(image, **options):
    return cs.segment(image, **SETTINGS, **options).labels


@pytest.fixture(scope="module")
def stack(tissue):
    return np.stack([tissue[0], tissue[0][::-1], tissue[0][:, ::-1]])


def test_a_bare_stack_asks_for_its_axes(user, stack):
    user.viewer.add_image(stack, name="a")
    assert user.control("Segment", "axes").native.currentText() == "choose…"
    user.run(**SETTINGS)
    assert "choose its Axes" in user.status and user.names == ["a"]
    user.run(axes="TYX")
    same(user["a cells"], expected(stack, axes="TYX", track=True))
    assert not user.offers("Segment", "z") and not user.offers("Segment", "channel")
    user.run(axes="CYX", channel=1)
    same(user["a cells"], expected(stack[1]))


def test_axes_and_spacing_come_from_the_layer_or_else_from_its_file(user, tmp_path):
    volume = (100 * epithelium((12, 72, 72), 24, spacing=(3, 1, 1))[0].clip(0)).astype(np.uint8)
    labels = expected(volume, axes="ZYX", z="3d", spacing=(1.5, 0.5, 0.5))
    user.viewer.add_image(volume, name="a", axis_labels=tuple("zyx"), scale=(1500, 500, 500), units="nm")
    user.run(**SETTINGS, z="3d")
    same(user["a cells"], labels)
    assert user.features("a cells")["volume_nm3"][1] == pytest.approx((labels == 1).sum() * 1500 * 500 * 500)
    user.viewer.layers.clear()
    metadata = {"axes": "ZYX", "spacing": 1.5, "unit": "um"}
    tifffile.imwrite(tmp_path / "b.tif", volume, imagej=True, resolution=(2, 2), metadata=metadata)
    user.viewer.open(tmp_path / "b.tif", plugin=None)
    user.run(**SETTINGS, z="3d")
    same(user["b cells"], labels)
    assert user.control("Segment", "spacing").native.placeholderText() == "1.5, 0.5, 0.5"


def test_a_projection_shows_on_every_plane_and_channel(user, stack):
    data = np.stack([0 * stack, stack], 1)
    user.viewer.add_image(data, name="a", axis_labels=("z", "channel", "y", "x"), scale=(2, 1, 1, 1))
    user.run(**SETTINGS, z="projection", channel=1)
    labels, layer = expected(stack.max(0)), user.viewer.layers["a cells"]
    assert user.viewer.dims.nsteps == data.shape
    for z, channel in np.ndindex(3, 2):
        user.viewer.dims.current_step = (z, channel, 0, 0)
        assert layer.get_value((2 * z, channel, 60, 70), world=True) == labels[60, 70]


def test_split_channels_are_measured_together_and_can_be_combined(user, stack):
    other = user.viewer.add_image(stack[2].copy(), name="other")
    _, membranes = user.viewer.add_image(stack[:2], channel_axis=0, name=["red", "green"])
    user.run(image=membranes, **SETTINGS)
    same(user["green cells"], expected(stack[1]))
    assert [*user.features("green cells").filter(regex="^mean_intensity")] == [
        "mean_intensity_red",
        "mean_intensity_green",
    ]
    user.run(combine=True)
    same(user["green cells"], expected(stack[:2], axes="CYX"))
    user.run(boundary_map=other)
    same(user["green cells"], expected(stack[2], boundary="map"))


def test_a_nuclei_layer_gives_each_nucleus_one_cell(user, tissue):
    image, truth = tissue
    spots = np.zeros(image.shape, np.float32)
    places = [centre(truth, label) for label in np.unique(truth)]
    spots[tuple(np.transpose(places))] = 1
    nuclei = gaussian_filter(spots, 3)
    user.viewer.add_image(image, name="a")
    assert not user.offers("Segment", "nuclei")
    user.run(**SETTINGS, level=0.95, nuclei=user.viewer.add_image(nuclei, name="dapi"))
    same(user["a cells"], expected(np.stack([image, nuclei]), axes="CYX", nuclei_channel=1, level=0.95))
    assert user["a cells"].max() > expected(image, level=0.95).max()


def test_a_multiscale_layer_is_read_in_full_unless_a_level_is_picked(user, tissue):
    full = np.kron(tissue[0], np.ones((2, 2), np.float32))
    user.viewer.add_image(
        [da.from_array(full, 100), da.from_array(tissue[0], 100)], name="a", multiscale=True
    )
    user.run(preset="bright-membranes", diameter=48)
    same(user["a cells"], cs.segment(full, "bright-membranes", 48).labels)
    mask = user.viewer.add_labels(np.kron(tissue[1] > 9, np.ones((2, 2), int)))
    user.run(resolution=1, mask=mask)
    same(user["a cells"], expected(tissue[0], mask=tissue[1] > 9))
    assert user.viewer.layers["a cells"].data_to_world((10, 20)) == pytest.approx((20.5, 40.5))


def test_previews_lie_where_they_were_taken_and_give_way_to_the_whole(user, stack):
    user.viewer.add_image(stack, name="a", axis_labels=tuple("tyx"), scale=(5, 2, 2), translate=(0, 30, 0))
    user.viewer.dims.set_current_step(0, 2)
    user.run(**SETTINGS, extent="plane")
    preview = user.viewer.layers["a preview"]
    same(preview.data[0], expected(stack[2]))
    assert preview.translate == pytest.approx((10, 30, 0))
    user.set("Segment", level=0.95)
    same(preview.data[0], expected(stack[2], level=0.95))
    camera = user.viewer.scene.camera
    camera.center, camera.zoom = (30 + 2 * 64, 2 * 80), max(user.viewer.canvas.size) / (2 * 70)
    user.run(extent="view", level=0.5)
    (_, top, left), (_, height, width) = (
        np.rint((preview.translate - (0, 30, 0)) / 2).astype(int),
        preview.data.shape,
    )
    assert max(height, width) in (70, 71) and (top + height // 2, left + width // 2) == (64, 80)
    same(preview.data[0], expected(stack[2, top : top + height, left : left + width]))
    user.run(extent="whole")
    assert user.names == ["a", "a cells", "a tracks"]


def test_a_preview_uses_what_auto_chooses_for_the_whole(user, tissue):
    image = np.stack([tissue[0], tissue[0], epithelium((128, 160), 12)[0]])
    user.viewer.add_image(image, name="a", axis_labels=tuple("tyx"))
    user.run()
    whole = user.session.job.chosen
    user.viewer.dims.set_current_step(0, 2)
    user.run(extent="plane")
    assert user.session.job.chosen == whole
    same(user["a preview"][0] > 0, user["a cells"][2] > 0)
    assert user["a preview"].max() == len(np.setdiff1d(user["a cells"][2], 0))
    user.viewer.layers.remove("a preview")
    user.press("Correct", "merge")
    assert not user.session.alarmed


def test_a_tiled_result_stays_lazy_under_the_slider_and_the_tools(user, tissue, small_tiles):
    user.viewer.add_image(da.from_array(tissue[0], 64), name="a")
    user.run("Segment", **SETTINGS)
    user.set("Segment", level=0.9)
    full, *_, coarsest = user.viewer.layers["a cells"].data
    assert isinstance(full, da.Array) and isinstance(coarsest, np.ndarray)
    same(full, expected(tissue[0], tile=96, level=0.9))
    user.set("Segment", level=0.5)
    before = np.asarray(user.viewer.layers["a cells"].data[0])
    user.press("Correct", "delete")
    user.click((64, 96))
    full, *_, coarsest = user.viewer.layers["a cells"].data
    same(full, before * (before != before[64, 96]))
    same(coarsest, np.asarray(full)[::8, ::8])


@pytest.mark.parametrize(("widget", "view"), [("Edges", "completed contours"), ("Cut", "boundary map")])
def test_the_stages_of_a_tiled_image_are_shown_for_the_area_on_view(user, tissue, small_tiles, widget, view):
    user.viewer.add_image(da.from_array(tissue[0], 64), name="a")
    user.set("Segment", **SETTINGS)
    user.run(widget)
    layer = user.viewer.layers[f"a {view}"]
    assert layer.data.shape == (80, 80) and layer.data.any() and tuple(layer.translate) == (24, 40)
    assert "area on view" in user.status and "a preview" not in user.names


def test_drawn_seeds_walls_and_mask_steer_the_run(user, tissue):
    user.viewer.add_image(tissue[0], name="a", scale=(2, 2), translate=(40, 0))
    user.run(**SETTINGS)
    before = user["a cells"]

    def world(*point):
        return user.viewer.layers["a"].data_to_world(point)

    (y, x), (v, u) = centre(before, before[40, 40]), centre(before, before[90, 110])
    user.press("Segment", "steer")
    user.press("Segment", "draw_seeds")
    user.click(world(y, x - 3), world(y, x + 3))
    user.press("Segment", "draw_walls")
    user.drag(*(world(row, u) for row in range(v - 15, v + 16, 6)))
    user.press("Segment", "draw_mask")
    user.drag(
        *(
            world(*corner)
            for corner in [(2, 80), (20, 150), (64, 158), (125, 140), (125, 20), (64, 1), (20, 20), (9, 50)]
        )
    )
    user.viewer.layers["a mask"].add_ellipses([[4, 154], [3, 3]])
    user.run()
    after = user["a cells"]
    assert 0 != after[y, x - 3] != after[y, x + 3] != 0
    assert after[v, u - 4] != after[v, u + 4] and before[v, u - 4] == before[v, u + 4]
    assert not after[:10, :10].any() and after[64, 5:155].all() and after[4, 154]

    strokes, (p, q) = np.zeros(before.shape, int), neighbours(before, 64)
    strokes[p] = strokes[q] = 3
    user.run(seeds=user.viewer.add_labels(strokes, scale=(2, 2), translate=(40, 0)))
    assert user["a cells"][p] == user["a cells"][q]


def test_a_line_across_a_cell_sets_the_diameter(user, tissue):
    user.viewer.add_image(tissue[0], name="a", scale=(0.5, 0.5), units="um")
    for unit, length in (("px", 25), ("um", 12.5)):
        user.set("Segment", diameter_unit=unit)
        user.press("Segment", "draw_diameter")
        user.drag((20, 20), (25, 25), (27.5, 30))
        assert user.session.recipe.diameter == pytest.approx(length, rel=0.03)
        assert user.names == ["a"]


def test_a_mask_of_another_shape_is_refused(segmented):
    segmented.run(mask=segmented.viewer.add_labels(np.ones((9, 9), int), name="small"))
    assert "small has shape (9, 9)" in segmented.status
    segmented.viewer.layers.remove("small")
    segmented.run()
    assert not segmented.session.alarmed


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("", None),
        ("0.2", (0.2, 0.2)),
        ("1.5,0.2, 0.2", (1.5, 0.2, 0.2)),
        ("1,5 0,2 0,2", (1.5, 0.2, 0.2)),
        ("3,1,1", (3, 1, 1)),
    ],
)
def test_pixel_sizes_as_people_type_them(text, sizes):
    assert parse_sizes(text) == sizes
