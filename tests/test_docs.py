"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

import napari_curvseg as cs
from napari_curvseg.engine.recipe.presets import PRESETS

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}


@pytest.mark.parametrize("name", [name for name in PAGES if "```python\n" in TEXTS[name]])
def test_a_pages_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", TEXTS[name], re.DOTALL):
        exec(compile(block, name, "exec"), names)
    assert len(names) > 1


@pytest.mark.parametrize("name", PAGES)
def test_a_pages_links_lead_to_files(name):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", TEXTS[name])
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


def test_the_references_name_every_preset_and_public_name():
    assert [name for name in PRESETS if f"`{name}`" not in TEXTS["presets.md"]] == []
    assert [name for name in cs.__all__ if not re.search(f"`{name}[`(]", TEXTS["api.md"])] == []
