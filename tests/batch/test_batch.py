import html
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import roifile
import tifffile
import zarr

from napari_curvseg import Project, api, mark_image, update_batch
from napari_curvseg.batch import choices, run, run_batch
from napari_curvseg.engine.errors import Cancelled, CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.labels import read_labels
from napari_curvseg.io.outputs import ENDINGS
from napari_curvseg.io.records import read_recipe, read_record
from napari_curvseg.samples.tissue import epithelium

RECIPE = Recipe(preset="bright-membranes", diameter=16)


@cache
def cells(seed=0, diameter=16, side=64):
    return epithelium((side, side), diameter, seed=seed, broken=0)[0]


def save(path, data, pixel=None):
    path.parent.mkdir(exist_ok=True, parents=True)
    tifffile.imwrite(
        path, data, ome=True, metadata={"PhysicalSizeX": pixel, "PhysicalSizeY": pixel} if pixel else {}
    )


@pytest.fixture
def images(tmp_path):
    folder = tmp_path / "mes images été"
    for seed, name in enumerate(["=a", "b é"]):
        save(folder / f"{name}.tif", cells(seed))
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "résultats [1]"


def statuses(summary):
    return [outcome.status for outcome in summary.outcomes]


def counts(folder):
    return pd.read_csv(folder / "cells.csv")["file"].value_counts().to_dict()


def contents(folder):
    """Every visible file's bytes. A TIFF has a random identifier, and a project the time."""
    return {
        path.relative_to(folder).as_posix(): tifffile.imread(path).tobytes()
        if path.suffix == ".tif"
        else Project.open(path).labels.tobytes()
        if path.suffix == ".curvseg"
        else path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    }


def test_a_folder_gives_labels_outlines_and_one_table(images, out):
    (images / "notes.txt").write_text("no image")
    (images / "._b é.tif").write_text("left by macOS")
    shares = []
    summary = run_batch(images, out, RECIPE, progress=lambda done, name: shares.append((done, name)))
    assert statuses(summary) == ["done", "done"]
    assert shares[-1][0] == 1
    assert any(name.startswith("2/2 b é: ") for _, name in shares)
    table = pd.read_csv(out / "cells.csv")
    for seed, (stem, shown) in enumerate([("=a", "'=a.tif"), ("b é", "b é.tif")]):
        labels = api.segment(cells(seed), recipe=RECIPE).labels
        assert np.array_equal(read_labels(out / "labels" / f"{stem}_labels.ome.tif").data, labels)
        assert table["area_px2"][table["file"] == shown].tolist() == np.bincount(labels.ravel())[1:].tolist()
        assert summary.outcomes[seed].objects == labels.max() > 10
        assert (out / "outlines" / f"{stem}_outlines.png").exists()
    assert pd.read_csv(out / "junctions.csv")["completed_share"].between(0, 1).all()


def test_bad_files_are_reported_and_passed(images, out):
    (images / "empty.tif").touch()
    (images / "cut.tif").write_bytes((images / "=a.tif").read_bytes()[:9000])
    tifffile.imwrite(images / "bare stack.tif", np.stack([cells()] * 5))
    lines = []
    summary = run_batch([images, images / "gone.tif"], out, tell=lines.append)
    errors = {outcome.name: outcome.error for outcome in summary.failed}
    causes = {
        "empty.tif": "empty",
        "cut.tif": "incomplete",
        "bare stack.tif": "axes",
        "gone.tif": "not exist",
    }
    assert errors.keys() == causes.keys()
    assert all(cause in errors[name] for name, cause in causes.items())
    assert str(summary).startswith("2 segmented, 4 failed")
    assert sum(line.startswith("Failed") for line in lines) == 4
    assert pd.read_csv(out / "summary.csv")["status"].value_counts().to_dict() == {"failed": 4, "done": 2}

    assert not run_batch(images / "bare stack.tif", out, axes="TYX").failed
    assert pd.read_csv(out / "cells.csv")["file"].nunique() == 3


