"""Every arrangement of axes must give what the plain plane or volume gives."""

import itertools
import tracemalloc
from functools import cache

import numpy as np
import pytest
from agreement import object_f1, same_segments

import napari_curvseg as cs
from napari_curvseg.samples.tissue import epithelium
from napari_curvseg.stacks import pipeline

PLANES = np.stack([epithelium((64, 80), 18, seed=seed)[0] for seed in range(4)])


def segment(image, **options):
    return cs.segment(image, "bright-membranes", 18, **options)


def running_on(planes):
    labels = np.stack([segment(plane).labels for plane in planes])
    return labels + np.cumsum([0, *labels.max((1, 2))[:-1]])[:, None, None]


@pytest.fixture(params=["short", "long"])
def movie_length(request, monkeypatch):
    if request.param == "long":
        monkeypatch.setattr(pipeline, "MOST_KEPT", 0)


@pytest.mark.parametrize("options", [{"axes": "TYX"}, {"axes": "ZYX", "z": "planes"}])
def test_frames_are_segmented_alone_and_numbered_on(options, movie_length):
    result = segment(PLANES, **options)
    assert type(result.labels) is np.ndarray and result.labels.dtype == np.int32
    np.testing.assert_array_equal(result.labels, running_on(PLANES))
    assert result.count == result.labels.max()
    np.testing.assert_array_equal(result.completed, [segment(plane).completed for plane in PLANES])
    np.testing.assert_array_equal(result.frames[2].labels, segment(PLANES[2]).labels)


def test_n_segments_counts_in_each_frame(movie_length):
    result = segment(PLANES, axes="TYX", n_segments=5)
    assert [len(np.unique(frame)) for frame in result.labels] == [5] * 4
    assert result.hierarchy.labels(n_segments=7).max() == 28
    np.testing.assert_array_equal(result.labels[0], segment(PLANES[0], n_segments=5).labels)


def test_a_result_is_read_out_again_without_the_stages(movie_length, monkeypatch):
    result, expected = segment(PLANES, axes="TYX"), segment(PLANES, axes="TYX", level=0.7, drop_border=True)
    np.testing.assert_array_equal(result.read_out(expected.recipe).frames[1].table, expected.tables[1])
    monkeypatch.setattr("napari_curvseg.engine.stages.cut", None)
    np.testing.assert_array_equal(result.read_out(expected.recipe).labels, expected.labels)
    assert result.read_out(result.recipe, 3).count == 12


def test_each_frame_gets_its_direct_k_way_cut(movie_length):
    movie = PLANES[:2, :40, :40]
    result = cs.segment(movie, "yu", 18, axes="TYX", n_segments=4)
    for count, labels in ((4, result.labels), (3, result.read_out(result.recipe, 3).labels)):
        assert same_segments(labels[1], cs.segment(movie[1], "yu", 18, n_segments=count).labels)


def test_a_movie_has_one_diameter():
    movie = np.stack([epithelium((128, 128), size)[0] for size in (14, 20, 40)])
    result = cs.segment(movie, axes="TYX")
    for frame, labels in zip(movie, result.labels, strict=True):
        assert same_segments(labels, cs.segment(frame, recipe=result.recipe).labels)


def test_a_long_movie_takes_little_more_memory_than_its_labels(monkeypatch):
    monkeypatch.setattr(pipeline, "MOST_KEPT", 2**16)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    movie = np.broadcast_to(epithelium((128, 128), 18)[0], (60, 128, 128))
    segment(movie[:5], axes="TYX")
    tracemalloc.start()
    labels = segment(movie, axes="TYX").labels
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * labels.nbytes


def test_a_channel_is_chosen_or_the_channels_are_combined():
    image, truth = epithelium((96, 96), 18, broken=0, noise=0.02)
    upper = np.indices(image.shape)[0] < 48
    stains = np.stack([np.where(upper, image, 0.12), 900 * np.where(upper, 0.12, image)])
    combined, chosen = (segment(stains, axes="CYX", channel=channel).labels for channel in (None, 1))
    np.testing.assert_array_equal(chosen, segment(stains[1]).labels)
    assert object_f1(truth, combined) > 0.85 > object_f1(truth, chosen)
    with pytest.raises(cs.CurvsegError, match="no channel 2; the image has 2"):
        segment(stains, axes="CYX", channel=2)


@pytest.mark.parametrize("tile", [None, 128])
def test_a_projection_segments_the_maximum_and_keeps_its_axis(tile):
    labels = segment(PLANES, axes="ZYX", z="projection", tile=tile).labels
    np.testing.assert_array_equal(labels, segment(PLANES.max(0)).labels[None])


@pytest.mark.parametrize(
    ("axes", "where", "kept"),
    [
        ("TCZYX", np.s_[None, None, None], np.s_[None, None]),
        ("YXZ", np.s_[..., None], np.s_[..., None]),
        ("ZYXC", np.s_[None, ..., None], np.s_[None]),
        (None, np.s_[None], np.s_[None]),
    ],
)
@pytest.mark.parametrize("tile", [None, 128])
def test_singleton_axes_are_kept(axes, where, kept, tile):
    labels = segment(PLANES[0][where], axes=axes, tile=tile).labels
    np.testing.assert_array_equal(labels, segment(PLANES[0]).labels[kept], strict=True)


