"""Tracking as part of a segmentation: mending, corrections, projects and outputs."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from events import errors, event_scores, whole_cells
from scipy import ndimage as ndi

import napari_curvseg as cs
from napari_curvseg.samples.movies import living_tissue

OPTIONS = {"axes": "TYX", "preset": "bright-membranes", "diameter": 22}


@pytest.fixture(scope="module")
def movie():
    return living_tissue(12, (190, 190), 22, turnover=0.025, fading=0.04, seed=5)


@pytest.fixture(scope="module")
def quiet():
    """A drifting tissue without events, and two neighbours in its middle."""
    movie = living_tissue(6, (110, 110), 22, turnover=0, fading=0, flow=0)
    first = movie.labels[0, 55, 55]
    beside = movie.labels[0][ndi.binary_dilation(movie.labels[0] == first) & (movie.labels[0] != first)]
    return movie, first, np.bincount(beside).argmax()


def centre(movie, time, cell):
    return time, *np.rint(ndi.center_of_mass(movie.labels[time] == cell)).astype(int).tolist()


def ids_of(labels, movie, cell):
    return [int(labels[centre(movie, time, cell)]) for time in range(len(labels))]


def given(quiet, labels):
    return cs.Project(quiet[0].images, labels=labels, track=True, **OPTIONS)


def test_time_mends_fading_walls_and_the_events_are_found(movie):
    alone, tracked = (cs.segment(movie.images, track=track, **OPTIONS) for track in (False, True))
    assert errors(movie.labels, tracked.labels) < errors(movie.labels, alone.labels) / 2
    assert all(f1 > 0.8 for f1, _ in event_scores(movie, tracked.tracks, 3.2).values())
    assert (tracked.labels == np.asarray(tracked.tracks.labels)).all()
    with pytest.raises(cs.CurvsegError, match="Project"):
        tracked.tracks.unlink((1, 90, 90))


def test_a_blank_frame_lazy_pixels_and_other_axes_change_no_track(quiet):
    movie, first, _ = quiet
    images = movie.images.copy()
    images[3] = 0
    plain = cs.segment(images, track=True, **OPTIONS)
    assert plain.tracks.skipped == [3]
    assert len(set(np.delete(ids_of(plain.labels, movie, first), 3))) == 1
    lazy = cs.segment(da.from_array(images.transpose(1, 2, 0)), track=True, **OPTIONS | {"axes": "YXT"})
    assert (lazy.labels.compute().transpose(2, 0, 1) == plain.labels).all()


def test_filters_and_seeds_hold_after_mending(quiet):
    movie, first, second = quiet
    seeds = np.zeros_like(movie.labels)
    seeds[centre(movie, 2, first)] = seeds[centre(movie, 2, second)] = 1
    labels = cs.segment(movie.images, track=True, seeds=seeds, drop_border=True, **OPTIONS).labels
    assert labels[centre(movie, 2, first)] == labels[centre(movie, 2, second)]
    assert not labels[:, [0, -1]].any()


def test_only_movies_are_tracked(quiet):
    images = quiet[0].images
    assert cs.segment(images[0], "bright-membranes", 22, track=True).count > 10
    with pytest.raises(cs.CurvsegError, match="cannot be tracked"):
        cs.segment(images.reshape(3, 2, 110, 110), axes="TZYX", z="planes", track=True, diameter=22)


def test_track_edits_show_in_the_labels_and_are_undone_and_saved(quiet, tmp_path):
    movie, first, second = quiet
    project = cs.Project(movie.images, track=True, **OPTIONS)
    labels, before = project.labels, project.labels.copy()
    change = project.corrections.unlink(centre(movie, 3, first))
    ids = ids_of(labels, movie, first)
    assert ids[0] == ids[2] != ids[3] == ids[5]
    assert change.region[0] == slice(3, 6)
    assert (labels != before).sum() == (labels == ids[3]).sum()
    mothers = set(project.tracks.lineage.parent)
    project.tracks.divide(centre(movie, 2, first), centre(movie, 3, first), centre(movie, 3, second))
    assert set(project.tracks.events.query("kind == 'division'").id_a) - mothers == {ids[0]}
    reopened = cs.Project.open(project.save(tmp_path / "movie"))
    assert (reopened.labels == labels).all()
    reopened.corrections.undo(), reopened.corrections.undo()
    assert (reopened.labels == before).all()


def test_tracks_follow_a_correction_and_a_brush_paints_a_track(quiet):
    movie, first, second = quiet
    project = given(quiet, movie.labels + 1000 * np.arange(6)[:, None, None])
    project.corrections.delete(point := centre(movie, 2, first))
    assert ids_of(project.labels, movie, first) == [first, first, 0, first, first, first]
    project.corrections.paint(tuple(np.transpose([point])), second)
    assert project.labels[point] == second


@pytest.mark.parametrize("fault", ["joined", "parted", "false", "missed"])
def test_a_correction_is_carried_through_the_following_frames(quiet, fault):
    movie, first, second = quiet
    truth, cell = movie.labels * (movie.labels != first if fault == "false" else 1), movie.labels == first
    labels = movie.labels.copy()
    if fault == "joined":
        labels[cell] = second
    elif fault == "missed":
        labels[cell] = 0
    elif fault == "parted":
        for time in range(6):
            labels[time, centre(movie, time, first)[1] :][cell[time, centre(movie, time, first)[1] :]] = 999
    project, (_, y, x) = given(quiet, labels), centre(movie, 1, first)
    corrections = project.corrections
    {
        "joined": lambda: corrections.part((1, y, x), centre(movie, 1, second)),
        "parted": lambda: corrections.merge((1, y - 2, x), (1, y + 2, x)),
        "false": lambda: corrections.delete((1, y, x)),
        "missed": lambda: corrections.paint(cell & (np.arange(6) == 1)[:, None, None], 999),
    }[fault]()
    corrected = project.labels.copy()
    corrections.carry(until=4)
    assert errors(truth[1:5], project.labels[1:5]) == 0 < errors(truth[5:], project.labels[5:])
    assert len(set(ids_of(project.labels, movie, first)[1:5])) == 1
    carried = project.labels.copy()
    corrections.undo()
    assert (project.labels == corrected).all()
    corrections.redo()
    assert (project.labels == carried).all()


def test_carrying_says_when_there_is_nothing_to_do(quiet):
    movie, first, second = quiet
    labels = movie.labels.copy()
    labels[1][labels[1] == first] = second
    corrections = given(quiet, labels).corrections
    with pytest.raises(cs.CurvsegError, match="no correction to carry"):
        corrections.carry()
    corrections.part(centre(movie, 1, first), centre(movie, 1, second))
    with pytest.raises(cs.CurvsegError, match="need no such"):
        corrections.carry()


def test_the_outputs_share_the_tracks_ids(movie, tmp_path):
    project = cs.Project(movie.images[:6], track=True, spacing=(0.5, 0.5), **OPTIONS)
    kinds = ["cells", "junctions", "tracks", "events", "geff", "ctc", "height"]
    for overwrite in (False, True):
        paths = project.export(tmp_path / "wing.ome.tif", save=kinds, overwrite=overwrite)
    assert set(paths) == {"labels", *kinds} - {"height"}
    cells, tracks, events = (pd.read_csv(paths[kind]) for kind in ("cells", "tracks", "events"))
    both = cells.merge(tracks, left_on=["frame", "track", "parent"], right_on=["frame", "id", "parent"])
    assert len(both) == len(cells) == len(tracks)
    assert np.allclose(both.centroid_x_um, both.x)
    assert set(events.query("kind == 'division'").id_a) == set(cells.parent) - {0} != set()
    assert whole_cells(cs.read_labels(paths["labels"]).data[5]) <= set(cells.track)
    pairs = pd.read_csv(paths["junctions"]).merge(
        project.tracks.junctions,
        left_on=["frame", "label_a", "label_b"],
        right_on=["frame", "id_a", "id_b"],
        how="left",
    )
    assert abs(pairs.length_um - pairs.length).median() < 0.5
    assert pairs.length.notna().all()
