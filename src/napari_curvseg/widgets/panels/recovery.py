"""Rows that offer work which was not saved, and the settings of the image before."""

from datetime import datetime

from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.messages import counted
from napari_curvseg.widgets.autosave import Leftover
from napari_curvseg.widgets.panels import dialogs
from napari_curvseg.widgets.panels.panel import Form, plain_label


def _describe(leftover: Leftover) -> str:
    when = f"{datetime.fromtimestamp(leftover.time):%d %b, %H:%M}"
    return f"{leftover.name}, with {counted(leftover.n_edits, 'correction')} ({when})"


def add_recovery(form: Form) -> None:
    session, autosave, text = form.session, form.session.autosave, plain_label()

    def restore() -> None:
        leftover = autosave.leftovers[0]
        session.open_project(
            leftover.file, lambda project: autosave.take_over(leftover, project), leftover.name
        )

    def discard() -> None:
        leftover = autosave.leftovers[0]
        if dialogs.confirm(form, f"Delete the unsaved work on {_describe(leftover)} for good?"):
            autosave.discard(leftover)

    def update() -> bool:
        if leftovers := autosave.leftovers:
            more = f" {len(leftovers) - 1} more after this." if leftovers[1:] else ""
            text.setText(f"Not saved: {_describe(leftovers[0])}.{more}")
        return bool(leftovers)

    form.add(text, update=update)
    form.add(
        form.button("Restore", "Go on with this work.", restore),
        form.button("Discard", "Delete this work's backup.", discard),
        update=lambda: autosave.leftovers,
    )


def add_earlier_settings(form: Form) -> None:
    """Each image starts with the default settings. This row shows until they are changed or run."""
    session = form.session

    def offered() -> bool:
        fresh = session.job is not None and session.job.latest is None and session.recipe == Recipe()
        return fresh and session.earlier != Recipe()

    tooltip = "Take the preset, the diameter and all else that you set for the image before."
    button = form.button(
        "Use the last image's settings",
        tooltip,
        lambda: session.set_recipe(session.earlier),
        "earlier_settings",
    )
    form.add(button, update=offered)
