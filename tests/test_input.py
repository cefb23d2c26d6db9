"""The same picture gives the same cells however it is stored, and what is unusable is explained."""

import dask.array as da
import numpy as np
import pytest
from agreement import object_f1
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from skimage.measure import label

import napari_curvseg as cs
from napari_curvseg.engine.recipe import presets
from napari_curvseg.samples.tissue import epithelium

FLOATS, TRUTH = epithelium((200, 240), 24)
BYTES = np.rint(np.clip(FLOATS + 0.1, 0, 1) * 255).astype(np.uint8)
PRESETS = [name for name in presets.PRESETS if name not in ("leung-malik", "yu")]


def segment(image, **options):
    return np.asarray(cs.segment(image, "bright-membranes", 24, **options).labels)


STORED = {
    "12 bits": lambda a: a.astype(np.uint16) * 16,
    "with an offset": lambda a: a.astype(np.uint16) + 30000,
    "signed": lambda a: (a.astype(int) - 128).astype(np.int8),
    "big-endian": lambda a: a.astype(">u2"),
    "float16": lambda a: a.astype(np.float16),
    "float32": lambda a: a / np.float32(256),
    "tiny": lambda a: a * 2.0**-200,
    "huge": lambda a: a * 2.0**200,
    "Fortran order": np.asfortranarray,
    "reversed strides": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "lists": np.ndarray.tolist,
    "lazy": lambda a: da.from_array(a, chunks=64),
    "RGB": lambda a: np.dstack([a] * 3),
    "RGBA": lambda a: np.dstack([a, a, a, np.full_like(a, 255)]),
}


@pytest.mark.parametrize("form", STORED)
def test_storage_does_not_matter(form):
    assert np.mean(segment(STORED[form](BYTES)) != segment(BYTES)) < 1e-3


def test_segments_are_connected_and_numbered_by_their_first_pixels_on_every_run():
    image = FLOATS.copy()
    image.flags.writeable = False
    result = cs.segment(image)
    np.testing.assert_array_equal(result.labels, cs.segment(FLOATS).labels)
    assert result.labels.dtype == np.int32
    for level in np.linspace(0, 1, 9):
        labels = result.hierarchy.labels(level=level)
        np.testing.assert_array_equal(labels, label(labels, connectivity=1))


def test_hot_pixels_change_no_cell_away_from_them():
    clean = BYTES.astype(np.uint16)
    hot = clean.copy()
    hot[[10, 25, 33], [15, 30, 12]] = 65535
    away = np.s_[90:, 90:]
    assert object_f1(segment(hot)[away], segment(clean)[away]) == 1


def test_very_bright_debris_does_not_drown_the_cells():
    image = FLOATS.copy()
    image[:25, :25] = 100
    assert object_f1(segment(image)[60:], segment(FLOATS)[60:]) > 0.93


def test_missing_pixels_get_0_and_spoil_nothing_else():
    image = FLOATS.copy()
    image[:40, :50], image[100, 100], image[150, 30] = np.nan, np.inf, np.nan
    labels = segment(image)
    np.testing.assert_array_equal(labels == 0, ~np.isfinite(image))
    assert object_f1(labels[60:], segment(FLOATS)[60:]) > 0.97


@pytest.mark.parametrize("lazy", [False, True])
def test_a_masked_arrays_pixels_are_missing(lazy):
    hidden = np.indices(FLOATS.shape)[1] < 50
    image = np.ma.masked_array(FLOATS, hidden)
    labels = segment(da.from_array(image, 64) if lazy else image)
    np.testing.assert_array_equal(labels, segment(np.where(hidden, np.nan, FLOATS)))


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("image", [np.full((150, 130), 7), np.ones((1, 1)), np.full((9, 9), np.nan)])
def test_a_blank_image_gives_at_most_one_region(preset, image):
    assert cs.segment(image, preset).labels.max() <= 1


@pytest.mark.parametrize("preset", PRESETS)
@given(
    hnp.arrays(hnp.floating_dtypes() | hnp.integer_dtypes(), hnp.array_shapes(min_dims=2, max_dims=2)),
    st.data(),
)
def test_any_small_array_gets_valid_labels(preset, image, data):
    labels = cs.segment(image, preset, data.draw(st.none() | st.floats(3, 60))).labels
    np.testing.assert_array_equal(labels, label(labels, connectivity=1))
    assert not labels[~np.isfinite(image)].any()


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros((0, 5)), {}, "empty"),
        (np.zeros(5), {}, "1 axes"),
        (np.zeros((5, 5), complex), {}, "real numbers"),
        (None, {}, "real numbers"),
        ([[1, 2], [3]], {}, "rectangular"),
        ("cells.tif", {}, "read_image"),
        (FLOATS, {"preset": "membranes"}, "bright-membranes"),
        (FLOATS, {"diameter": -3}, "diameter"),
        (FLOATS, {"diameter": 1e6}, "outside the range"),
        (FLOATS, {"diametre": 20}, "did you mean 'diameter'"),
        (FLOATS, {"diameter": 8, "diameter_unit": "um"}, "no pixel size"),
        (FLOATS, {"spacing": (1, 0)}, "positive"),
        (FLOATS, {"n_segments": "3"}, "whole number"),
        (FLOATS, {"nuclei_channel": 0}, "two different channels"),
    ],
)
def test_what_is_unusable_is_explained(image, options, message):
    with pytest.raises(cs.CurvsegError, match=message):
        cs.segment(image, **options)


def test_progress_rises_to_1_and_a_run_can_be_cancelled_anywhere():
    seen = []
    expected = segment(FLOATS, progress=lambda done, name: seen.append(done))
    assert seen == sorted(seen)
    assert seen[-1] == 1
    for share in (0.1, 0.5, 0.9):

        def cancel(done, name, share=share):
            if done > share:
                raise cs.Cancelled

        with pytest.raises(cs.Cancelled):
            segment(FLOATS, progress=cancel)
    np.testing.assert_array_equal(segment(FLOATS), expected)
