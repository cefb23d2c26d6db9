import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tifffile
from typer.testing import CliRunner

from napari_curvseg import Project, api
from napari_curvseg.batch import run as batch_run
from napari_curvseg.cli import app
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.export import export
from napari_curvseg.io.labels import read_labels
from napari_curvseg.io.records import read_recipe
from napari_curvseg.samples.tissue import epithelium

IMAGE = epithelium((80, 80), 16)[0]
NAME = "[red] côté.tif"


@pytest.fixture(autouse=True)
def _in_a_folder_with_an_image(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite(NAME, IMAGE)


def curvseg(command, status=0):
    result = CliRunner().invoke(app, [NAME if word == "IMAGE" else word for word in command.split()])
    assert result.exit_code == status, result.output
    assert not isinstance(result.exception, Exception)
    return result.output


def labels(name):
    return np.asarray(read_labels(name).data)


def test_one_image_gives_python_s_labels_and_says_what_was_chosen(tmp_path):
    output, expected = curvseg("segment IMAGE -o labels.tif"), api.segment(IMAGE)
    assert np.array_equal(tifffile.imread("labels.tif"), expected.labels)
    assert f"preset {expected.recipe.preset} and diameter {expected.recipe.diameter:g} px" in output
    assert f"{NAME}: {expected.labels.max()} objects" in output
    assert {path.name for path in tmp_path.iterdir()} == {NAME, "labels.tif"}


def test_options_overrule_the_recipe_file():
    curvseg("recipe -o r.toml --preset dark-membranes --diameter 20 --max-diameter 90 --drop-border")
    curvseg("segment IMAGE -o a.zarr --recipe r.toml --preset bright-membranes --max-diameter none --gap 0.2")
    expected = Recipe(preset="bright-membranes", diameter=20, drop_border=True, gap=0.2)
    assert dict(read_recipe("a.zarr").replace(variants=True)) == dict(expected)  # a run settles the variant


def test_every_parameter_is_an_option_that_takes_its_default(tmp_path):
    words = []
    for name, value in Recipe(preset="bright-membranes"):
        if name == "taught":  # which only a file can hold
            continue
        flag, text = (
            name.replace("_", "-"),
            ",".join(map(str, value if isinstance(value, tuple) else [value])),
        )
        words.append(f"--{'no-' * (not value)}{flag}" if isinstance(value, bool) else f"--{flag}={text}")
    (tmp_path / "r.toml").write_text(curvseg(f"recipe {' '.join(words)}"), "utf-8")
    assert dict(read_recipe("r.toml")) == dict(Recipe(preset="bright-membranes"))


@pytest.mark.parametrize("output", ["a.ome.tif", "a_rois.zip", "a_recipe.toml", "out/batch_recipe.toml"])
def test_a_rerun_from_an_output_needs_no_other_option(output):
    tifffile.imwrite("stack.tif", np.stack([IMAGE, IMAGE.T]))
    tifffile.imwrite("mask.tif", np.tri(80, dtype=np.uint8))
    options = "--axes TYX --spacing 0.5,0.25 --mask mask.tif --n-segments 7 --save all --diameter 20"
    first = "out/labels/stack_labels.ome.tif" if "/" in output else "a.ome.tif"
    curvseg(f"segment stack.tif -o {'out' if '/' in output else first} {options}")
    curvseg(f"segment stack.tif -o again.tif --recipe {output}")
    assert np.array_equal(labels("again.tif"), labels(first))
    assert (labels(first).max(), read_labels("again.tif").spacing) == (14, (0.5, 0.25))
    curvseg(f"segment IMAGE -o other.tif --recipe {output}")
    assert read_labels("other.tif").spacing is None  # another file keeps its own calibration


def test_a_rerun_from_python_s_export():
    result = api.segment(IMAGE, n_segments=5)
    export(result, "a.ome.tif")
    curvseg("segment IMAGE -o again.tif --recipe a.ome.tif")
    assert np.array_equal(labels("again.tif"), result.labels)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gone.tif -o a.tif", "does not exist"),
        ("empty.tif -o a.tif", "is empty"),
        ("cut.tif -o a.tif", "incomplete"),
        ("IMAGE -o a.png", "end the name"),
        ("IMAGE -o a.csv", "end the name"),
        ("IMAGE -o empty.tif", "already exists"),
        ("IMAGE -o IMAGE --overwrite", "is an input"),
        ("IMAGE -o empty.tif/a.tif", "cannot be written"),
        ("IMAGE cut.tif -o a.tif", "give a folder"),
        ("IMAGE -o a.tif --preset brigth", "bright-membranes"),
        ("IMAGE -o a.tif --level 2", "level"),
        ("IMAGE -o a.tif --diameter 3,5", "diameter"),
        ("IMAGE -o a.tif --spacing 1um", "micrometres"),
        ("IMAGE -o a.tif --axes ZYX", "one letter for each"),
        ("IMAGE -o a.tif --channel 3", "no channel 3"),
        ("IMAGE -o a.tif --mask gone.png", "does not exist"),
        ("IMAGE -o a.tif --n-segments 0", "n_segments"),
        ("IMAGE -o a.tif --save all,roi", "no output 'roi'"),
        ("IMAGE -o a.tif --recipe gone.toml", "gone.toml"),
        ("IMAGE -o a.tif --recipe IMAGE", "holds no recipe"),
    ],
)
def test_an_error_is_one_line_and_changes_nothing(tmp_path, arguments, message):
    (tmp_path / "empty.tif").touch()
    (tmp_path / "cut.tif").write_bytes((tmp_path / NAME).read_bytes()[:5000])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (line,) = curvseg(f"segment {arguments}", status=1).splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_batch_with_a_bad_file_ends_with_a_summary_and_a_status(tmp_path):
    (tmp_path / "empty.tif").touch()
    assert "1 segmented, 1 failed" in curvseg("segment . -o out", status=1).splitlines()[-1]
    (tmp_path / "empty.tif").unlink()
    assert "1 already done" in curvseg("segment . -o out")


