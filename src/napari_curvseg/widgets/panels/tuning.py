"""The rows that learn from the user's corrections, and offer the new recipe."""

from functools import partial

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.project.edited import edited_projects
from napari_curvseg.tuning import WITHOUT_TEACH, Tuning, can_teach
from napari_curvseg.tuning.corrected import most_to_teach, tune_corrected
from napari_curvseg.widgets.job import Job
from napari_curvseg.widgets.panels.panel import Form
from napari_curvseg.widgets.session import Session
from napari_curvseg.widgets.tools.camera import box_on_view, look_at


def _tune(session: Session) -> None:
    """A saved project learns from the corrected projects beside it too, such as those of its batch."""
    job, cells = session.current, session.cells_to_correct()
    cells.absorb_paint()
    run, corrections = cells.run, cells.editable.on(cells.result)
    file = session.project and session.project.path
    assert run is not None

    def work() -> Tuning:
        others = edited_projects(file.parent, but=file) if file and file.parent.name == "projects" else []
        every = [corrections, *(project.corrections for project in others)]
        return tune_corrected(every, corrections.result.recipe)

    def done(tuned: Tuning) -> None:
        better = tuned.recipe.in_effect != corrections.result.recipe.in_effect
        job.tuned = run.source.general(tuned.recipe) if better else None
        gain = f"On held-out cells, tuning raises the score from {tuned.before:.2f} to {tuned.after:.2f}."
        if tuned.after == tuned.before:
            gain = f"On held-out cells, the outlines fit better and the score stays {tuned.after:.2f}."
        outcome = gain if better else "Tuning found no better recipe; correct more cells, and try again."
        session.say(outcome if can_teach() else f"{outcome} {WITHOUT_TEACH}")

    session.start(work, done, job)


def _confirm_view(session: Session) -> None:
    if session.viewer.dims.ndisplay != 2:
        raise CurvsegError("An area is confirmed in the 2D view; switch to it first.")
    first, second = box_on_view(session)
    session.edit(lambda corrections: corrections.confirm(first, second), "Confirmed the area on view.")


def _suggest(session: Session) -> None:
    look_at(session, most_to_teach(session.cells_to_correct().editable))
    session.say("The cells here are the least certain. Correct them, then confirm the area.")


def add_tuning(form: Form) -> None:
    session = form.session
    earlier: dict[Job, Recipe] = {}

    def run_with(recipe: Recipe) -> None:
        session.check_idle()
        session.set_recipe(recipe)
        session.run("cut")

    def use() -> None:
        job, before = session.current, session.recipe
        run_with(job.tuned or before)
        earlier[job], job.tuned = before, None

    def go_back() -> None:
        run_with(earlier[session.current])
        del earlier[session.current]

    def idle() -> bool:
        return bool(session.corrections) and not session.worker.busy

    def corrected() -> bool:
        return idle() and session.current.cells.editable.can_undo

    tooltip = "Keep every cell that lies wholly on view, and mark the background between them."
    confirm = form.button("This area is right", tooltip, partial(_confirm_view, session), enabled=idle)
    tooltip = "Go to where a correction would teach the most."
    form.add(confirm, form.button("Where to teach", tooltip, partial(_suggest, session), enabled=idle))
    tooltip = "Learn from the cells that you corrected, kept, confirmed or deleted, here and in the batch."
    form.add(form.button("Tune from my corrections", tooltip, partial(_tune, session), enabled=corrected))
    offer = form.button("Use the tuned recipe", "Run again with it. Your corrections stay.", use)
    form.add(offer, update=lambda: session.job and session.job.tuned)
    back = form.button("Undo the tuning", "Run again with the recipe from before.", go_back)
    form.add(back, update=lambda: session.job in earlier)
