import numpy as np
import pytest
from skimage.measure import label

import napari_curvseg as cs
from napari_curvseg.edits import Corrections, bisect
from napari_curvseg.samples.tissue import epithelium
from napari_curvseg.stacks import pipeline
from napari_curvseg.stacks.measure import measure

TOP_LEFT, A, B, C, D = (10, 10), (30, 30), (30, 50), (30, 70), (50, 30)


def grid():
    """Four rows of five square cells, 20 pixels wide."""
    y, x = np.indices((80, 100))
    return (((y % 20 == 0) & (y > 0)) | ((x % 20 == 0) & (x > 0))).astype(np.float32)


def segment(image=None, **options):
    return cs.segment(grid() if image is None else image, "bright-membranes", **{"diameter": 20} | options)


@pytest.fixture
def corrections():
    result = segment()
    assert result.count == 20
    return Corrections(result)


def test_a_merge_changes_two_cells_and_not_the_result(corrections):
    before = corrections.result.labels.copy()
    assert np.array_equal(corrections.labels, before)
    change = corrections.merge(A, B)
    both = np.isin(before, [before[A], before[B]])
    assert corrections.labels[A] in (before[A], before[B])
    assert np.array_equal(corrections.labels, np.where(both, corrections.labels[A], before))
    assert set(change.ids) == {before[A], before[B]}
    assert {before[C], before[D]} <= set(change.neighbours)
    assert corrections.labels[change.region].size < 1.3 * both.sum()
    assert np.array_equal(corrections.result.labels, before)


def test_the_surroundings_suffice_to_bring_a_table_up_to_date(corrections):
    def table(window=()):
        cells = measure(corrections.labels[window], grid()[window])[0]
        return cells.set_index("label")[["area_px2", "mean_intensity", "neighbours"]]

    old, change = table(), corrections.merge(A, B)
    new = table()
    stale = new.index.isin(change.ids + change.neighbours)
    local = table(change.surroundings).loc[new.index[stale]]
    assert np.allclose(new[stale].iloc[:, :2], local.iloc[:, :2])
    assert new[~stale].equals(old.loc[new.index[~stale]])


def test_a_drag_merges_every_cell_under_it_even_from_outside(corrections):
    corrections.merge_along([(30.2, -40), (29.7, 70)])
    assert len(np.unique(corrections.labels[30, :75])) == 1
    assert corrections.n_cells == 17


@pytest.mark.parametrize("most", [1000, 6])
@pytest.mark.parametrize("points", [[A], [(24, 24), (36, 44)]])
def test_a_cut_finds_the_wall_that_a_merge_removed(corrections, points, most, monkeypatch):
    monkeypatch.setattr(bisect, "MOST_GROUPS", most)
    before = corrections.labels.copy()
    corrections.merge(A, B)
    (corrections.split if len(points) == 1 else corrections.part)(*points)
    for point in A, B:
        assert np.array_equal(corrections.labels == corrections.labels[point], before == before[point])


def test_neighbouring_pixels_and_a_cell_painted_on_background_can_be_cut():
    corrections = Corrections(segment())
    corrections.part((30, 30), (30, 31))
    assert corrections.labels[30, 30] != corrections.labels[30, 31]
    assert label(corrections.labels, connectivity=1).max() == 21
    corrections.paint((np.array([5, 5]), np.array([5, 6])), 99)
    corrections.split((5, 5))
    assert 0 != corrections.labels[5, 5] != corrections.labels[5, 6] != 0
    with pytest.raises(cs.CurvsegError, match="single pixel"):
        corrections.split((5, 5))


def test_a_split_separates_what_the_eraser_cut_apart(corrections):
    corrections.paint((np.arange(18, 43), 30), 0)
    assert corrections.labels[30, 25] == corrections.labels[30, 35]
    corrections.split((30, 25))
    assert corrections.labels[30, 25] != corrections.labels[30, 35]


def test_a_cell_of_two_nodes_that_do_not_touch_is_parted():
    mask = np.zeros((80, 100), bool)
    mask[A] = mask[C] = True
    corrections = Corrections(segment(mask=mask, edge_method="contours"))
    corrections.merge(A, C)
    corrections.part(A, C)
    assert 0 != corrections.labels[A] != corrections.labels[C] != 0