def test_images_without_cells_and_batches_without_images(images, out, tmp_path):
    save(images / "0 blank.tif", np.full((40, 40), np.nan, np.float32))
    assert [outcome.objects > 0 for outcome in run_batch(images, out).outcomes] == [False, True, True]
    assert pd.read_csv(out / "junctions.csv")["file"].nunique() == 2
    assert statuses(run_batch(images, tmp_path / "other", Recipe(channel=2))) == ["failed"] * 3
    assert statuses(run_batch(images, tmp_path / "other", label_format="zarr")) == ["done"] * 3
    assert statuses(run_batch(images, tmp_path / "other", RECIPE, overwrite=True)) == ["done"] * 3
    assert {path.suffix for path in (tmp_path / "other" / "labels").iterdir()} == {".tif"}


def test_a_file_whose_pixels_are_damaged_does_not_stop_the_choice(images, out):
    zarr.create_array(images / "z.zarr", data=cells(), chunks=(32, 32))
    (images / "z.zarr" / "c" / "1" / "1").write_bytes(b"damaged")
    summary = run_batch(images, out)
    assert statuses(summary) == ["done", "done", "failed"]
    assert "z.zarr" in str(summary.failed[0])


def test_auto_is_chosen_once_and_holds_for_files_that_come_later(tmp_path, out):
    save(tmp_path / "control" / "a.tif", cells(0, 14, 160))
    first = run_batch(tmp_path / "control", out).recipe
    save(tmp_path / "treated" / "a.tif", cells(1, 40, 160))
    second = run_batch(tmp_path / "treated", out)
    assert dict(second.outcomes[0].recipe) == dict(first) == dict(read_recipe(out / "batch_recipe.toml"))
    assert set(pd.read_csv(out / "cells.csv")["folder"]) == {"control", "treated"}

    both = [tmp_path / "control", tmp_path / "treated"]
    assert len({o.recipe.diameter for o in run_batch(both, tmp_path / "once").outcomes}) == 1
    alone = run_batch(both, tmp_path / "each", per_file=True)
    assert len({outcome.recipe.diameter for outcome in alone.outcomes}) == 2
    assert statuses(run_batch(both, tmp_path / "each", per_file=True)) == ["kept", "kept"]
    with pytest.raises(CurvsegError, match="another recipe"):
        run_batch(both, tmp_path / "each")


def test_a_refined_preset_is_told_and_kept(images, out, monkeypatch):
    monkeypatch.setattr(choices, "resolve", lambda *_: RECIPE.replace(preset="boundary-map"))
    asked, lines = Recipe(preset="bright-membranes"), []
    run_batch(images, out, asked, save=[], tell=lines.append)
    assert "preset boundary-map" in lines[0]
    monkeypatch.undo()
    assert statuses(run_batch(images, out, asked, save=[])) == ["kept", "kept"]
    with pytest.raises(CurvsegError, match="another recipe"):
        run_batch(images, out, Recipe(preset="dark-membranes"))


def test_a_diameter_that_the_user_gave_is_not_taken_for_a_choice(images, out):
    run_batch(images, out, Recipe(diameter=50))
    with pytest.raises(CurvsegError, match="another recipe"):
        run_batch(images, out)


def test_several_magnifications_share_a_diameter_in_micrometres(tmp_path, out):
    save(tmp_path / "in" / "20x.tif", cells(0, 16, 160), pixel=1)
    save(tmp_path / "in" / "40x.tif", cells(0, 32, 320), pixel=0.5)
    summary = run_batch(tmp_path / "in", out)
    assert summary.recipe.diameter_unit == "um"
    assert summary.outcomes[0].objects == pytest.approx(summary.outcomes[1].objects, rel=0.2)
    assert statuses(run_batch(tmp_path / "in", out)) == ["kept", "kept"]