def test_overwriting_renews_what_lies_beside_the_labels_but_not_the_users_recipe(tmp_path):
    curvseg("segment IMAGE -o a.tif --diameter 16 --save cells")
    (tmp_path / "a_recipe.toml").write_text("level = 0.02")
    curvseg("segment IMAGE -o a.tif --diameter 16 --recipe a_recipe.toml --overwrite")
    assert len(pd.read_csv("a_cells.csv")) == labels("a.tif").max()
    assert (tmp_path / "a_recipe.toml").read_text() == "level = 0.02"


def test_corrections_reach_the_outputs_of_a_project_and_of_a_batch():
    for output, path in [("a.curvseg", "a.curvseg"), ("out", "out/projects/[red] côté.curvseg")]:
        curvseg(f"segment IMAGE -o {output} --diameter 16")
        project = Project.open(path)
        project.corrections.delete((40, 40))
        project.save()
    assert "1 image" in curvseg("update out")
    assert len(pd.read_csv("out/cells.csv")) == project.corrections.n_cells
    curvseg("segment IMAGE -o a.curvseg --diameter 18 --overwrite")
    curvseg("export a.curvseg -o a.tif")
    assert labels("a.tif")[40, 40] == 0 and read_recipe("a.tif").diameter == 18
    assert "holds no batch" in curvseg("update .", status=1)


def test_ctrl_c_says_how_to_go_on(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(batch_run, "new_project", interrupt)
    assert "resumes" in curvseg("segment IMAGE -o out", status=130)


def test_a_scheduler_runs_the_tiles():
    distributed = pytest.importorskip("distributed")
    options = "--preset bright-membranes --diameter 16 --tile 48"
    curvseg(f"segment IMAGE -o here.zarr {options}")
    with distributed.LocalCluster(
        n_workers=1, host="127.0.0.1", protocol="tcp", processes=False, dashboard_address=None
    ) as cluster:
        curvseg(f"segment IMAGE -o there.zarr {options} --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks > 0
    assert np.array_equal(labels("there.zarr"), labels("here.zarr"))


def test_a_silent_scheduler_is_named(monkeypatch):
    def time_out(address, timeout):
        raise OSError("Timed out")

    monkeypatch.setattr(pytest.importorskip("distributed"), "Client", time_out)
    assert "answers at nowhere" in curvseg("segment IMAGE -o a.tif --scheduler nowhere", status=1)


def test_the_demo_names_the_missing_qt(monkeypatch):
    for binding in ("PyQt6", "PySide6", "PyQt5"):
        monkeypatch.setitem(sys.modules, binding, None)
    assert "napari-curvseg[qt]" in curvseg("demo", status=1)


def test_help_loads_no_heavy_library(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # as in a pipe on Windows, which has no Greek letters
    command = [sys.executable, "-X", "importtime", "-m", "napari_curvseg", "segment", "--help"]
    run = subprocess.run(command, capture_output=True, encoding="cp1252", check=True)
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numba", "napari", "scipy", "pandas", "dask", "zarr", "qtpy"}
    assert "--diameter" in run.stdout
