"""`cs.track`, as users call it."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr
from events import event_scores, whole_cells
from geff_spec import GeffMetadata
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import integers
from scipy import ndimage as ndi

import napari_curvseg as cs
from napari_curvseg.samples.movies import living_tissue, nuclei_of


@pytest.fixture(scope="module")
def movie():
    return living_tissue(14, (180, 180), 18, turnover=0.02, seed=3)


def shuffled(labels):
    rng = np.random.default_rng(0)
    return np.stack([np.r_[0, rng.permutation(labels.max()) + 1][frame] for frame in labels])


def share_followed(truth, tracked, step=1):
    """Of the cells that are in two frames, the share that keep their id."""
    ids = [
        dict(zip(a.ravel().tolist(), b.ravel().tolist(), strict=True))
        for a, b in zip(truth, tracked, strict=True)
    ]
    return np.mean(
        [a[i] == b[i] for a, b in zip(ids, ids[step:], strict=False) for i in a.keys() & b.keys() - {0}]
    )


def discs(*frames):
    """A movie of discs, each given as (y, x, radius)."""
    labels, (y, x) = np.zeros((len(frames), 60, 120), np.uint8), np.indices((60, 120))
    for out, frame in zip(labels, frames, strict=True):
        for label, (v, u, radius) in enumerate(frame, 1):
            out[np.hypot(y - v, x - u) < radius] = label
    return labels


def test_a_living_tissue_gives_its_tracks_and_events(movie):
    tracks = cs.track(shuffled(movie.labels))
    assert share_followed(movie.labels, tracks.labels) > 0.99
    for f1, count in event_scores(movie, tracks, 2.6).values():
        assert f1 >= 0.9
        assert count >= 10
    lineage = tracks.lineage.set_index("id")
    assert set(lineage.index) == set(np.unique(tracks.labels))
    daughters = lineage[lineage.parent > 0]
    assert (lineage["last"][daughters.parent].to_numpy() < daughters["first"]).all()


@pytest.mark.parametrize(("drift", "strain"), [(1, 1), (2, 1), (3, 0.3)])
def test_cells_are_followed_through_drift_and_strain(movie, drift, strain):
    y, x = np.indices((110, 110), float)
    places = [y + 9 * strain * np.sin(x / 40), x + 18 * drift - 6 * strain * np.cos(y / 30)]
    truth = np.stack([movie.labels[0, :110, :110], ndi.map_coordinates(movie.labels[1], places, order=0)])
    tracked, whole = cs.track(shuffled(truth)).labels, whole_cells(truth[0]) & whole_cells(truth[1])
    assert share_followed(truth, tracked) > 0.8  # with the slivers that the border cuts
    assert share_followed(truth * np.isin(truth, list(whole)), tracked) == 1


def test_separate_nuclei_and_volumes_are_followed(movie):
    nuclei = nuclei_of(movie, 9)[:6]
    assert share_followed(nuclei, cs.track(shuffled(nuclei)).labels) > 0.98
    volumes = living_tissue(3, (30, 44, 44), 13).labels[:, ::2]
    tracks = cs.track(shuffled(volumes), spacing=(2, 1, 1))
    assert share_followed(volumes, tracks.labels) > 0.97
    assert 20 < tracks.cells.z.max() < 30


def test_tracks_pass_over_a_blank_and_a_spoilt_frame(movie):
    labels = shuffled(movie.labels[:9])
    labels[2], labels[6] = 0, labels[0, ::-1]
    tracks = cs.track(labels)
    assert tracks.skipped == [2, 6]
    assert share_followed(movie.labels[[1, 3, 5, 7]], tracks.labels[[1, 3, 5, 7]]) > 0.97


def test_a_cell_that_goes_unseen_or_is_joined_to_another_keeps_its_track(movie):
    a, b = (30, 30, 8), (30, 80, 9)
    assert len(cs.track(discs([a, b], [b], [b, a])).lineage) == 2
    truth = np.stack([movie.labels[0]] * 4)
    labels, first = truth.copy(), truth[0, 90, 90]
    second = next(i for i in truth[0, 90, 90:] if i != first)
    labels[2][labels[2] == second] = first
    tracks = cs.track(labels)
    assert (tracks.labels[3] == tracks.labels[0]).all()
    assert tracks.events.empty
    assert "jumps" in set(tracks.doubts.kind)


def test_brightness_tells_two_like_cells_apart():
    labels = discs([(30, 50, 5), (30, 70, 5)], [(20, 60, 5), (40, 60, 5)])
    for later in ([0, 1, 9], [0, 9, 1]):
        image = np.stack([np.take([0, 1, 9], labels[0]), np.take(later, labels[1])])
        tracked = cs.track(labels, image).labels
        assert set(tracked[image == 9]) == {2}


def test_an_exchange_is_a_junction_that_gives_way_to_the_other():
    y, x = np.indices((60, 60)) - 29.5
    frames = [np.argmax([-y + lead, y + lead, -x, x], 0) + 1 for lead in (8, 4, 0, -4, -8)]
    tracks = cs.track(np.stack(frames))
    assert tracks.events.iloc[:, :6].to_numpy().tolist() == [["exchange", 3, 1, 2, 3, 4]]
    lengths = tracks.junctions.query("id_a == 1 and id_b == 2").set_index("frame").length
    assert np.allclose(lengths[[0, 1]], [16, 8], atol=2)
    assert lengths.index.max() <= 2


def test_links_can_be_cut_made_and_turned_into_divisions():
    a, b, c = (30, 20, 8), (30, 60, 8), (30, 100, 8)
    tracks = cs.track(discs([a, b, c], [a, b, c], [a, b, c]))
    assert tracks.doubts.empty
    tracks.unlink((1, 30, 20))
    assert tracks.labels[:, 30, 20].tolist() == [1, 4, 4]
    assert tracks.doubts[["kind", "id"]].to_numpy().tolist() == [["ends", 1]]
    tracks.link((1, 30, 60), (0, 30, 20))
    assert tracks.labels[:, 30, 60].tolist() == [2, 1, 1]
    tracks.divide((1, 30, 100), (2, 30, 100), (2, 30, 60))
    assert tracks.lineage.parent.tolist().count(3) == 2
    assert tracks.events[["kind", "frame", "id_a"]].to_numpy().tolist() == [["division", 2, 3]]
    for points, message in [
        ([(0, 30, 20), (0, 30, 60)], "same frame"),
        ([(0, 0, 0), (1, 30, 60)], "no cell"),
        ([(0, 30, 20), (3, 30, 60)], "not in the movie"),
    ]:
        with pytest.raises(cs.CurvsegError, match=message):
            tracks.link(*points)


def test_an_update_gives_what_tracking_anew_would(movie):
    labels = shuffled(movie.labels[:7])
    tracks = cs.track(labels)
    labels[3, 50:90, 50:90] = 5000
    tracks.update([3])
    assert (tracks.labels == cs.track(labels).labels).all()


def test_lazy_labels_give_lazy_tracks_and_any_ids_will_do(movie):
    labels = shuffled(movie.labels[:3])
    lazy = cs.track(da.from_array(labels[:, None], (2, 1, 100, 100)))
    assert isinstance(lazy.labels, da.Array)
    assert (lazy.labels[:, 0].compute() == cs.track(labels).labels).all()
    assert (cs.track(labels * 2**40).labels[0] == labels[0] * 2**40).all()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(arrays(np.uint8, array_shapes(min_dims=3, max_dims=4, max_side=5), elements=integers(0, 4)))
def test_any_movie_keeps_its_cells(labels):
    tracks = cs.track(labels)
    for given_frame, frame in zip(labels, tracks.labels, strict=True):
        pairs = set(zip(given_frame.ravel(), frame.ravel(), strict=True))
        assert len(pairs) == len(np.unique(given_frame)) == len(np.unique(frame))
    assert ((tracks.labels == 0) == (labels == 0)).all()
    for table in (tracks.events, tracks.doubts, tracks.junctions):
        assert not table.isna().any(axis=None)


@pytest.mark.parametrize(
    ("labels", "image", "message"),
    [
        (np.ones((9, 9), int), None, "give a movie"),
        (np.full((2, 9, 9), 0.5), None, "whole numbers"),
        (np.full((2, 9, 9), -1), None, "whole numbers"),
        (np.ones((2, 9, 9), int), np.ones((2, 9, 8)), "shape"),
    ],
)
def test_bad_input_is_named(labels, image, message):
    with pytest.raises(cs.CurvsegError, match=message):
        cs.track(labels, image)


def test_the_exports_hold_the_lineage(tmp_path):
    a, b = (30, 30, 8), (30, 80, 9)
    tracks = cs.track(discs([a, b], [b], [b, a], [(24, 80, 6), (37, 80, 6), a]), spacing=(0.5, 0.5))
    for name in ("tracks.csv", "tracks.geff", "01_RES"):
        cs.write_tracks(tmp_path / name, tracks)
    assert pd.read_csv(tmp_path / "tracks.csv").x.round().tolist() == [15, 40, 40, 40, 15, 40, 40, 15]
    graph = zarr.open_group(tmp_path / "tracks.geff")
    assert graph["edges/ids"][:].tolist() == [[1, 2], [2, 3], [0, 4], [3, 5], [3, 6], [4, 7]]
    assert GeffMetadata.read(tmp_path / "tracks.geff").axes[-1].unit == "micrometer"
    rows = np.loadtxt(tmp_path / "01_RES/res_track.txt", int).tolist()
    assert rows == [[1, 0, 0, 0], [2, 0, 2, 0], [3, 2, 3, 1], [4, 3, 3, 2], [5, 3, 3, 2]]
    assert np.unique(tifffile.imread(tmp_path / "01_RES/mask003.tif")).tolist() == [0, 3, 4, 5]
    with pytest.raises(cs.CurvsegError, match="already exists"):
        cs.write_tracks(tmp_path / "tracks.geff", tracks)