def test_another_magnification_counts_also_in_a_file_that_is_not_sampled(tmp_path, out, monkeypatch):
    monkeypatch.setattr(choices, "MOST_FILES", 1)
    save(tmp_path / "in" / "20x.tif", cells(0, 16, 160), pixel=1)
    save(tmp_path / "in" / "40x.tif", cells(0, 32, 320), pixel=0.5)
    coarse, fine = run_batch(tmp_path / "in", out, save=[]).outcomes
    assert fine.recipe.diameter == 2 * coarse.recipe.diameter and fine.objects == pytest.approx(
        coarse.objects, rel=0.2
    )


def test_only_changed_inputs_are_done_again_and_only_if_asked(images, out):
    run_batch(images, out, RECIPE, save=["cells", "rois"])
    save(images / "b é.tif", cells(5))
    before = contents(out / "labels")
    assert statuses(run_batch(images, out, RECIPE, save=["cells"])) == ["kept", "failed"]
    assert contents(out / "labels") == before
    assert statuses(run_batch(images, out, RECIPE, save=["cells"], overwrite=True)) == ["kept", "done"]
    labels = read_labels(out / "labels" / "b é_labels.ome.tif").data
    assert len(roifile.roiread(out / "rois" / "b é_rois.zip")) == labels.max()  # not the old labels'
    assert statuses(run_batch(images, out, RECIPE, save=["cells"], spacing=(2, 2))) == ["failed", "failed"]


def test_another_recipe_replaces_nothing_unasked(images, out):
    run_batch(images, out, RECIPE)
    before = contents(out)
    with pytest.raises(CurvsegError, match="another recipe"):
        run_batch(images, out, RECIPE.replace(level=0.9))
    assert contents(out) == before
    run_batch(images / "b é.tif", out, RECIPE.replace(level=0.9), overwrite=True)
    assert set(pd.read_csv(out / "cells.csv")["file"]) == {"b é.tif"}


def test_what_the_user_edited_is_kept(images, out):
    run_batch(images, out, RECIPE)
    tifffile.imwrite(out / "labels" / "b é_labels.ome.tif", np.ones((64, 64), np.uint8))
    for recipe in (RECIPE, RECIPE.replace(level=0.3), RECIPE):
        assert not run_batch(images, out, recipe, overwrite=True).failed
        assert (tifffile.imread(out / "labels" / "b é_labels.ome.tif") == 1).all()
        assert counts(out)["b é.tif"] == 1
    (out / "cells.csv").write_text("my own analysis")
    with pytest.raises(CurvsegError, match=r"cells\.csv"):
        run_batch(images, out, RECIPE)
    assert (out / "cells.csv").read_text() == "my own analysis"


def test_moved_inputs_keep_their_results(images, out):
    run_batch(images, out, RECIPE)
    assert statuses(run_batch(images.rename(images.with_name("moved")), out, RECIPE)) == ["kept", "kept"]


def test_inputs_with_one_stem_do_not_collide(tmp_path, out):
    names = ["x/a.tif", "x/A.ome.tif", "x/a.tiff", "y/a.tif", "y/deep/x/a.tif", "y/x_a.tif"]
    for seed, name in enumerate(names):
        save(tmp_path / "in" / name, cells(seed, side=32))
    summary = run_batch(tmp_path / "in", out, RECIPE, recursive=True, save=["cells"])
    assert len({outcome.stem.casefold() for outcome in summary.outcomes}) == len(names)
    table = pd.read_csv(out / "cells.csv")
    assert set(table["folder"] + "/" + table["file"]) == set(names)
    again = run_batch(tmp_path / "in" / "y" / "a.tif", out, RECIPE, save=["cells"])
    assert statuses(again) == ["kept"]
    assert pd.read_csv(out / "cells.csv").shape == table.shape


def test_results_among_the_inputs_are_not_inputs(images):
    run_batch(images, images, RECIPE)
    assert statuses(run_batch(images, images, RECIPE, recursive=True)) == ["kept", "kept"]
    with pytest.raises(CurvsegError, match="is an input"):
        run_batch([images, images / "outlines" / "=a_outlines.png"], images, RECIPE, overwrite=True)


