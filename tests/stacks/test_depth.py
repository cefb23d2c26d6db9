import dask.array as da
import numpy as np
import pytest

from napari_curvseg.samples.tissue import epithelium, nuclei
from napari_curvseg.stacks.image import Image


@pytest.mark.parametrize("depth", [1, 3, 6])
def test_the_distance_between_planes_is_estimated(depth):
    walls, cells = epithelium((36, 64, 64), 22)
    for volume in (walls, nuclei(cells, 14)[0]):
        assert Image(volume[::depth], "ZYX").voxel == pytest.approx((depth, 1, 1), rel=0.3)


def test_the_estimate_holds_for_any_layout_and_gives_way_to_what_is_stated():
    volume = epithelium((10, 64, 64), 22, spacing=(4, 1, 1))[0]
    movie = np.stack([1000 * volume, 0 * volume], -1)[None]
    movie[0, 0, 0, 0] = np.nan
    assert Image(da.from_array(movie), "TZYXC").voxel == pytest.approx(Image(volume, "ZYX").voxel, rel=0.1)
    assert Image(volume, "ZYX", (3, 2, 2)).voxel == (3, 2, 2)
    assert Image(volume, "ZYX", proportions=(3, 2, 2)).voxel == (1.5, 1, 1)


def test_noise_and_blank_stacks_count_as_cubes():
    for volume in (np.zeros((5, 40, 40)), np.random.default_rng(0).random((5, 40, 40)), np.ones((2, 1, 3))):
        assert Image(volume, "ZYX").voxel == (1, 1, 1)