@pytest.mark.parametrize("z", ["3d", "planes", "projection"])
@pytest.mark.parametrize("tile", [None, 16])
def test_any_order_of_axes_gives_the_same_labels(z, tile):
    image = np.random.default_rng(0).random((2, 2, 3, 20, 24))
    options = {"z": z, "spacing": (2, 1, 1), "tile": tile, "preset": "bright-membranes", "diameter": 8}
    expected = np.asarray(cs.segment(image, axes="TCZYX", **options).labels)
    for order in list(itertools.permutations("TCZYX"))[7::37]:
        turned = image.transpose(["TCZYX".index(role) for role in order])
        labels = cs.segment(turned, axes="".join(order), **options).labels
        kept = ["TZYX".index(role) for role in order if role != "C"]
        np.testing.assert_array_equal(labels, expected.transpose(kept))


@pytest.mark.parametrize("shape", [(20, 64, 80), (3, 64, 80), (64, 80, 2), (2, 64, 80, 3)])
def test_an_ambiguous_array_asks_for_its_axes(shape):
    with pytest.raises(cs.CurvsegError, match="time, channels or depth"):
        segment(np.zeros(shape))


@pytest.mark.parametrize("axes", ["YX", "TTYX", "QYX", "TCZ"])
def test_axes_that_do_not_fit_are_refused(axes):
    with pytest.raises(cs.CurvsegError, match="do not fit"):
        segment(PLANES, axes=axes)


@pytest.mark.parametrize("axes", ["TYX", "ZYX"])
def test_masked_and_missing_pixels_are_0_at_every_level(axes, movie_length):
    image, mask = PLANES.copy(), np.indices(PLANES.shape[1:]).sum(0) < 90
    image[1, 10:20, 10:20] = image[3] = np.nan
    hierarchy = segment(image, axes=axes, mask=mask).hierarchy
    for level in (0, 0.5, 1):
        np.testing.assert_array_equal(hierarchy.labels(level) > 0, mask & np.isfinite(image))


def test_one_planes_mask_serves_any_order_of_axes():
    mask = np.indices(PLANES.shape[1:]).sum(0) < 90
    labels = segment(np.moveaxis(PLANES, 0, -1), axes="YXT", mask=mask).labels
    np.testing.assert_array_equal(np.moveaxis(labels, -1, 0), segment(PLANES, axes="TYX", mask=mask).labels)


def test_a_fourth_stain_is_not_taken_for_alpha():
    stains = np.stack([0 * PLANES[0]] * 3 + [PLANES[0]])
    labels = segment(np.moveaxis(stains, 0, -1), axes="YXC").labels
    np.testing.assert_array_equal(labels, segment(stains, axes="CYX").labels)


def test_the_diameter_comes_from_where_the_cells_are():
    tissue = np.pad(epithelium((256, 256), 30)[0], [(0, 0), (0, 1024)], "symmetric")
    slide = cs.Image(np.pad(tissue, [(0, 0), (0, 2560)]), "YX")
    found = (pipeline.Pipeline(image).resolve(cs.Recipe()) for image in (slide, cs.Image(tissue, "YX")))
    assert next(found).diameter == pytest.approx(next(found).diameter, rel=0.15)


def test_a_map_of_several_classes_asks_for_one():
    with pytest.raises(cs.CurvsegError, match="2 channels, one for each class"):
        segment(np.stack([PLANES[0], 1 - PLANES[0]]), axes="CYX", boundary="map")


def test_a_mask_of_another_shape_is_refused():
    with pytest.raises(cs.CurvsegError, match=r"mask has shape \(64, 64\)"):
        segment(PLANES, axes="TYX", mask=np.ones((64, 64)))


@pytest.mark.parametrize("scale", [1, 255])
def test_a_boundary_map_stands_in_for_the_filters(scale):
    walls, truth = epithelium((128, 128), 18, broken=0, noise=0)
    probability = ((walls - 0.15) * 2).clip(0, 1)
    result = cs.segment(probability * scale, "boundary-map", 18)
    assert np.corrcoef(result.edges.energy.ravel(), probability.ravel())[0, 1] > 0.99
    assert object_f1(truth, result.labels) > 0.9


def linked(planes):
    """Planes' segments chained into cells, wherever one has an IoU above 0.4 with one of the plane before."""
    cells = planes.copy()
    for before, plane, own in zip(cells, cells[1:], planes[1:], strict=False):
        for segment in np.unique(own):
            under = np.bincount(before[own == segment])
            if under.max() > 0.4 * np.sum((own == segment) | (before == under.argmax())):
                plane[own == segment] = under.argmax()
    return cells


@cache
def truth_volume_and_planes(broken):
    image, truth = epithelium((24, 96, 96), 24, broken=broken, spacing=(3, 1, 1))
    options = {"axes": "ZYX", "spacing": (3, 1, 1)}
    return truth, *(
        cs.segment(image, "bright-membranes", 24, z=z, **options).labels for z in ("3d", "planes")
    )


@pytest.mark.parametrize("broken", [0.4, 1])
def test_3d_beats_plane_by_plane_on_a_volume_with_gaps(broken):
    truth, volume, planes = truth_volume_and_planes(broken)
    assert object_f1(truth, volume) > max(object_f1(truth, linked(planes)), 0.8)


def test_completion_closes_gaps_in_3d():
    image, truth = epithelium((24, 96, 96), 24, broken=1, spacing=(3, 1, 1))
    filters = {"edge_method": "contours", "axes": "ZYX", "spacing": (3, 1, 1)}
    volume, without = (
        cs.segment(image, "bright-membranes", 24, gap=gap, **filters).labels for gap in (None, 0)
    )
    assert object_f1(truth, volume) > object_f1(truth, without) + 0.02