def test_each_series_is_segmented(tmp_path, out):
    with tifffile.TiffWriter(tmp_path / "wells.tif", ome=True) as file:
        file.write(cells(0))
        file.write(cells(1, side=48))
    assert [o.stem for o in run_batch(tmp_path / "wells.tif", out, RECIPE).outcomes] == [
        "wells_s0",
        "wells_s1",
    ]
    assert set(pd.read_csv(out / "cells.csv")["series"]) == {0, 1}


def test_a_folder_of_masks(images, out):
    mask = np.zeros((64, 64, 3), np.uint8)
    mask[:, :40, 1] = 255
    (images / "masks").mkdir()
    PIL.Image.fromarray(mask).save(images / "masks" / "b é_mask.png")
    summary = run_batch(images, out, RECIPE, mask=images / "masks", recursive=True)
    assert [(o.name, o.status) for o in summary.outcomes] == [("=a.tif", "failed"), ("b é.tif", "done")]
    assert np.array_equal(read_labels(out / "labels" / "b é_labels.ome.tif").data > 0, mask.any(2))


def test_a_zarr_in_tiles_gives_zarr_labels_and_tables(tmp_path, out):
    zarr.create_array(tmp_path / "big.zarr", data=cells(0, 16, 160), chunks=(50, 50))
    (outcome,) = run_batch(
        tmp_path / "big.zarr", out, RECIPE, tile=96, save=["cells", "junctions", "rois"]
    ).outcomes
    labels = np.asarray(read_labels(out / "labels" / "big_labels.ome.zarr").data)
    assert outcome.objects == labels.max() > 80
    assert pd.read_csv(out / "cells.csv")["area_px2"].tolist() == np.bincount(labels.ravel())[1:].tolist()


def test_an_unwritable_output_is_refused_before_any_work(images, monkeypatch):
    monkeypatch.delattr(run, "new_project")
    with pytest.raises(CurvsegError, match="cannot be written"):
        run_batch(images, images / "=a.tif" / "out", RECIPE)  # below a file, where not even root can write


def test_a_batch_that_is_cancelled_at_any_step_resumes(images, out, tmp_path):
    names = []
    run_batch(images, tmp_path / "straight", RECIPE, progress=lambda done, name: names.append(name))
    for stop in [name for name in dict.fromkeys(names) if not name.startswith("1/2")]:

        def cancel(done, name, stop=stop):
            if name == stop:
                raise Cancelled

        shutil.rmtree(out, ignore_errors=True)
        with pytest.raises(Cancelled):
            run_batch(images, out, RECIPE, progress=cancel)
        assert not list(out.rglob("*.partial"))
        assert not run_batch(images, out, RECIPE).failed
        assert contents(out) == contents(tmp_path / "straight")


def test_images_that_go_side_by_side_give_what_they_give_in_turn_and_can_be_cancelled(
    images, out, tmp_path, monkeypatch
):
    for seed in range(2, 8):
        save(images / f"{seed}.tif", cells(seed))
    (images / "4.tif").write_bytes(b"damaged")
    monkeypatch.setattr(run, "cores", lambda: 2)
    told, in_turn = [], []

    def cancel(done, name):
        if name.startswith("5/"):
            raise Cancelled

    with pytest.raises(Cancelled):
        run_batch(images, out, RECIPE, progress=cancel)
    assert not list(out.rglob("*.partial")) and 0 < len(list(out.rglob("*.curvseg"))) < 5
    run_batch(images, out, RECIPE)
    run_batch(images, tmp_path / "together", RECIPE, tell=told.append)
    monkeypatch.setattr(run, "is_small", lambda memory: False)
    run_batch(images, tmp_path / "in turn", RECIPE, tell=in_turn.append)
    assert told == in_turn and contents(tmp_path / "together") == contents(tmp_path / "in turn")
    assert counts(out) == counts(tmp_path / "in turn")


