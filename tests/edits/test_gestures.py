"""Rough lines, loops and strokes, and what a border says of itself."""

from functools import cache

import numpy as np
import pytest

import napari_curvseg as cs
from napari_curvseg.edits import Corrections

A, B, C = (36, 36), (36, 60), (60, 36)


def grid(shape=(96, 120)):
    """Square cells, 24 pixels wide."""
    y, x = np.indices(shape)[-2:]
    return (((y % 24 == 0) & (y > 0)) | ((x % 24 == 0) & (x > 0))).astype(np.float32)


@cache
def segmented(tile=None):
    return cs.segment(grid(), "bright-membranes", 24, edge_method="contours", tile=tile)


@pytest.fixture(params=[None, 48], ids=["whole", "tiled"])
def corrections(request):
    return Corrections(segmented(request.param))


def drawn(corrections):
    return np.array(np.asarray(corrections.labels))


def assert_cell(labels, point, rows, columns):
    """The cell at a point is a rectangle, to within a pixel."""
    inner, outer = (np.zeros(labels.shape, bool) for _ in range(2))
    inner[..., rows[0] + 2 : rows[1] - 1, columns[0] + 2 : columns[1] - 1] = True
    outer[..., rows[0] - 1 : rows[1] + 2, columns[0] - 1 : columns[1] + 2] = True
    cell = labels == labels[point]
    assert cell[inner].all() and not cell[~outer].any()


@pytest.mark.parametrize(
    "path", [[(20, 45), (35, 52), (54, 50)], [(29, 51), (43, 51)]], ids=["long", "short"]
)
def test_a_rough_line_splits_along_the_contour_and_spares_the_cells_that_it_grazes(corrections, path):
    corrections.merge(A, B)
    merged = drawn(corrections)
    corrections.split_along(path)
    labels = drawn(corrections)
    assert_cell(labels, A, (24, 48), (24, 48)), assert_cell(labels, B, (24, 48), (48, 72))
    np.testing.assert_array_equal(labels[merged != merged[A]], merged[merged != merged[A]])
    corrections.undo()
    np.testing.assert_array_equal(drawn(corrections), merged)


def test_without_a_contour_a_line_cuts_each_cell_where_it_was_drawn(corrections):
    corrections.split_along([(-20, 34), (48, 34)])
    assert corrections.n_cells == 22 and len(corrections.edits) == 1
    labels = drawn(corrections)
    assert labels[36, 26] == labels[36, 31] != labels[36, 37] == labels[36, 46]


def test_a_line_in_one_plane_cuts_through_a_volume():
    volume = cs.segment(
        grid((12, 72, 96)),
        "bright-membranes",
        24,
        axes="ZYX",
        z="3d",
        spacing=(2, 1, 1),
        edge_method="contours",
    )
    corrections = Corrections(volume)
    corrections.merge((0, *A), (11, *B))
    corrections.split_along([(3, 22, 45), (3, 50, 51)])
    assert_cell(corrections.labels, (0, *A), (24, 48), (24, 48))
    corrections.delete((0, *A))
    corrections.add([(6, 27, 27), (6, 26, 46), (6, 46, 45), (6, 45, 26)])
    assert corrections.labels[3:10, 32:40, 32:40].all() and corrections.labels[6, 26:47, 26:47].all()
    with pytest.raises(cs.CurvsegError, match="several planes"):
        corrections.split_along([(0, 22, 45), (9, 50, 51)])


@pytest.mark.parametrize("missed", ["deleted", "merged"])
def test_a_rough_loop_adds_the_cell_in_it(corrections, missed):
    corrections.delete(A) if missed == "deleted" else corrections.merge(A, B)
    corrections.add([(27, 22), (22, 45), (45, 51), (51, 27), (35, 22)])
    assert_cell(drawn(corrections), A, (24, 48), (24, 48))
    assert corrections.n_cells == 20


