"""A save that is cut short, and files that are not what they should be."""

import itertools
import json
import os
import random
import signal
import subprocess
import sys
from functools import cache
from zipfile import ZipFile

import numpy as np
import pytest

import napari_curvseg as cs
from napari_curvseg.project import archive, read_header
from napari_curvseg.samples.tissue import epithelium
from napari_curvseg.stacks.packed import pack

# For each number that it reads, a child saves the project, and is killed after so many lines of the writing.
SAVING = """
import itertools, os, signal, sys
import napari_curvseg as cs
from napari_curvseg.project import archive

project = cs.Project.open(sys.argv[1])
project.corrections.undo()
project.saver(sys.argv[1] + ".warm.curvseg", backup=True)()
writers = archive.__file__, archive.atomic_write.__wrapped__.__code__.co_filename


def trace(frame, event, argument):
    if frame.f_code.co_filename in writers:
        return os.kill(os.getpid(), signal.SIGKILL) if next(lines) == int(last) else trace


for last in sys.stdin:
    if not (child := os.fork()):
        lines = itertools.count()
        sys.settrace(trace)
        project.save()
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@cache
def project():
    made = cs.Project(epithelium((48, 56), 14)[0], "bright-membranes", 14, mask=np.ones((48, 56), bool))
    made.corrections.merge_along([(20, 5), (20, 40)])
    made.corrections.paint((30, np.arange(50)), 99)
    return made


@pytest.fixture
def path(tmp_path):
    return project().saver(tmp_path / "a.curvseg", backup=True)()


def assert_refused(path, cause):
    with pytest.raises(cs.CurvsegError, match=cause) as caught:
        cs.Project.open(path)
    assert str(caught.value).count(". ") == 0 and "\n" not in str(caught.value)


def rewrite(path, name, change):
    with ZipFile(path) as old:
        entries = {entry: old.read(entry) for entry in old.namelist()}
    entries[name] = change(entries[name])
    with ZipFile(path, "w") as new:
        for entry, data in entries.items():
            new.writestr(entry, data)


def edit_json(path, name, keys, value):
    def change(text):
        inner = fields = json.loads(text)
        for key in keys[:-1]:
            inner = inner[key]
        inner[keys[-1]] = value
        return json.dumps(fields)

    rewrite(path, name, change)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="a new process for each kill would take too long")
def test_killing_a_save_leaves_the_old_project_or_the_new(path):
    old, newer, seen = path.read_bytes(), cs.Project.open(path), set()
    newer.corrections.undo()
    command = [sys.executable, "-c", SAVING, str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as saver:
        for lines in itertools.count(0, 3):
            print(lines, file=saver.stdin, flush=True)
            killed = int(saver.stdout.readline()) == -signal.SIGKILL
            if replaced := path.read_bytes() != old:
                np.testing.assert_array_equal(cs.Project.open(path).labels, newer.labels)
                path.write_bytes(old)
            seen.add((killed, replaced, any(path.parent.glob(".*"))))
            if not killed:
                break
    assert seen >= {(True, False, True), (True, True, False), (False, True, False)}
    assert not any(path.parent.glob(".*"))


def test_a_save_that_fails_leaves_the_old_project(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before, found = path.read_bytes(), cs.Project.open(path)
    found.corrections.undo()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(cs.CurvsegError, match="No space left"):
        found.save()
    assert path.read_bytes() == before and found.unsaved


def test_any_changed_byte_is_refused_or_harmless(path):
    whole, rng = path.read_bytes(), random.Random(0)
    for _ in range(150):
        at = rng.choice(
            [rng.randrange(len(whole)), len(whole) - rng.randrange(1, 2500)]
        )  # the end is the index
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :])
        try:
            np.testing.assert_array_equal(cs.Project.open(path).labels, project().labels)
        except cs.CurvsegError as error:
            assert "a.curvseg is damaged" in str(error)


def test_missing_cut_off_and_foreign_files_are_refused(path):
    whole = path.read_bytes()
    for content in b"", b"text", whole[: len(whole) // 2], whole[:-30]:
        path.write_bytes(content)
        assert_refused(path, "a.curvseg is damaged")
    with ZipFile(path, "w") as other:
        other.writestr("a.roi", "")
    assert_refused(path, "is no project")
    assert_refused(path.with_name("none.curvseg"), "cannot be read")


@pytest.mark.parametrize(
    ("name", "keys", "value", "cause"),
    [
        (archive.HEADER, ["format"], 99, "upgrade"),
        (archive.HEADER, ["image", "shape"], [10**9, 10**9], "damaged"),
        (archive.HEADER, ["image", "axes"], "TYX", "damaged"),
        (archive.HEADER, ["used"], "diameter = [", "damaged"),
        (archive.CONTENTS, ["tiles"], [1, 1], "damaged"),
        (archive.CONTENTS, ["arrays", "image", "shape"], [10**12, 10**12], "damaged"),
        (
            archive.CONTENTS,
            ["arrays", "mask"],
            {"shape": [10**6] * 2, "size": [10**6] * 2, "dtype": "|b1"},
            "damaged",
        ),
        (archive.CONTENTS, ["arrays", "graphs/0/parent", "shape"], [10**10], "damaged"),
        (archive.CONTENTS, ["arrays", "graphs/0/nodes", "dtype"], "|O8", "damaged"),
        (archive.CONTENTS, ["edits", 0, "corner"], [10**9, 0], "damaged"),
        (archive.CONTENTS, ["edits", 0, "frame"], [3], "damaged"),
        (archive.CONTENTS, ["patches", "0", 0], [10**30, 0], "damaged"),
    ],
)
def test_absurd_claims_are_refused(path, name, keys, value, cause):
    edit_json(path, name, keys, value)
    assert_refused(path, cause)


@pytest.mark.parametrize(
    "name", ["graphs/0/nodes", "graphs/0/parent", "graphs/0/pairs", "labels/0/table", "labels/0/cut_source"]
)
@pytest.mark.parametrize("value", [-5, 10**8])
def test_an_index_that_points_nowhere_is_refused(path, name, value):
    with archive.open_archive(path) as zipped:
        array = np.asarray(archive.contents_of(zipped)[1][name])
    array.flat[-1] = value
    rewrite(path, f"{name}/0", lambda _: pack(array).chunks[0])
    with pytest.raises(cs.CurvsegError, match="damaged"):
        cs.Project.open(path).labels  # noqa: B018


def test_a_project_too_large_for_the_memory_is_refused(path, monkeypatch):
    monkeypatch.setattr("napari_curvseg.stacks.tiles.plan.free_memory", lambda: 1000)
    assert_refused(path, "Opening a.curvseg needs about")
    assert read_header(path).n_edits == 2
