"""Imports point towards the engine, and the public names stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import napari_curvseg as cs

SOURCE = Path(cs.__file__).parent
ORDER = [
    "engine",
    "samples",
    "training",
    "tracking",
    "stacks",
    "api",
    "edits",
    "tuning",
    "io",
    "project",
    "batch",
    "widgets",
    "cli",
]
QT = {"napari", "magicgui", "qtpy", "superqt", "PyQt6"}


def imported(part):
    for path in [*(SOURCE / part).rglob("*.py"), *SOURCE.glob(f"{part}.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("part", ORDER[:-2])
def test_a_part_imports_only_those_before_it(part):
    names = [name.split(".") for name in imported(part)]
    assert names
    assert not QT & {name[0] for name in names}
    inner = {name[1] for name in names if name[0] == "napari_curvseg"}
    assert inner <= {*ORDER[: ORDER.index(part) + 1], "version"}


def test_segmenting_loads_neither_qt_nor_napari():
    script = "import sys, napari_curvseg as cs; cs.segment([[0, 1], [1, 0]]); print(*sys.modules)"
    assert not QT & set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_every_public_name_exists():
    assert all(hasattr(cs, name) for name in cs.__all__)
