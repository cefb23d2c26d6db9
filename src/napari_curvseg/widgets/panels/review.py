"""The Review widget: go through a batch's images, the worst first, and correct or exclude them."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from magicgui.types import FileDialogMode
from magicgui.widgets import FileEdit
from qtpy.QtCore import QSize, Qt, QUrl
from qtpy.QtGui import QColor, QDesktopServices, QIcon
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from napari_curvseg.batch import update_batch
from napari_curvseg.batch.entries import Mark, marked
from napari_curvseg.batch.overview import REPORT
from napari_curvseg.batch.rows import IN_TABLES, Row, Status, tally
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io.messages import counted
from napari_curvseg.widgets.loading import close_project, open_project
from napari_curvseg.widgets.panels.panel import Form, Panel
from napari_curvseg.widgets.session import Session
from napari_curvseg.widgets.worker import Worker

THUMBNAIL = 64  # pixels
ROWS_SHOWN = 5
WARNING = QColor("#ff8c78")
VERDICTS: dict[Mark, tuple[str, str, str]] = {
    "reviewed": ("Reviewed, next", "R", "Save this image with your corrections, and open the next."),
    "excluded": ("Exclude, next", "Shift-R", "Leave this image out of the tables, and open the next."),
}
CLOSED = {
    "missing": "Its file is gone. Run the batch on the images' new folder.",
    "outdated": "Its results came from another recipe. Run the batch on it again.",
}


def folder_chooser(name: str, label: str, tooltip: str) -> FileEdit:
    chooser = FileEdit(
        mode=FileDialogMode.EXISTING_DIRECTORY, name=name, label=label, tooltip=tooltip, nullable=True
    )
    chooser.choose_btn.text = "Choose…"
    chooser.choose_btn.tooltip = chooser.line_edit.tooltip = tooltip
    return chooser


def _caption(row: Row) -> str:
    figures = [] if row.objects is None else [f"{row.objects:,} cells"]
    if row.confidence is not None:
        figures.append(f"confidence {row.confidence:.2f}")
    state = {"done": "reviewed" if row.reviewed else ""}.get(row.status, row.status)
    corrections = counted(row.edits, "correction") if row.edits else ""
    lines = [row.name, ", ".join(figures), ", ".join(filter(None, [state, corrections]))]
    return "\n".join(filter(None, lines))


class ReviewWidget(Panel):
    """`rows` keep their order until the batch is loaded again, so that the list holds still."""

    def build(self, form: Form) -> None:
        self.rows: list[Row] = []
        self.list, self.updater = QListWidget(), Worker()
        self._folder: Path | None = None
        self.updater.failed.connect(self._alarm)
        self.updater.toggled.connect(self.refresh)

        chooser = folder_chooser("results", "Results in", "The folder that a batch wrote its results to.")
        form.add(chooser)
        form.on_change(chooser, self._on_chosen)

        def count() -> str:
            return f"{tally(self.rows)}.{' Updating the tables…' * self.updater.busy}" if self.rows else ""

        def reason() -> str:
            number = self._open_number()
            self.list.setCurrentRow(-1 if number is None else number)
            return "" if number is None or self.rows[number].reviewed else self.rows[number].flag

        self.list.setIconSize(QSize(THUMBNAIL, THUMBNAIL))
        self.list.setUniformItemSizes(True)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the canvas
        self.list.setMinimumHeight(ROWS_SHOWN * (THUMBNAIL + 5))
        self.list.itemClicked.connect(
            lambda item: self.session.attempt(partial(self._go_to, self.list.row(item)))
        )
        form.add_text(count)
        form.add(self.list, update=lambda: self.rows)
        form.add(
            *(
                form.button(f"{text} ({key})", tooltip, partial(self._judge, mark), mark)
                for mark, (text, key, tooltip) in VERDICTS.items()
            ),
            update=lambda: self.rows,
        )
        form.add(
            form.button("Reload", "Update the tables, and sort the list anew.", self._reload),
            form.button("Open report", "Show report.html in your browser.", self._open_report),
            update=lambda: self.rows,
        )
        form.add_text(reason)
        self.add_status()

    def status_text(self) -> str:
        started = self.rows or self.session.worker.busy or self.session.alarmed
        return self.session.status if started else "Choose the folder with a batch's results."

    def load(self, folder: Path) -> None:
        """List a batch's images, once its tables are up to date."""

        def show(rows: list[Row]) -> None:
            self._folder, self.rows = folder, rows
            self.list.clear()
            for row in rows:
                self._draw(QListWidgetItem(self.list), row)
            for mark, (_, key, _) in VERDICTS.items():
                action = self.session.on_key(partial(self._judge, mark))
                self.session.viewer.bind_key(key, action, overwrite=True)
            self.destroyed.connect(partial(_unbind, self.session))
            self.session.say("Click an image, or press R to open the first.")

        if self.updater.busy:
            raise CurvsegError("The tables are still being updated; try again in a moment.")
        with self.controls["results"].changed.blocked():
            self.controls["results"].value = folder
        self.session.start(partial(update_batch, folder), show)

    def _on_chosen(self) -> None:
        """The box reports each letter that is typed, so only a folder with results is taken."""
        folder = self.controls["results"].value
        if folder and ((folder / "projects").is_dir() or (folder / "labels").is_dir()):
            self.load(folder)
        elif folder and folder.is_dir():
            raise CurvsegError(f"{folder.name} holds no batch; choose the folder of its results.")

    def _reload(self) -> None:
        if self._folder:
            self.load(self._folder)

    def _open_report(self) -> None:
        if self._folder:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str((self._folder / REPORT).absolute())))

    def _draw(self, item: QListWidgetItem, row: Row) -> None:
        item.setText(_caption(row))
        item.setIcon(QIcon(str(row.thumbnail)) if row.thumbnail else QIcon())
        item.setSizeHint(QSize(0, THUMBNAIL + 4))
        item.setData(Qt.ItemDataRole.ForegroundRole, WARNING if row.status in ("flagged", "failed") else None)

    def _set_row(self, number: int, row: Row) -> None:
        if row != self.rows[number] and (item := self.list.item(number)):
            self.rows[number] = row
            self._draw(item, row)

    def _open_number(self) -> int | None:
        """The row of the image that is on show."""
        path = self.session.project and self.session.project.path
        return next((n for n, row in enumerate(self.rows) if path and row.project == path), None)

    def _next(self, after: int | None) -> int | None:
        start = 0 if after is None else after + 1
        order = [*range(start, len(self.rows)), *range(after or 0)]
        return next(
            (n for n in order if self.rows[n].status in IN_TABLES and not self.rows[n].reviewed), None
        )

    def _judge(self, mark: Mark) -> None:
        number = self._open_number()
        if number is None and mark == "excluded":
            raise CurvsegError("No image of the batch is on show; click the one to exclude.")
        self._go_to(self._next(number), mark)

    def _go_to(self, target: int | None, mark: Mark | None = None) -> None:
        """Save the image on show, with a `mark` if one is given, and open another."""
        session, number = self.session, self._open_number()
        if target is not None and self.rows[target].status not in (*IN_TABLES, "excluded"):
            raise CurvsegError(self.rows[target].error or CLOSED[self.rows[target].status])
        session.check_idle()
        job, project = session.job, session.project
        if number is None or job is None or project is None or target == number:
            self._open(target)
            return
        job.cells.absorb_paint()
        if mark:
            project.notes = marked(project.notes, mark)

        def go_on() -> None:
            if mark:
                status: Status = "done" if mark == "reviewed" else "excluded"
                self._set_row(number, replace(self.rows[number], reviewed=True, status=status))
            if target is not None and job is session.job:
                close_project(session)
            self._open(target)

        def saved(_: Path) -> None:
            session.autosave.note_change()
            self._update_tables()
            go_on()

        if project.unsaved:
            session.start(project.saver(), saved)
        else:
            go_on()

    def _open(self, target: int | None) -> None:
        if target is None:
            self.session.say("All the images are reviewed.")
        elif path := self.rows[target].project:
            open_project(self.session, path)
            self.session.viewer.reset_view()

    def _update_tables(self) -> None:
        """In a worker of its own, so that the review goes on meanwhile."""

        def show(rows: list[Row]) -> None:
            fresh = {row.project or row.name: row for row in rows}
            for number, row in enumerate(self.rows):
                self._set_row(number, fresh.get(row.project or row.name, row))

        if self._folder:
            self.updater.start(partial(update_batch, self._folder), show)

    def _alarm(self, text: str) -> None:
        self.session.say(f"Your work is saved, but the tables are not up to date. {text}", alarmed=True)


def _unbind(session: Session) -> None:
    for _, key, _ in VERDICTS.values():
        if session.viewer is not None:
            session.viewer.bind_key(key, None, overwrite=True)