KILLED = """
import pathlib, sys
from napari_curvseg.batch import run_batch

def wait_to_be_killed(done, name):
    if name.startswith("2/2") and any(pathlib.Path(sys.argv[2]).glob("labels/.b*.partial")):
        print("writing", flush=True)
        sys.stdin.read()

run_batch(sys.argv[1], sys.argv[2], progress=wait_to_be_killed)
"""


def test_a_killed_batch_leaves_whole_files_and_resumes_with_its_choice(images, out, monkeypatch):
    command = [sys.executable, "-c", KILLED, images, out]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "writing\n"
        process.kill()
    assert list(contents(out / "labels")) == ["=a_labels.ome.tif"]
    first = read_record(out / "labels" / "=a_labels.ome.tif").recipe
    monkeypatch.delattr(choices, "resolve")
    summary = run_batch(images, out)
    assert statuses(summary) == ["kept", "kept"]
    assert dict(summary.outcomes[1].recipe) == dict(first)
    assert not list(out.rglob("*.partial"))


def delete_a_cell(path):
    project = Project.open(path)
    project.corrections.delete((32, 32))
    project.save()


def test_a_correction_reaches_the_tables_and_survives_every_rerun(images, out):
    run_batch(images, out, RECIPE)
    before = counts(out)
    delete_a_cell(out / "projects" / "b é.curvseg")
    update_batch(out)
    assert counts(out) == before | {"b é.tif": before["b é.tif"] - 1}
    for recipe in (RECIPE, RECIPE.replace(level=0.2), Recipe(preset="dark-membranes", diameter=12)):
        assert not run_batch(images, out, recipe, overwrite=True, spacing=(recipe.level, recipe.level)).failed
        labels = read_labels(out / "labels" / "b é_labels.ome.tif").data
        assert labels[32, 32] == 0 and counts(out)["b é.tif"] == len(np.unique(labels)) - 1
    assert not (out / "set_aside").exists()


def test_one_images_own_settings_are_a_correction_too(images, out):
    run_batch(images, out, RECIPE)
    project = Project.open(out / "projects" / "b é.curvseg")
    project.corrections.adjust(level=0.99)
    project.save()
    assert statuses(run_batch(images, out, RECIPE)) == ["kept", "kept"]
    assert counts(out)["b é.tif"] == project.labels.max() < 10
    project.run(diameter=30)
    project.save()
    for recipe in (RECIPE.replace(min_diameter=2), RECIPE.replace(diameter=18)):
        assert statuses(run_batch(images, out, recipe, overwrite=True)) == ["done", "done"]
        own = read_recipe(out / "labels" / "b é_labels.ome.tif")
        assert (own.level, own.diameter, own.min_diameter) == (0.99, 30, recipe.min_diameter)
    assert statuses(run_batch(images, out, recipe)) == ["kept", "kept"]
    assert pd.read_csv(out / "summary.csv")["diameter"].tolist() == [18, 30]


def test_corrections_of_other_pixels_and_edited_tables_are_set_aside(images, out):
    run_batch(images, out, RECIPE)
    delete_a_cell(out / "projects" / "b é.curvseg")
    (out / "cells" / "b é_cells.csv").write_text("my notes")
    (images / "b é.tif").rename(original := images.parent / "original.tif")
    save(images / "b é.tif", cells(7))
    assert statuses(run_batch(images, out, RECIPE, overwrite=True)) == ["kept", "done"]
    assert (out / "set_aside" / "b é_cells.csv").read_text() == "my notes"
    assert Project.open(out / "set_aside" / "b é.curvseg", original).labels[32, 32] == 0