def test_a_later_edit_overrules_an_earlier_one_until_it_is_undone(corrections):
    corrections.merge(A, B)
    corrections.part(A, B)
    for level in 0, 1:
        assert corrections.adjust(level=level)[A] != corrections.labels[B]
    corrections.undo()
    assert corrections.adjust(level=0)[A] == corrections.labels[B]
    corrections.delete(C)
    assert not corrections.can_redo and corrections.redo() is None


def test_the_slider_there_and_back_and_undo_give_the_first_labels(corrections):
    corrections.merge(A, B)
    corrections.split(D)
    edited = corrections.labels.copy()
    assert len(np.unique(corrections.adjust(level=1))) == 4
    assert np.array_equal(corrections.adjust(level=0.5), edited)
    corrections.undo(), corrections.undo()
    assert np.array_equal(corrections.labels, corrections.result.labels)


def test_a_rerun_leaves_no_slivers_around_corrected_cells(corrections):
    corrections.merge(A, B)
    corrections.delete((50, 70))
    before = corrections.labels.copy()
    moved = corrections.on(segment(np.roll(grid(), 1, (0, 1))))
    assert moved.n_cells == 18 and moved.labels[50, 70] == 0
    assert (moved.labels[before == before[A]] == before[A]).all()
    assert np.array_equal(corrections.labels, before)


def test_release_hands_one_cell_back(corrections):
    first = corrections.labels.copy()
    corrections.delete(A), corrections.delete(B), corrections.merge(C, (50, 70))
    corrections.release(A)
    assert corrections.labels[A] == first[A] and corrections.labels[B] == 0
    corrections.release(B), corrections.release(C)
    assert np.array_equal(corrections.labels, first)


def test_size_filters_spare_corrected_cells_and_hidden_scraps_can_be_merged(corrections):
    corrections.merge(A, B)
    corrections.paint((np.array([70]), np.array([70])), 500)
    assert corrections.adjust(max_diameter=26)[A] > 0
    labels = corrections.adjust(min_diameter=25, max_diameter=None)
    assert labels[A] > 0 and labels[70, 70] == 500 and labels[C] == 0
    corrections.merge(B, C)
    assert corrections.labels[C] == corrections.labels[A] > 0


def test_the_border_filter_acts_at_once_and_says_what_it_hides(corrections):
    corrections.adjust(drop_border=True)
    assert corrections.n_cells == 6
    number = corrections.labels[A]
    corrections.paint((30, np.arange(25)), number)
    assert corrections.labels[A] == 0 and corrections.n_cells == 5
    (conflict,) = corrections.conflicts()
    assert conflict.edit is corrections.edits[0] and "border" in conflict.message
    assert corrections.adjust(drop_border=False)[30, 0] == number and not corrections.conflicts()


def test_a_mask_hides_a_correction_and_says_so(corrections):
    corrections.merge(A, B)
    mask = np.indices((80, 100))[1] > 35
    corrections.follow(segment(mask=mask))
    assert not corrections.labels[~mask].any()
    assert ["mask" in conflict.message for conflict in corrections.conflicts()] == [True]
    corrections.follow(segment())
    assert corrections.labels[A] == corrections.labels[B] and not corrections.conflicts()


@pytest.mark.parametrize("name", ["seeds", "walls"])
def test_overruled_seeds_and_walls_are_reported(corrections, name):
    corrections.merge(A, B)
    corrections.keep(D)
    drawn = np.zeros((80, 100), int)
    drawn[22:38, 30], drawn[22:38, 50], drawn[40, 20:40] = 1, 2, name == "walls"
    corrections.follow(segment(**{name: drawn}))
    assert [name[:-1] in conflict.message for conflict in corrections.conflicts()] == [True]
    corrections.release(A)
    assert not corrections.conflicts()


def test_one_seed_stays_one_cell_beside_an_edit():
    seeds = np.zeros((80, 100), int)
    seeds[TOP_LEFT] = seeds[70, 90] = 1
    corrections = Corrections(segment(seeds=seeds))
    for point in (10, 50), (30, 50), (50, 50), (70, 50):
        corrections.keep(point)
    assert corrections.adjust(level=1)[TOP_LEFT] == corrections.labels[70, 90]


