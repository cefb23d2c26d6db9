"""What the status line says of a result."""

import numpy as np

from napari_curvseg.io.corrections import Saved
from napari_curvseg.io.messages import counted
from napari_curvseg.stacks.sheets import NOTICE
from napari_curvseg.widgets.job import Job
from napari_curvseg.widgets.run import Run

UNITS = {"px": " px", "um": " µm"}
NOT_AS_SAVED = (
    "The uncorrected cells differ from the saved ones; if those had a nuclei layer or a boundary map,"
    " choose it and open the corrections again."
)
AS_SAVED = "Segmenting now gives other cells than were saved, so those come from the saved labels."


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


def report(job: Job, run: Run, seconds: float, saved: Saved | None) -> str:
    """What a run has found and chosen. With `saved` corrections, whether its cells are as they were."""
    assert job.settled is not None
    (asked, used), result = job.settled, run.result
    notes = [f"{describe(job) if result else f'The {run.stage} stage ran'} in {seconds:.1f} s."]
    if result and result.steering.labels is None:
        if saved and not saved.made_on(result):
            notes.append(NOT_AS_SAVED)
        notes.append(result.advice or f"Confidence {result.confidence:.2f}.")  # advice names it too
    elif result and saved:
        notes.append(AS_SAVED)
    choices = [used.preset] if used.preset != asked.preset else []
    if asked.diameter is None and used.diameter:
        choices.append(f"{used.diameter:g}{UNITS[used.diameter_unit]}")
    if run.asked.channel != run.layout.recipe.channel:
        choices.append(f"channel {used.channel}")
    notes += [f"Chose {' and '.join(choices)}." if choices else "", cue_weights(run)]
    if asked.z == "auto" and run.layout.z == "surface":
        notes.append(NOTICE)
    return " ".join(filter(None, notes))


def cue_weights(run: Run) -> str:
    """The weights that were estimated for the image, as the median over its frames."""
    frames = [affinity.cue_weights for affinity in run.affinities if affinity.cue_weights]
    parts = [f"{cue} {np.median([frame[cue] for frame in frames]):.2g}" for cue in (frames or [{}])[0]]
    return f"Estimated weights: {', '.join(parts)}." if parts else ""
