"""The questions that the widgets ask in a window of their own."""

from collections.abc import Sequence
from pathlib import Path

from napari.utils import history
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget


def _filter(kind: str, suffixes: Sequence[str]) -> str:
    return f"{kind} ({' '.join(f'*{suffix}' for suffix in suffixes)})"


def ask_to_open(parent: QWidget | None, title: str, kind: str, suffixes: Sequence[str]) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(
        parent, title, history.get_open_history()[0], _filter(kind, suffixes)
    )
    if name:
        history.update_open_history(name)
    return Path(name) if name else None


def ask_to_save(
    parent: QWidget, title: str, kind: str, suffixes: Sequence[str], suggested: Path
) -> Path | None:
    """A name that ends in one of the suffixes. Whether it may be replaced is for `may_replace` to ask."""
    start = str(Path(history.get_save_history()[0]) / suggested)
    options = QFileDialog.Option.DontConfirmOverwrite
    name, _ = QFileDialog.getSaveFileName(parent, title, start, _filter(kind, suffixes), options=options)
    if not name:
        return None
    history.update_save_history(name)
    known = Path(name).suffix.lower() in [Path(f"x{suffix}").suffix for suffix in suffixes]
    return Path(name if known else name + suffixes[0])


def may_replace(parent: QWidget, paths: Sequence[Path]) -> bool:
    """True if none of the files exists, or if the user agrees to replace those that do."""
    names = [path.name for path in paths if path.exists()]
    return not names or confirm(parent, "\n".join(["Replace these?", *names]))


def confirm(parent: QWidget | None, question: str) -> bool:
    yes, no = QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.No
    box = QMessageBox(QMessageBox.Icon.Warning, "CurvSeg", question, yes | no, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(no)
    return bool(box.exec() == yes)
