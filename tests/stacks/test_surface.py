"""A sheet draped over a dome, under a second sheet and debris."""

import dask.array as da
import numpy as np
import pytest
from events import errors, whole_cells

import napari_curvseg as cs
from napari_curvseg.samples.sheets import dome, draped
from napari_curvseg.samples.tissue import epithelium, nuclei
from napari_curvseg.stacks.resolve import resolve

PICTURE, TRUTH = epithelium((150, 180), 20, broken=0, noise=0)
HEIGHT = dome(PICTURE.shape, 10, 8)
STACK = draped(PICTURE, HEIGHT, 24, second=1.5, debris=3)
OPTIONS = {"preset": "bright-membranes", "diameter": 20, "z": "surface"}


def test_a_sheet_is_recognised_followed_and_measured_along_its_slopes():
    with pytest.warns(UserWarning, match="one thin sheet"):
        result = cs.segment(STACK, axes="ZYX", spacing=(4, 1, 1))
    assert result.labels.shape == result.height.shape == result.projection.shape == (1, 150, 180)
    assert abs(result.height - HEIGHT).max() < 1
    assert errors(TRUTH[None], result.labels) <= 2
    stretch = np.sqrt(1 + sum((4 * slope) ** 2 for slope in np.gradient(HEIGHT)))
    cells = cs.Project.of(cs.Corrections(result)).measure()[0].set_index("label")
    cells = cells.loc[list(whole_cells(result.labels[0]))]
    assert np.allclose(cells.area_um2, np.bincount(result.labels.ravel(), stretch.ravel())[cells.index], 0.03)
    assert stretch.max() > 1.1


@pytest.mark.parametrize(
    ("choice", "shift"), [({"sheet": "first"}, -7), ({"sheet": "last", "surface_offset": 2}, 2)]
)
def test_the_other_sheet_or_an_offset_can_be_chosen(choice, shift):
    height = cs.segment(STACK, axes="ZYX", **OPTIONS, **choice).height
    assert np.median(abs(height - HEIGHT - shift)) < 0.3


def test_each_frame_has_its_surface_and_all_channels_follow_it(tmp_path):
    movie = np.stack([STACK, np.roll(STACK, 2, 0)])
    image = np.stack([np.broadcast_to(np.arange(24)[:, None, None], movie.shape), movie], -1).astype("f4")
    result = cs.segment(image, axes="TZYXC", channel=1, track=True, **OPTIONS)
    assert np.allclose(result.height[1], result.height[0] + 2, atol=0.3)
    assert np.allclose(result.projection[..., 0], result.height, atol=0.01)
    assert (result.labels[0] == result.labels[1]).mean() > 0.97
    paths = cs.export(result, tmp_path / "dome.ome.tif")
    assert np.array_equal(cs.read_image(paths["height"]).data.squeeze(), result.height.squeeze())
    assert np.array_equal(
        cs.read_image(paths["projection"]).data[:, 1].squeeze(), result.projection[:, 0, ..., 1]
    )


def test_tiles_of_a_lazy_stack_share_one_surface():
    whole = cs.segment(STACK, axes="ZYX", **OPTIONS)
    tiled = cs.segment(da.from_array(STACK, (8, 64, 64)), axes="ZYX", tile=100, **OPTIONS)
    assert np.allclose(tiled.projection.compute(), whole.projection, atol=1e-4)
    assert errors(whole.labels, tiled.labels.compute()) <= 2


def test_a_maximum_projection_has_its_outputs_too():
    result = cs.segment(STACK, axes="ZYX", **OPTIONS | {"z": "projection"})
    assert (result.projection == STACK.max(0)).all()
    assert (result.height == STACK.argmax(0)).all()
    assert cs.segment(PICTURE, "bright-membranes", 20).projection is None


def test_volumes_nuclei_and_stacks_with_a_mask_in_3d_stay_in_3d():
    volume = epithelium((24, 70, 70), 20)[0]
    layer = draped(nuclei(TRUTH, 15, noise=0)[0], HEIGHT, 24, second=0, debris=0)
    for stack, mask in [
        (volume, None),
        (np.pad(volume, [(20, 20), (0, 0), (0, 0)]), None),
        (epithelium((12, 72, 72), 24, spacing=(3, 1, 1))[0], None),
        (layer, None),
        (STACK, STACK > 0),
    ]:
        assert resolve([cs.Image(stack, "ZYX")], cs.Recipe(diameter=20), mask).z == "3d"


@pytest.mark.parametrize(
    "stack", [np.zeros((3, 5, 7)), np.full((2, 20, 20), np.nan), np.ones((4, 1, 30), bool)]
)
def test_a_stack_without_a_sheet_still_has_a_height(stack):
    assert np.isfinite(cs.segment(stack, axes="ZYX", **OPTIONS).height).all()
