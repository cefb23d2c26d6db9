"""Rows that offer work which was not saved, and the settings of the image before."""

from datetime import datetime

from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.messages import counted
from napari_curvseg.widgets.autosave import Leftover
from napari_curvseg.widgets.loading import open_project
from napari_curvseg.widgets.panels import dialogs
from napari_curvseg.widgets.panels.panel import Form


def _describe(leftover: Leftover) -> str:
    when = f"{datetime.fromtimestamp(leftover.time):%d %b, %H:%M}"
    return f"{leftover.name}, with {counted(leftover.n_edits, 'correction')} ({when})"


def add_recovery(form: Form) -> None:
    session, autosave = form.session, form.session.autosave

    def restore() -> None:
        leftover = autosave.leftovers[0]
        if project := open_project(session, leftover.file, leftover.name):
            autosave.take_over(leftover, project)

    def discard() -> None:
        leftover = autosave.leftovers[0]
        if dialogs.confirm(form, f"Delete the unsaved work on {_describe(leftover)} for good?"):
            autosave.discard(leftover)

    def offer() -> str:
        leftovers = autosave.leftovers
        more = f" {len(leftovers) - 1} more after this." if leftovers[1:] else ""
        return f"Not saved: {_describe(leftovers[0])}.{more}" if leftovers else ""

    form.add_text(offer)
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
    text = "Use the last image's settings"
    button = form.button(text, tooltip, lambda: session.set_recipe(session.earlier), "earlier_settings")
    form.add(button, update=offered)
