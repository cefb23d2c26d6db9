"""The rows that fit the recipe to the user's corrections, and offer the new one."""

from typing import Any

import napari_curvseg as cs
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.widgets.panels.panel import Form


def add_tuning(form: Form) -> None:
    session = form.session

    def tune() -> None:
        job, cells = session.current, session.cells_to_correct()
        cells.absorb_paint()
        run, labels, recipe = cells.run, cells.editable.corrected(), cells.result.recipe
        if run is None or not labels.any():
            raise CurvsegError("There is nothing to learn from; correct or keep a few cells first.")

        image = cells.result.layout.image

        def done(tuned: Any) -> None:
            job.tuned = run.source.general(tuned.recipe) if tuned.after > tuned.before else None
            gain = f"Tuning raises the score on your cells from {tuned.before:.2f} to {tuned.after:.2f}."
            session.say(gain if job.tuned else "Tuning found no better recipe for your cells.")

        session.start(lambda: cs.tune(image, labels, recipe=recipe), done, job)

    def use() -> None:
        session.set_recipe(session.current.tuned or session.recipe)
        session.run("cut")
        session.current.tuned = None

    def update() -> bool:
        corrections = session.job and session.job.cells.corrections
        button.enabled = bool(corrections and corrections.edits) and not session.worker.busy
        return True

    button = form.button(
        "Tune from my corrections", "Fit the recipe to the cells that you corrected or kept.", tune
    )
    form.add(button, update=update)
    offer = form.button("Use the tuned recipe", "Run again with it. Your corrections stay.", use)
    form.add(offer, update=lambda: session.job and session.job.tuned)
