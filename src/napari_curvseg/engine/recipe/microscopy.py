"""The presets for cells."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "bright-membranes": {"boundary": "bright-ridge"},
    "dark-membranes": {"boundary": "dark-ridge"},
}