def test_the_tables_hold_each_present_input_once(images, out):
    save(images / "c.tif", cells(2, side=40))
    run_batch(images, out, RECIPE)
    delete_a_cell(out / "projects" / "b é.curvseg")
    a, b, c = (counts(out)[name] for name in ("'=a.tif", "b é.tif", "c.tif"))
    (images / "b é.tif").rename(images / "d.tif")
    (images / "c.tif").rename(images / "b é.tif")
    (images / "=a.tif").rename(away := images.parent / "=a.tif")
    shutil.copy(images / "b é.tif", images / "copy.tif")
    assert statuses(run_batch(images, out, RECIPE)) == ["kept", "done", "kept"]
    assert counts(out) == {"b é.tif": c, "copy.tif": c, "d.tif": b - 1}
    assert read_labels(out / "labels" / "d_labels.ome.tif").data[32, 32] == 0
    assert pd.read_csv(out / "summary.csv").set_index("file")["status"]["'=a.tif"] == "missing"

    away.rename(images / "=a.tif")
    (out / "cells" / "d_cells.csv").write_text("label\n1")
    (out / "cells" / "copy_cells.csv").unlink()
    expected = {"'=a.tif": a, "b é.tif": c, "copy.tif": c, "d.tif": b - 1}
    for _ in range(2):
        update_batch(out)
        assert counts(out) == expected
        shutil.rmtree(out / ".curvseg-cache")


def test_a_damaged_project_fails_alone_and_is_never_deleted(images, out):
    run_batch(images, out, RECIPE)
    (out / "projects" / "b é.curvseg").write_bytes(b"torn")
    assert "damaged" in run_batch(images, out, RECIPE).failed[0].error
    assert list(counts(out)) == ["'=a.tif"]
    assert statuses(run_batch(images, out, RECIPE, overwrite=True)) == ["kept", "done"]
    assert (out / "set_aside" / "b é.curvseg").read_bytes() == b"torn"


def test_a_second_run_on_one_folder_is_refused(images, out):
    refusals = []

    def intrude(line):
        with pytest.raises(CurvsegError, match="Another batch") as refusal:
            run_batch(images, out, RECIPE)
        refusals.append(refusal)

    assert statuses(run_batch(images, out, RECIPE, tell=intrude)) == ["done", "done"]
    assert refusals and statuses(run_batch(images, out, RECIPE)) == ["kept", "kept"]


def test_a_later_magnification_gets_its_own_diameter_in_pixels_or_a_sentence(tmp_path, out):
    save(tmp_path / "day1" / "a.tif", cells(0, 16, 160), pixel=1)
    save(tmp_path / "day2" / "b.tif", cells(0, 32, 320), pixel=0.5)
    days, asked = [tmp_path / "day1", tmp_path / "day2"], Recipe(min_diameter=3)
    coarse, fine = (run_batch(day, out, asked, save=[]).outcomes[0] for day in days)
    assert fine.recipe.diameter == 2 * coarse.recipe.diameter
    assert statuses(run_batch(days, out, asked, save=[])) == ["kept", "kept"]
    (failed,) = run_batch(days, tmp_path / "in pixels", RECIPE, save=[]).failed
    assert "give the diameter in micrometres" in failed.error


def test_the_diameter_is_chosen_within_each_files_own_mask(tmp_path, out):
    for seed, name in enumerate("ab"):
        image, mask = cells(seed, 14, 320).copy(), np.zeros((320, 320), np.uint8)
        image[:, :150], mask[:, :150] = cells(seed, 40, 320)[:, :150], 255
        save(tmp_path / "in" / f"{name}.tif", image)
        PIL.Image.fromarray(mask).save(tmp_path / "in" / f"{name}_mask.png")
    summary = run_batch(
        tmp_path / "in", out, Recipe(preset="bright-membranes"), mask=tmp_path / "in", save=[]
    )
    assert statuses(summary) == ["done", "done"]
    assert summary.recipe.diameter == pytest.approx(40, rel=0.25)


