import numpy as np
import pytest

import napari_curvseg as cs
from napari_curvseg.edits import Corrections
from napari_curvseg.samples.tissue import epithelium


@pytest.fixture(scope="module")
def tissue():
    image, truth = epithelium((256, 256), 20, broken=0.6, noise=0.3)
    return cs.segment(image, "bright-membranes", 20), truth


def test_errors_come_first(tissue):
    result, truth = tissue
    doubts = Corrections(result).doubts(10_000)
    wrong = [(truth[d.points[0]] != truth[d.points[1]]) == d.merged for d in doubts]
    assert np.mean(wrong[:20]) > 3 * np.mean(wrong) > 0
    assert {d.merged for d in doubts} == {False, True}


@pytest.mark.parametrize("shape", [(96, 96), (32, 40, 40)])
def test_a_doubt_lies_on_its_border_and_flips(shape):
    result = cs.segment(epithelium(shape, 16)[0], "bright-membranes", 16, axes="ZYX"[-len(shape) :])
    corrections = Corrections(result)
    for doubt in corrections.doubts(30):
        labels = corrections.labels
        assert tuple(labels[p] for p in doubt.points) == doubt.ids
        assert doubt.merged == (doubt.ids[0] == doubt.ids[1])
        near = labels[tuple(slice(max(i - 1, 0), i + 2) for i in doubt.position)]
        assert set(doubt.ids) <= set(near.ravel())
        corrections.flip(doubt)
        assert (labels[doubt.points[0]] != labels[doubt.points[1]]) == doubt.merged
        corrections.undo()


def test_in_3d_a_doubt_lies_in_one_plane_wherever_one_shows_its_border():
    result = cs.segment(epithelium((32, 40, 40), 16)[0], "bright-membranes", 16, axes="ZYX")
    labels = result.labels
    beside = [np.stack([a[..., 1:], a[..., :-1]]).reshape(2, -1).T for a in (labels, labels.swapaxes(1, 2))]
    shown = set(map(frozenset, np.unique(np.concatenate(beside), axis=0).tolist()))
    doubts = [d for d in Corrections(result).doubts(60) if frozenset(d.ids) in shown and not d.merged]
    assert doubts and all(d.position[0] == d.points[0][0] == d.points[1][0] for d in doubts)


@pytest.mark.parametrize("answer", ["flip", "dismiss"])
def test_settled_doubts_drop_out_until_undone(tissue, answer):
    corrections = Corrections(tissue[0])
    first, seen = corrections.doubts(5), []
    for _ in range(25):
        (doubt,) = corrections.doubts(1)
        assert set(doubt.points) not in seen
        seen.append(set(doubt.points))
        getattr(corrections, answer)(doubt)
    assert np.array_equal(corrections.labels, tissue[0].labels) == (answer == "dismiss")
    while corrections.can_undo:
        corrections.undo()
    assert corrections.doubts(5) == first


def test_skipped_doubts_make_way_for_the_next(tissue):
    doubts = Corrections(tissue[0]).doubts
    assert doubts(5, skip=doubts(10)) == doubts(15)[10:]


def test_an_empty_result_has_no_doubts():
    assert Corrections(cs.segment(np.full((20, 20), np.nan), "bright-membranes", 10)).doubts() == []


def test_answers_shift_the_list_towards_the_kind_of_error_found(tissue):
    def merged_share(answer):
        corrections = Corrections(tissue[0])
        for doubt in [d for d in corrections.doubts(200) if d.merged][-10:]:
            getattr(corrections, answer)(doubt)
        return np.mean([doubt.merged for doubt in corrections.doubts(20)])

    assert merged_share("flip") > merged_share("dismiss") + 0.3


def test_the_doubts_worth_a_look_are_counted_marked_and_drawn(tissue):
    corrections = Corrections(tissue[0])
    count = corrections.count_doubts((0, 0))
    doubts = corrections.doubts(count)
    assert 0 < count < corrections.n_cells and corrections.count_doubts(skip=doubts[:1]) == count - 1
    assert set(corrections.marks((0, 0)).doubtful) == {number for doubt in doubts for number in doubt.ids}
    for doubt in doubts:
        border, picture = corrections.border_of(doubt), np.zeros(corrections.labels.shape, bool)
        picture[border.window] = border.pixels
        assert border.merged == doubt.merged and picture[doubt.position]
