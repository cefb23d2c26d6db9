"""What the status line says of a result."""

import numpy as np

from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.messages import counted
from napari_curvseg.widgets.job import Job
from napari_curvseg.widgets.run import Run

UNITS = {"px": " px", "um": " µm"}


def rounded(value: object) -> str:
    """A table's value, a fraction to four figures."""
    if not isinstance(value, float | np.floating):
        return str(value)
    return "" if np.isnan(value) else np.format_float_positional(value, 4, fractional=False, trim="-")


def describe(job: Job) -> str:
    """The count of cells and corrections."""
    if job.cut and not job.cut.source.whole:
        return f"{counted(job.result.count, 'cell')} in the preview"
    corrections = job.cells.corrections
    edits = sum(edit.kind != "dismiss" for edit in corrections.edits) if corrections else 0
    if corrections and edits:
        return f"{counted(corrections.n_cells, 'cell')} with {counted(edits, 'correction')}"
    return counted(job.result.count, "cell")


def auto_choice(asked: Recipe, used: Recipe) -> str:
    parts = [used.preset] * (used.preset != asked.preset)
    if asked.diameter is None and used.diameter:
        parts.append(f"{used.diameter:g}{UNITS[used.diameter_unit]}")
    return f"Chose {' and '.join(parts)}." if parts else ""


def confidence(run: Run) -> str:
    """The result's advice, which names its confidence, or else only that. Given labels have none."""
    if run.result is None or run.result.steering.labels is not None:
        return ""
    return run.result.advice or f"Confidence {run.result.confidence:.2f}."


def cue_weights(run: Run) -> str:
    """The weights that were estimated for the image, as the median over its frames."""
    frames = [affinity.cue_weights for affinity in run.affinities if affinity.cue_weights]
    parts = [f"{cue} {np.median([frame[cue] for frame in frames]):.2g}" for cue in (frames or [{}])[0]]
    return f"Estimated weights: {', '.join(parts)}." if parts else ""
