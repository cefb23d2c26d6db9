"""Presets: named sets of values that differ from the parameters' defaults."""

from typing import Any

from napari_curvseg.engine.recipe import microscopy, papers, regions

PRESETS: dict[str, dict[str, Any]] = {"auto": {}, **microscopy.PRESETS, **regions.PRESETS, **papers.PRESETS}
