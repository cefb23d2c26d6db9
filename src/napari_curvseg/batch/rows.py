"""How each image of a folder stands: the rows of the summary, the review list and the report."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from napari_curvseg.batch.entries import Entry
from napari_curvseg.batch.flags import below_usual
from napari_curvseg.batch.folder import THUMBNAIL, Folder
from napari_curvseg.batch.last_run import LastRun
from napari_curvseg.batch.summary import source_name
from napari_curvseg.io.messages import counted
from napari_curvseg.io.records import Source

Status = Literal["flagged", "failed", "done", "excluded", "outdated", "missing"]
IN_TABLES = ("flagged", "done")


@dataclass(frozen=True)
class Row:
    """One image. An "outdated" one has results of another recipe, and a "missing" one has lost its file.

    `folder` is the image's, below the one that all share. `flag` says why the result is probably wrong.
    """

    source: Source
    status: Status
    stem: str = ""
    folder: str = ""
    settings: Mapping[str, object] = field(default_factory=dict)
    objects: int | None = None
    edits: int = 0
    confidence: float | None = None
    flag: str = ""
    reviewed: bool = False
    error: str = ""
    project: Path | None = None
    thumbnail: Path | None = None

    @property
    def name(self) -> str:
        return (f"{self.folder}/" if self.folder else "") + source_name(self.source)


def rows_of(folder: Folder, last_run: LastRun) -> list[Row]:
    """A row for each entry and each failed input, in the order of their paths."""
    errors = {(os.path.normpath(folder.path / f.file), f.series): f.error for f in last_run.failures}
    rows, plan = [], last_run.plan
    for entry in folder.entries.values():
        file, series = entry.source.file, entry.source.series
        if (file, series) not in errors and (file, None) not in errors:
            rows.append(_row(folder, entry, outdated=plan is not None and not plan.agrees(entry)))
    rows += [Row(Source(file=file, series=n), "failed", error=error) for (file, n), error in errors.items()]
    rows.sort(key=lambda row: (Path(row.source.file).parts, row.source.series or 0))
    return _with_folders(_flagged(rows))


def _row(folder: Folder, entry: Entry, *, outdated: bool) -> Row:
    derived = folder.derived(entry.stem)
    status: Status = "excluded" if entry.mark == "excluded" else "done"
    return Row(
        entry.source,
        "missing" if not entry.present else "outdated" if outdated else status,
        entry.stem,
        settings=derived.settings,
        objects=derived.objects if derived.fingerprint else None,
        edits=derived.edits,
        confidence=derived.confidence,
        flag=derived.advice,
        reviewed=bool(entry.mark),
        project=folder.project(entry.stem),
        thumbnail=folder.cache(entry.stem, THUMBNAIL),
    )


def _flagged(rows: Sequence[Row]) -> list[Row]:
    """Add the flags that only a comparison shows. A review settles any flag."""
    batch = np.array([row.confidence for row in rows if row.status == "done" and row.confidence is not None])

    def judged(row: Row) -> Row:
        flag = row.flag or below_usual(row.confidence, batch)
        unsettled = flag and row.status == "done" and not row.reviewed
        return replace(row, flag=flag, status="flagged" if unsettled else row.status)

    return list(map(judged, rows))


def _with_folders(rows: Sequence[Row]) -> list[Row]:
    places = {i: Path(row.source.file).parent.parts for i, row in enumerate(rows) if row.status != "missing"}
    shared = len(os.path.commonprefix(list(places.values())))  # noqa: RUF071, these are parts, not characters
    return [replace(row, folder="/".join(places.get(i, ())[shared:])) for i, row in enumerate(rows)]


def worst_first(rows: Sequence[Row]) -> list[Row]:
    """The flagged and the failed, then the others that await review from the least sure, then the rest."""
    ranks = {"flagged": 0, "failed": 1, "done": 2}
    return sorted(rows, key=lambda row: (ranks.get(row.status, 4) + row.reviewed, row.confidence or 0))


def tally(rows: Sequence[Row]) -> str:
    """Such as "12 images: 9 done, 2 flagged, 1 excluded"."""
    counts = Counter("reviewed" if row.status == "done" and row.reviewed else row.status for row in rows)
    parts = ", ".join(f"{count} {word}" for word, count in counts.most_common())
    return f"{counted(len(rows), 'image')}: {parts}"
