import json

import numpy as np
import pytest

import napari_curvseg as cs
from napari_curvseg.edits import Corrections
from napari_curvseg.io.corrections import read_corrections, write_corrections
from napari_curvseg.samples.tissue import epithelium

IMAGE = epithelium((64, 80), 16)[0]


def edited(result, frame=()):
    corrections = Corrections(result)
    corrections.merge_along([(*frame, 20, 10), (*frame, 20, 50)])
    corrections.adjust(level=0.3, min_diameter=3)
    corrections.split((*frame, 20, 30))
    corrections.delete((*frame, 50, 60))
    corrections.paint((*frame, 40, np.arange(5, 60)), 3)
    corrections.dismiss(corrections.doubts(1)[0])
    return corrections


@pytest.fixture
def path(tmp_path):
    write_corrections(tmp_path / "a.corrections.npz", edited(cs.segment(IMAGE, "bright-membranes", 16)))
    return tmp_path / "a.corrections.npz"


@pytest.mark.parametrize("movie", [False, True])
def test_reopening_gives_the_same_labels_doubts_and_undo(tmp_path, movie):
    image = np.stack([IMAGE[::-1], IMAGE, IMAGE[:, ::-1]]) if movie else IMAGE
    mask, seeds, walls = np.ones(IMAGE.shape, bool), np.zeros(IMAGE.shape, int), np.zeros(IMAGE.shape, bool)
    mask[:, :3], seeds[5, 5:70], walls[10:60, 70] = False, 4, True
    options = {"axes": "TYX"[-image.ndim :], "spacing": (0.5, 0.5), "diameter_unit": "um"}
    result = cs.segment(image, "bright-membranes", 8, mask=mask, seeds=seeds, walls=walls, **options)
    corrections = edited(result, (1,) * movie)
    write_corrections(tmp_path / "a.npz", corrections)
    again = read_corrections(tmp_path / "a.npz").reopen(image)
    assert np.array_equal(again.labels, corrections.labels)
    assert np.array_equal(again.corrected(), corrections.corrected())
    assert again.doubts() == corrections.doubts()
    assert [(e.kind, e.points) for e in again.edits] == [(e.kind, e.points) for e in corrections.edits]
    while again.can_undo:
        again.undo()
    assert again.n_cells == again.result.count


def test_a_count_of_segments_is_kept(tmp_path):
    corrections = Corrections(cs.segment(IMAGE, "bright-membranes", 16, n_segments=5))
    write_corrections(tmp_path / "a.npz", corrections)
    assert read_corrections(tmp_path / "a.npz").reopen(IMAGE).n_cells == 5


def test_edits_apply_to_another_recipe_but_not_to_another_size(path):
    saved = read_corrections(path)
    assert (saved.apply(cs.segment(IMAGE, "bright-membranes", 24)).labels[40, 5:60] == 3).all()
    with pytest.raises(cs.CurvsegError, match="their own image"):
        saved.reopen(IMAGE[1:])


def test_another_image_of_the_same_size_is_refused_but_not_another_copy(path):
    saved, other = read_corrections(path), epithelium((64, 80), 16, seed=5)[0]
    with pytest.raises(cs.CurvsegError, match="another image of this size"):
        saved.reopen(other)
    with pytest.raises(cs.CurvsegError, match="another image of this size"):
        saved.apply(cs.segment(other, "bright-membranes", 16))
    eight_bits = np.interp(IMAGE, (IMAGE.min(), IMAGE.max()), (0, 255)).astype(np.uint8)
    for copy in (cs.Image(eight_bits, "YX"), cs.Image(np.stack([other, 0 * other, IMAGE]), "CYX")):
        assert (saved.reopen(copy).labels[40, 5:60] == 3).all()


def test_a_file_is_not_replaced_unasked(path):
    before = path.read_bytes()
    with pytest.raises(cs.CurvsegError, match="already exists"):
        write_corrections(path, Corrections(cs.segment(IMAGE, "bright-membranes", 16)))
    assert path.read_bytes() == before


def write_format_1(path, **changes):
    edit = {"kind": "paint", "points": [[2, 3]], "z": "planes", "frame": [], "corner": [2, 3], "cells": [77]}
    header = {
        "format": 1,
        "recipe": 'format = 1\npreset = "bright-membranes"\ndiameter = 16',
        "n_segments": None,
        "axes": "YX",
        "spacing": None,
        "extent": {"Y": 64, "X": 80},
        "count": 0,
        "edits": [edit],
    }
    np.savez(path, header=json.dumps(header | changes), numbering=np.zeros((0, 3), int), patch_0=[[77, -1]])


def test_format_1_stays_readable(tmp_path):
    write_format_1(tmp_path / "a.npz")
    assert read_corrections(tmp_path / "a.npz").reopen(IMAGE).labels[2, 3:5].tolist() == [77, 0]


@pytest.mark.parametrize(
    ("changes", "cause"), [({"format": 2}, "upgrade"), ({"extent": {"Y": 2, "X": 2}}, "damaged")]
)
def test_newer_and_inconsistent_files_are_refused(tmp_path, changes, cause):
    write_format_1(tmp_path / "a.npz", **changes)
    with pytest.raises(cs.CurvsegError, match=cause):
        read_corrections(tmp_path / "a.npz")


def test_missing_and_damaged_files_are_refused(path):
    for content in path.read_bytes()[:500], b"", b"text":
        path.write_bytes(content)
        with pytest.raises(cs.CurvsegError, match="damaged"):
            read_corrections(path)
    with pytest.raises(cs.CurvsegError, match="cannot be read"):
        read_corrections(path.with_name("none.npz"))
