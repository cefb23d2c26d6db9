"""Presets: named sets of values that differ from the parameters' defaults."""

from typing import Any

from napari_curvseg.engine.recipe import microscopy, papers

PRESETS: dict[str, dict[str, Any]] = {"auto": {}, **microscopy.PRESETS, **papers.PRESETS}
