import shutil
from copy import copy
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from agreement import same_segments

import napari_curvseg as cs
from napari_curvseg.engine import stages
from napari_curvseg.project import read_header, write_notes
from napari_curvseg.samples.tissue import epithelium
from napari_curvseg.stacks.tiles import plan

IMAGE, TRUTH = epithelium((96, 112), 20)
OPTIONS = {"preset": "bright-membranes", "diameter": 20}


def corrected(image=IMAGE, **options):
    project = cs.Project(image, **OPTIONS | options)
    project.corrections.merge_along([(30, 10), (30, 70)])
    project.corrections.paint((60, np.arange(5, 90)), 500)
    return project


@pytest.fixture
def no_segmenting(monkeypatch):
    return lambda: [monkeypatch.setattr(stages, name, None) for name in ("detect_edges", "cut")]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "images").mkdir()
    tifffile.imwrite(tmp_path / "images/wing.tif", IMAGE)
    return tmp_path / "images/wing.tif"


def test_a_project_reopens_and_slides_without_segmenting(tmp_path, no_segmenting):
    mask, seeds = np.indices(IMAGE.shape)[1] > 2, np.zeros(IMAGE.shape, int)
    seeds[80, 20:60] = 1
    project = corrected(mask=mask, seeds=seeds, spacing=(0.5, 0.5), diameter=None)
    project.corrections.adjust(level=0.45, min_diameter=3)
    project.corrections.delete((10, 100)), project.corrections.undo()
    project.notes["reviewed"] = ["by me", 1]
    assert project.unsaved and project.save(tmp_path / "a") == tmp_path / "a.curvseg" and not project.unsaved
    no_segmenting()
    again = cs.Project.open(tmp_path / "a.curvseg")
    assert not again.unsaved and again.notes == project.notes and again.file is None
    assert again.recipe == project.recipe and again.recipe.diameter is None and again.recipe.level == 0.45
    assert again.corrections.doubts() == project.corrections.doubts()
    assert all(a.equals(b) for a, b in zip(again.measure(), project.measure(), strict=True))
    for one in project, again:
        one.corrections.redo()
    np.testing.assert_array_equal(again.labels, project.labels)
    for one in project, again:
        one.run(level=0.7)
    assert again.unsaved and same_segments(again.labels, project.labels)


def test_a_new_recipe_and_new_drawings_keep_the_edits():
    project = corrected()
    pinned, number = project.labels == project.labels[30, 10], project.labels[30, 10]
    project.run(cs.Recipe(preset="nuclei", diameter=12), walls=np.eye(*IMAGE.shape))
    assert project.result.recipe.preset == "nuclei" and (project.labels[pinned] == number).all()
    project.run(walls=None, **OPTIONS)
    project.corrections.undo(), project.corrections.undo()
    assert same_segments(project.labels, cs.segment(IMAGE, **OPTIONS).labels)


def test_a_failed_run_changes_nothing():
    project = corrected()
    before, recipe = project.labels.copy(), project.recipe
    for options in {"mask": np.ones((3, 3))}, {"gap": -1}, {"diameter": 1}, {"axes": "XY"}:
        with pytest.raises(cs.CurvsegError):
            project.run(**options)
    project.run()
    assert np.array_equal(project.labels, before) and project.recipe == recipe


def test_a_pixel_size_that_is_corrected_later_reaches_tables_and_files(tmp_path, no_segmenting):
    project = corrected(spacing=(1, 1))
    before, areas = project.labels.copy(), project.measure()[0]["area_um2"]
    no_segmenting()
    project.calibrate((0.5, 0.5))
    again = cs.Project.open(project.save(tmp_path / "a.curvseg"))
    assert np.array_equal(again.labels, before) and np.allclose(again.measure()[0]["area_um2"], areas / 4)
    assert cs.read_labels(again.export(tmp_path / "a.ome.tif")["labels"]).spacing == (0.5, 0.5)


def test_the_image_is_found_by_a_relative_path_and_its_pixels(tmp_path, file):
    project = corrected(file)
    path = project.save(tmp_path / "work/a.curvseg")
    assert read_header(path).image.file == "../images/wing.tif"
    assert tmp_path.name not in read_header(path).model_dump_json()
    moved = Path(shutil.copytree(tmp_path, tmp_path / "copy"))
    assert cs.Project.open(moved / "work/a.curvseg").file == moved / "images/wing.tif"

    new = file.rename(file.with_name("renamed.tif"))
    with pytest.raises(cs.ImageNotFound, match=r"wing.tif, has moved"):
        cs.Project.open(path)
    tifffile.imwrite(file, IMAGE[::-1])
    for wrong in None, IMAGE[1:], np.stack([IMAGE] * 2):
        with pytest.raises(cs.ImageNotFound, match="other pixels"):
            cs.Project.open(path, wrong)
    assert np.array_equal(cs.Project.open(path, IMAGE).labels, project.labels)
    cs.Project.open(path, new).save()
    assert cs.Project.open(path).file == new


def test_an_embedded_image_needs_no_file(tmp_path, file, monkeypatch):
    project = corrected(file)
    project.save(tmp_path / "a.curvseg", embed=True)
    file.unlink()
    cs.Project.open(project.path).save()
    monkeypatch.setattr("napari_curvseg.project.file.LAZY_BYTES", 0)
    again = cs.Project.open(project.path)
    assert (again.image.data[5] == IMAGE[5]).all() and np.array_equal(again.labels, project.labels)


@pytest.mark.parametrize("from_file", [True, False])
def test_an_image_that_was_changed_between_saves_is_stored_as_it_is(tmp_path, file, from_file):
    project = corrected(file if from_file else IMAGE.copy())
    project.save(tmp_path / "a.curvseg")
    project.image.data[0] = 7
    assert (cs.Project.open(project.save()).image.data[0] == 7).all()


