"""Presets: named sets of values that differ from the parameters' defaults."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "auto": {},
    "bright-membranes": {"boundary": "bright-ridge"},
    "dark-membranes": {"boundary": "dark-ridge"},
}
