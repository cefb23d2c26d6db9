"""The gestures that mend cells, and the tour of doubtful borders."""

import numpy as np
import pytest
from scipy import ndimage as ndi
from scipy.spatial.distance import cdist
from widgets.user import centre, neighbours

same = np.testing.assert_array_equal
CELLS, POINTER = "tissue cells", "CurvSeg pointer"


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def wall_between(labels, p, q):
    """The pixels of a wall, from end to end."""
    wall = np.argwhere((labels == labels[p]) & ndi.binary_dilation(labels == labels[q]))
    return wall[np.argsort(wall[:, np.ptp(wall, axis=0).argmax()])]


@pytest.mark.parametrize("eraser", [False, True], ids=["split", "eraser"])
def test_a_rough_line_splits_a_cell_along_its_wall(segmented, eraser):
    user, first, layer = segmented, segmented[CELLS], segmented.viewer.layers[CELLS]
    p, q = neighbours(first, 64)
    user.press("Correct", "merge")
    user.click(p, q)
    start, end = wall_between(first, p, q)[[0, -1]]
    along, aside = (np.subtract(b, a) / np.hypot(*np.subtract(b, a)) for a, b in ((start, end), (p, q)))
    if eraser:
        layer.mode, layer.brush_size = "erase", 2
    else:
        user.key("K")
    user.drag(start - 5 * along + 2 * aside, (start + end) / 2 + 2 * aside, end + 5 * along + 2 * aside)
    labels = user[CELLS]
    same(labels, user.session.project.labels)
    same(labels > 0, first > 0)
    assert all(overlap(labels == labels[point], first == first[point]) > 0.9 for point in (p, q))
    assert "2 corrections" in user.status


def test_a_rough_loop_adds_a_missed_cell(segmented):
    user, first = segmented, segmented[CELLS]
    cell, point = first == first[64, 80], centre(first, first[64, 80])
    user.press("Correct", "delete")
    user.click(point)
    user.key("A")
    user.click(point)
    assert user[CELLS][point] == 0 and "Draw round" in user.status
    rim = np.argwhere(ndi.binary_dilation(cell, iterations=2) & ~ndi.binary_dilation(cell))
    rim = rim[np.argsort(np.arctan2(*(rim - point).T))]
    user.drag(*rim[:: len(rim) // 9])
    assert user[CELLS][point] > 0 and overlap(user[CELLS] == user[CELLS][point], cell) > 0.85


def test_the_brush_extends_only_a_cell_that_it_touches(segmented):
    user, first, layer = segmented, segmented[CELLS], segmented.viewer.layers[CELLS]
    (p, q), far = neighbours(first, 30), centre(first, first[105, 25])
    layer.mode, layer.selected_label, layer.brush_size = "paint", first[p], 4
    user.drag(far, np.add(far, 2))
    assert user[CELLS][far] not in first
    user.drag(p, q)
    assert user[CELLS][q] == first[p]


def test_a_click_on_a_border_says_why_it_was_kept_or_merged(segmented):
    user, first = segmented, segmented[CELLS]
    p, q = neighbours(first, 64)
    wall = wall_between(first, p, q)
    user.press("Correct", "why")
    user.click(wall[len(wall) // 2])
    border = user.session.project.corrections.border_at(wall[len(wall) // 2])
    assert user.status.startswith(f"Kept: it goes at a granularity of {border.level:.2f}")
    assert f"{border.seen:.2f} as seen" in user.status and border.level > 0.5
    apart = cdist(wall, user[POINTER])
    assert apart.min(0).max() <= 1 and apart.min(1).max() < 6
    user.key("J")
    user.click(p, q)
    user.key("I")
    user.click(wall[len(wall) // 2])
    assert user.status.startswith("Merged: a correction")


def test_the_tour_shows_each_border_and_goes_on_after_either_answer(segmented):
    user, camera = segmented, segmented.viewer.scene.camera
    corrections = user.session.project.corrections
    user.press("Correct", "next_doubtful_border")
    for change in (False, True, False):
        (doubt,) = corrections.doubts(1)
        assert user.sees(doubt.position) and cdist([doubt.position], user[POINTER]).min() < 6
        assert doubt.width < min(user.viewer.canvas.size) / camera.zoom <= 10 * 24
        left = corrections.count_doubts(skip=[doubt])
        assert (f"{left} more" if left else "probably right") in user.status
        wall = doubt.merged == change
        user.press("Correct", "yes") if wall else user.key("Shift+N")
        assert (user[CELLS][doubt.points[0]] != user[CELLS][doubt.points[1]]) == wall
    user.key("I")
    assert not user.offers("Correct", "yes")


def test_an_answer_never_edits_a_frame_that_is_not_on_view(user, tissue):
    user.viewer.add_image(np.stack([tissue[0], tissue[0][::-1]]), name="a", axis_labels=tuple("TYX"))
    user.run(preset="bright-membranes", diameter=24, track=False)
    user.viewer.dims.set_point(0, 0)
    user.press("Correct", "next_doubtful_border")
    user.viewer.dims.set_point(0, 1)
    user.key("Shift+Y")
    user.key("Shift+N")
    assert not user.session.project.corrections.edits and not user.offers("Correct", "yes")
    user.viewer.dims.set_point(0, 0)
    user.key("Shift+N")
    assert [edit.frame for edit in user.session.project.corrections.edits] == [(0,)]