def test_edits_wait_while_z_is_read_another_way():
    stack = np.stack([grid()] * 3)
    corrections = Corrections(segment(stack, axes="ZYX", z="planes"))
    corrections.merge((1, *A), (1, *B))
    flat = segment(stack, axes="ZYX", z="projection")
    corrections.follow(flat)
    assert np.array_equal(corrections.labels, flat.labels)
    assert "planes" in corrections.conflicts()[0].message
    corrections.follow(segment(stack, axes="ZYX", z="planes"))
    assert corrections.labels[1, *A] == corrections.labels[1, *B] != corrections.labels[0, *B]


@pytest.mark.parametrize("long", [False, True])
def test_a_movie_is_corrected_in_one_frame(long, monkeypatch):
    monkeypatch.setattr(pipeline, "MOST_KEPT", 0 if long else 2**22)
    result = segment(np.stack([grid()] * 3, -1), axes="YXT")
    assert result.keeps_stages != long
    corrections = Corrections(result)
    change = corrections.merge((*A, 1), (*B, 1))
    assert change.region[2] == slice(1, 2)
    assert np.array_equal(corrections.labels[..., ::2], result.labels[..., ::2])
    corrections.paint((np.arange(25, 28), 70, 2), 1)
    corrections.paint((np.arange(28, 31), 70, 2), 1)
    assert corrections.labels[25, 70, 2] == corrections.labels[30, 70, 2] > 60
    assert {doubt.position[2] for doubt in corrections.doubts(5, at=(0, 0, 0))} == {0}
    for level in 0, 0.2, 1:
        labels = corrections.adjust(level=level)
        assert labels[*A, 1] == labels[*B, 1]
        assert sum(len(np.unique(labels[..., t])) for t in range(3)) == len(np.unique(labels))
        assert corrections.n_cells == len(np.unique(labels))
    with pytest.raises(cs.CurvsegError, match="different frames"):
        corrections.merge((*A, 0), (*C, 1))


def test_tuning_gets_the_cells_that_were_meant(corrections):
    corrections.merge(A, B)
    corrections.keep(TOP_LEFT)
    corrections.delete(C)
    corrections.paint((50, np.arange(35, 45)), corrections.labels[D])
    meant = np.isin(corrections.labels, [corrections.labels[p] for p in (A, TOP_LEFT, D)])
    assert np.array_equal(corrections.corrected(), corrections.labels * meant)


@pytest.mark.parametrize("preset", ["leung-malik", "yu"])
def test_direct_cuts_can_be_corrected(preset):
    result = cs.segment(epithelium((48, 48), 24)[0], preset, 24, n_segments=4)
    corrections = Corrections(result)
    assert np.array_equal(corrections.labels, result.labels)
    corrections.split((24, 24))
    other = result.labels != result.labels[24, 24]
    assert corrections.n_cells == result.count + 1 and corrections.doubts(3)
    assert np.array_equal(corrections.labels[other], result.labels[other])


@pytest.mark.parametrize(
    ("action", "arguments", "cause"),
    [
        ("merge", [A, (31, 31)], "two cells"),
        ("merge", [], "one number for each"),
        ("merge_along", [[(-9, -9), (-9, 300)]], "outside"),
        ("merge_along", [[(0, 0), (1e9, 0)]], "outside"),
        ("split", [(-1, 5)], "outside"),
        ("split", [(1, 2, 3)], "Y, X"),
        ("split", [(np.nan, 2)], "Y, X"),
        ("split", [C], "no cell"),
        ("part", [A, A], "the same"),
        ("part", [A, B], "different cells"),
        ("release", [A], "Nothing was corrected"),
        ("paint", [A, -1], "whole number"),
        ("paint", [A, 1.5], "whole number"),
        ("paint", [np.zeros((80, 100), bool), 1], "some pixels"),
        ("paint", [np.ones((8, 10), bool), 1], "some pixels"),
        ("doubts", [-1], "whole number"),
        ("follow", [grid()], "result of `segment`"),
    ],
)
def test_a_refused_action_changes_nothing(corrections, action, arguments, cause):
    corrections.delete(C)
    before = corrections.labels.copy()
    with pytest.raises(cs.CurvsegError, match=cause):
        getattr(corrections, action)(*arguments)
    assert np.array_equal(corrections.labels, before) and len(corrections.edits) == 1


def test_other_images_and_early_parameters_are_refused(corrections):
    with pytest.raises(cs.CurvsegError, match="Y 80, X 100"):
        corrections.follow(segment(grid()[:60]))
    with pytest.raises(cs.CurvsegError, match="needs a rerun"):
        corrections.adjust(gap=1)
