import itertools
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import tifffile
import zarr

from napari_curvseg import api
from napari_curvseg.batch import choices, run_batch
from napari_curvseg.engine.errors import Cancelled, CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.labels import read_labels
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


def contents(folder):
    """Every visible file's bytes. A TIFF has a random identifier, so its pixels stand for it."""
    return {
        path.relative_to(folder).as_posix(): tifffile.imread(path).tobytes()
        if path.suffix == ".tif"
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
    assert fine.recipe.diameter_unit == "um" and fine.objects == pytest.approx(coarse.objects, rel=0.2)


def test_only_changed_inputs_are_done_again_and_only_if_asked(images, out):
    run_batch(images, out, RECIPE, save=["cells", "rois"])
    save(images / "b é.tif", cells(5))
    before = contents(out / "labels")
    assert statuses(run_batch(images, out, RECIPE, save=["cells"])) == ["kept", "failed"]
    assert contents(out / "labels") == before
    assert statuses(run_batch(images, out, RECIPE, save=["cells"], overwrite=True)) == ["kept", "done"]
    assert list(contents(out / "rois")) == ["=a_rois.zip"]  # none that belong to the old labels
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
    assert statuses(run_batch(images, out, RECIPE)) == ["kept", "failed"]
    assert tifffile.imread(out / "labels" / "b é_labels.ome.tif").all()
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
    monkeypatch.delattr(api, "segment")
    with pytest.raises(CurvsegError, match="cannot be written"):
        run_batch(images, images / "=a.tif" / "out", RECIPE)  # below a file, where not even root can write


def test_a_batch_that_is_cancelled_at_any_step_resumes(images, out, tmp_path):
    names = []
    run_batch(images, tmp_path / "straight", RECIPE, progress=lambda done, name: names.append(name))
    for stop in [name for name, _ in itertools.groupby(names) if not name.startswith("1/2")]:

        def cancel(done, name, stop=stop):
            if name == stop:
                raise Cancelled

        shutil.rmtree(out, ignore_errors=True)
        with pytest.raises(Cancelled):
            run_batch(images, out, RECIPE, progress=cancel)
        assert not list(out.rglob("*.partial"))
        assert not run_batch(images, out, RECIPE).failed
        assert contents(out) == contents(tmp_path / "straight")


KILLED = """
import pathlib, sys
from napari_curvseg.batch import run_batch

def wait_to_be_killed(done, name):
    if name.startswith("2/2") and any(pathlib.Path(sys.argv[2]).glob("labels/.*/draft")):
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
    assert statuses(summary) == ["kept", "done"]
    assert dict(summary.outcomes[1].recipe) == dict(first)
    assert not list(out.rglob("*.partial"))