def test_a_zarr_array_is_referred_to_and_not_copied(tmp_path):
    project = corrected(zarr.create_array(tmp_path / "slide.zarr", data=IMAGE, chunks=(32, 32)), tile=48)
    again = cs.Project.open(project.save(tmp_path / "a.curvseg"))
    assert again.file == tmp_path / "slide.zarr" and isinstance(again.labels, da.Array)
    np.testing.assert_array_equal(again.labels, project.labels)


def test_only_its_own_file_is_replaced_unasked(tmp_path):
    corrected().save(tmp_path / "a.curvseg")
    with pytest.raises(cs.CurvsegError, match="already exists"):
        cs.Project(IMAGE, **OPTIONS).save(tmp_path / "a.curvseg")
    with pytest.raises(cs.CurvsegError, match="no file yet"):
        corrected().save()
    write_notes(tmp_path / "a.curvseg", {"state": "excluded"})
    again = cs.Project.open(tmp_path / "a.curvseg")
    assert again.notes == {"state": "excluded"} and len(again.corrections.edits) == 2
    again.notes["image"] = IMAGE
    with pytest.raises(cs.CurvsegError, match="notes"):
        again.save()


def test_a_saver_writes_the_moment_at_which_it_was_made(tmp_path):
    project = corrected()
    before, write = project.labels.copy(), project.saver(tmp_path / "a.curvseg")
    project.corrections.paint((np.arange(90), 50), 7)
    assert np.array_equal(cs.Project.open(write()).labels, before) and project.unsaved


def test_a_level_below_a_huge_results_floor_is_refused_or_run_again(monkeypatch):
    monkeypatch.setattr(plan, "FINEST_UP_TO", 0)
    project = cs.Project(IMAGE, **OPTIONS, tile=64, edge_method="contours")  # which merges at low levels
    finest = project.result.hierarchy.labels(plan.FLOOR).max().compute()
    with pytest.raises(cs.CurvsegError, match=r"no level below 0\.2"):
        project.corrections.adjust(level=0.05)
    project.run(level=0.05)
    assert project.result.count > finest


@pytest.mark.parametrize("tile", [None, 48])
def test_labels_from_elsewhere_keep_their_ids_and_are_split_along_contours(tmp_path, tile):
    image, truth = epithelium((96, 112), 20, broken=0, noise=0.05)
    first, second = truth[48, 40], truth[48, 40:][truth[48, 40:] != truth[48, 40]][0]
    given = np.where(truth == second, first, truth) * 1000
    given[truth == truth[0, 0]], given[truth == truth[-1, -1]] = (
        0,
        given[0, -1],
    )  # a hole; a cell in two parts
    project = cs.Project(image, labels=given, tile=tile)
    np.testing.assert_array_equal(project.labels, given)
    assert (first * 1000,) * 2 in [doubt.ids for doubt in project.corrections.doubts(3)]

    project = cs.Project.open(project.save(tmp_path / "a.curvseg"))
    project.corrections.split((48, 40))
    labels = np.asarray(project.labels)
    own, true = labels == labels[48, 40], truth == first
    assert (own & true).sum() / (own | true).sum() > 0.85
    np.testing.assert_array_equal(labels[given != first * 1000], given[given != first * 1000])
    assert set(project.measure()[0]["label"]) == set(np.unique(labels)) - {0}
    project.run(cs.Recipe(preset="nuclei", level=0.9))
    assert same_segments(project.labels, labels)


def test_labels_come_as_people_save_them(tmp_path):
    movie, truth = np.stack([IMAGE] * 2), np.stack([TRUTH] * 2)
    tifffile.imwrite(tmp_path / "fiji.tif", truth.astype(np.float32), imagej=True, metadata={"axes": "ZYX"})
    project = cs.Project(movie, axes="TYX", labels=tmp_path / "fiji.tif")
    np.testing.assert_array_equal(project.labels, truth)
    project.corrections.paint((1, 5, np.arange(50)), TRUTH[5, 0])
    assert (project.labels[1, 5, :50] == TRUTH[5, 0]).all() and np.array_equal(project.labels[0], TRUTH)
    white = np.zeros(IMAGE.shape, np.uint8)
    white[10:30, 10:30] = white[50:70, 50:70] = 255
    assert cs.Project(IMAGE, labels=white).corrections.n_cells == 2
    assert cs.Project(IMAGE, labels=0 * white).corrections.n_cells == 0


@pytest.mark.parametrize("labels", [TRUTH[1:], TRUTH / 2, -TRUTH, TRUTH.astype(np.int64) << 32, "none.tif"])
def test_bad_labels_are_refused(labels):
    with pytest.raises(cs.CurvsegError, match=r"[Ll]abels|does not exist"):
        cs.Project(IMAGE, **OPTIONS, labels=labels)


def test_a_tracked_movie_keeps_its_ids_in_a_copy_and_in_its_file(tmp_path):
    movie = np.stack([np.roll(IMAGE, shift, 1) for shift in range(4)])
    project = cs.Project(movie, **OPTIONS, axes="TYX", track=True)
    corrections = project.corrections
    (
        corrections.merge_along([(1, 30, 10), (1, 30, 70)]),
        corrections.split((2, 70, 50)),
        corrections.unlink((3, 80, 90)),
    )
    np.testing.assert_array_equal(copy(corrections).labels, project.labels)
    np.testing.assert_array_equal(cs.Project.open(project.save(tmp_path / "a")).labels, project.labels)
    finer = project.result.read_out(project.result.recipe.replace(level=0.1))
    apart = corrections.on(finer)
    corrections.follow(finer)
    np.testing.assert_array_equal(apart.labels, corrections.labels)