@pytest.mark.parametrize(
    ("action", "path", "cause"),
    [
        ("split_along", [(30, 30), (31, 32)], "cuts no cell"),
        ("split_along", [A], "cuts no cell"),
        ("split_along", [(-9, 0), (-9, 50)], "outside"),
        ("add", [A, B], "holds no cell"),
    ],
)
def test_a_gesture_that_means_nothing_is_refused(corrections, action, path, cause):
    with pytest.raises(cs.CurvsegError, match=cause):
        getattr(corrections, action)(path)
    assert not corrections.edits


def test_an_erased_line_splits_and_any_other_stroke_erases(corrections):
    corrections.merge(A, B)
    stroke = np.zeros((96, 120), bool)
    stroke[20:53, 50:53] = True
    change = corrections.brush(stroke, 0)
    assert drawn(corrections).all() and stroke[change.region].sum() == stroke.sum()
    assert_cell(drawn(corrections), B, (24, 48), (48, 72))
    corrections.brush((np.arange(50, 60), 36), 0)
    assert not drawn(corrections)[50:60, 36].any()


def test_the_brush_extends_only_a_cell_that_it_touches(corrections):
    before = drawn(corrections)
    corrections.brush((36, np.arange(40, 56)), before[A])
    corrections.brush((84, np.arange(100, 106)), before[A])
    corrections.brush((85, np.arange(100, 106)), before[A])
    corrections.brush((10, np.arange(100, 106)), before[A])
    labels = drawn(corrections)
    assert labels[36, 55] == before[A] and labels[84, 100] == labels[85, 100] != labels[10, 100]
    assert not np.isin([labels[84, 100], labels[10, 100]], before).any()


def test_a_border_says_where_it_lies_and_why(corrections):
    kept, inside = corrections.border_at((36, 46)), corrections.border_at(A)
    rows, columns = (np.argwhere(kept.pixels) + [part.start for part in kept.window]).T
    assert np.ptp(rows) >= 20 and abs(columns - 48).max() <= 2
    assert (kept.merged, kept.reason, inside.merged, inside.reason) == (False, "level", True, "level")
    assert kept.level > 0.5 > inside.level and kept.completed > 0.5 > inside.completed and inside.pixels.any()
    corrections.merge(A, B)
    merged = corrections.border_at((36, 46))
    assert (merged.merged, merged.reason, merged.level) == (True, "edit", kept.level)
    assert merged.pixels.sum() == pytest.approx(kept.pixels.sum(), rel=0.2)


def test_seeds_walls_and_the_background_are_named_as_reasons():
    seeds, walls, mask = np.zeros((3, 2, 96, 120), int)
    seeds[:, 36, 30], seeds[:, 36, 42], walls[:, 48:72, 60], mask[..., :110] = 1, 2, 1, 1
    options = {"seeds": seeds, "walls": walls, "mask": mask, "axes": "TYX", "edge_method": "contours"}
    corrections = Corrections(cs.segment(np.stack([grid()] * 2), "bright-membranes", 24, **options))
    column = 30 + (corrections.labels[1, 36, 30:] != corrections.labels[1, 36, 30]).argmax()
    borders = [corrections.border_at((1, *point)) for point in [(36, column), (60, 60), (60, 109)]]
    assert [border.reason for border in borders] == ["seed", "wall", "background"]
    assert all(corrections.labels[border.window].shape == border.pixels.shape for border in borders)


def test_marks_tell_corrected_cells_from_confirmed_ones(corrections):
    corrections.merge(A, B), corrections.keep(C)
    labels, marks = drawn(corrections), corrections.marks(A)
    assert (marks.corrected.tolist(), marks.confirmed.tolist()) == ([labels[A]], [labels[C]])


def test_no_doubt_is_about_a_sliver_at_the_images_edge():
    result = cs.segment(grid((96, 100)), "bright-membranes", 24, edge_method="contours", level=0.3)
    slivers = set(np.flatnonzero(np.bincount(result.labels.ravel()) < 80)) & set(result.labels[:, -1])
    doubts = Corrections(result).doubts(1000)
    assert slivers and doubts and not any(slivers & set(doubt.ids) for doubt in doubts)
