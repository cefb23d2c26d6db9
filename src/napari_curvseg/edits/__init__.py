"""Corrections to a result, which outlive a new level and a rerun. Nothing here needs Qt."""

from napari_curvseg.edits.border import Border
from napari_curvseg.edits.change import Change
from napari_curvseg.edits.conflicts import Conflict
from napari_curvseg.edits.corrections import Corrections
from napari_curvseg.edits.doubts import Doubt
from napari_curvseg.edits.edit import Edit

__all__ = ["Border", "Change", "Conflict", "Corrections", "Doubt", "Edit"]