def test_no_output_gives_away_the_users_folders(images, out, tmp_path):
    save(tmp_path / "mask.tif", np.ones((64, 64), np.uint8))
    run_batch(
        [images, images / "gone.tif"], out, RECIPE, mask=tmp_path / "mask.tif", save=["cells", "recipe"]
    )
    for path in filter(Path.is_file, out.rglob("*")):
        content = ZipFile(path).read("header.json") if path.suffix == ".curvseg" else path.read_bytes()
        assert tmp_path.name.encode() not in content, path


def test_flags_marks_and_the_report(images, out):
    save(images / "&lt;b&.tif", np.full((40, 40), np.nan, np.float32))
    lines = []
    summary = run_batch(images, out, RECIPE, tell=lines.append)
    (flagged,) = summary.flagged
    assert "1 flagged" in str(summary) and any(flagged.flag in line for line in lines)
    assert pd.read_csv(out / "summary.csv")["status"].tolist() == ["flagged", "done", "done"]
    report = (out / "report.html").read_text("utf-8")
    assert html.escape(flagged.name) in report and flagged.name not in report
    assert report.count("data:image/jpeg") == 3 and "Area (px²)" in report and "diameter = 16" in report
    assert "http" not in report

    worst, second, _ = update_batch(out)
    assert (worst.name, worst.status) == (flagged.name, "flagged")
    mark_image(worst.project, "reviewed")
    mark_image(second.project, "excluded")
    assert [row.status for row in update_batch(out)] == ["done", "done", "excluded"]
    assert len(counts(out)) == 1
    again = run_batch(images, out, RECIPE.replace(level=0.4), overwrite=True)
    assert len(again.flagged) == len(counts(out)) == 1  # new cells need a new review; an exclusion stands


def test_files_that_the_recipe_does_not_fit_are_flagged(images, out):
    save(images / "c.tif", cells(2))
    save(images / "large.tif", cells(3, 48, 160))
    save(images / "noise.tif", np.random.default_rng(0).random((64, 64), np.float32))
    lines = []
    summary = run_batch(images, out, RECIPE, save=[], tell=lines.append)
    assert [outcome.name for outcome in summary.flagged] == ["large.tif", "noise.tif"]
    assert all(any(outcome.flag in line for line in lines) for outcome in summary.flagged)
    assert (pd.read_csv(out / "summary.csv")["status"] == "flagged").tolist() == [False] * 3 + [True] * 2


def test_a_movies_tracks_are_joined_and_renewed(tmp_path, out):
    tifffile.imwrite(tmp_path / "movie.tif", np.stack([cells()] * 3))
    for level in (0.5, 0.4):
        recipe = RECIPE.replace(track=True, level=level)
        assert not run_batch(
            tmp_path / "movie.tif", out, recipe, axes="TYX", save=ENDINGS, overwrite=True
        ).failed
        assert set(pd.read_csv(out / "tracks.csv")["id"]) == set(pd.read_csv(out / "cells.csv")["label"])
    assert statuses(run_batch(tmp_path, out, recipe, axes="TYX", recursive=True)) == ["kept"]
    assert not (out / "set_aside").exists()


@pytest.mark.parametrize("corrected", [False, True])
def test_a_folder_of_format_1_opens_whole(tmp_path, corrected):
    released = shutil.copytree(Path(__file__).parents[1] / "released" / "format-1", tmp_path / "released")
    out, image = released / "batch", released / "images" / "wing.ome.tif"
    for name in ["wing_labels.ome.tif", "wing.corrections.npz"] if corrected else []:
        shutil.copy(released / name, out / "labels")
    before = read_labels(out / "labels" / "wing_labels.ome.tif").data.copy()
    recipe = Recipe(preset="bright-membranes", diameter=24, level=0.45)
    assert statuses(run_batch(image, out, recipe)) == ["kept"]
    project = Project.open(out / "projects" / "wing.curvseg")
    assert np.array_equal(project.labels, before) and project.corrections.can_undo == corrected
    assert np.array_equal(read_labels(out / "labels" / "wing_labels.ome.tif").data, before)
    assert counts(out) == {"wing.ome.tif": len(np.unique(before[before > 0]))}
