"""The files that cover a whole folder of results: the joined tables, the summary, the report, the recipe."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from napari_curvseg.batch.folder import TABLES, Folder
from napari_curvseg.batch.last_run import LastRun
from napari_curvseg.batch.rows import IN_TABLES, Row, rows_of
from napari_curvseg.batch.saving import SETTINGS, Saver
from napari_curvseg.batch.summary import attempt
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import each, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.atomic import atomic_write, remove, writing
from napari_curvseg.io.records import Source, file_checksum, record_text

RECIPE, SUMMARY, REPORT = "batch_recipe.toml", "summary.csv", "report.html"
JOINED = [f"{kind}.csv" for kind in TABLES]
DERIVED = (SUMMARY, REPORT, *JOINED)
LEFT_OUT = {"missing": "is gone", "outdated": "has results of another recipe"}
_LEDGER = ".curvseg-checksums"  # of the overviews as they were written: only those are renewed unasked


def check_untouched(folder: Path, names: Sequence[str] = (RECIPE, *DERIVED)) -> None:
    """Refuse to renew a file that someone has edited, or that no batch wrote."""
    with writing(folder):
        ours = (folder / _LEDGER).read_text().split() if (folder / _LEDGER).exists() else []
        for path in (folder / name for name in names):
            if path.exists() and file_checksum(path) not in ours:
                raise CurvsegError(f"{path} is not as a batch left it: move it away, or allow overwriting.")


@contextmanager
def _renewed(path: Path) -> Iterator[Path]:
    with atomic_write(path, overwrite=True) as draft:
        yield draft
        with (path.parent / _LEDGER).open("a") as ledger:
            print(file_checksum(draft), file=ledger)


def begin(folder: Folder, last_run: LastRun, recipe: Recipe, sources: Sequence[Source]) -> None:
    """Record the recipe, and take away the tables, which are out of date until the batch ends."""
    for name in DERIVED:
        if not (folder.path / name).is_dir():
            remove(folder.path / name)
    last_run.write(folder)
    with step(0, 0), _renewed(folder.path / RECIPE) as draft:
        inputs = [source for source in sources if source.settings]
        draft.write_text(record_text(recipe, inputs, commented=True), encoding="utf-8")


def finish(folder: Folder, last_run: LastRun, say: Callable[[str], object]) -> list[Row]:
    """Bring every image's outputs up to date with its project, and join them."""
    import pandas as pd  # slow to load

    from napari_curvseg.batch.report import report_text
    from napari_curvseg.io.tables import join_tables, write_table

    last_run.write(folder)
    refresh = Saver(folder, last_run.kinds, say).refresh
    with step(0, 0.4):
        live = [row for row in rows_of(folder, last_run) if row.status in (*IN_TABLES, "excluded")]
        outcomes = each(lambda row: attempt(row.source, refresh, folder.entries[row.stem]), live)
    rows = rows_of(folder, last_run.with_failures(folder, outcomes))
    for outcome in outcomes:
        if outcome.status == "failed":
            say(str(outcome))
    for row in rows:
        if row.status in LEFT_OUT:
            say(f"{row.name} {LEFT_OUT[row.status]}, and is left out of the tables.")
    origins = list(zip(rows, _origins(rows), strict=True))
    with step(0.4, 0.8):
        for name in JOINED:
            parts = {folder.cache(row.stem, name): o for row, o in origins if row.status in IN_TABLES}
            if parts := {path: origin for path, origin in parts.items() if path.exists()}:
                with _renewed(folder.path / name) as draft:
                    join_tables(draft, parts)
            elif (folder.path / name).is_file():
                remove(folder.path / name)
    with step(0.8, 1):
        with _renewed(folder.path / SUMMARY) as draft:
            write_table(draft, pd.DataFrame([origin | _figures(row) for row, origin in origins]))
        with _renewed(folder.path / REPORT) as draft:
            draft.write_text(report_text(folder, last_run, rows), "utf-8", errors="replace")
    return rows


def _figures(row: Row) -> dict[str, object]:
    return (
        {"status": row.status, "objects": row.objects, "outputs": row.stem}
        | {name: row.settings.get(name) for name in SETTINGS}
        | {"error": row.error, "confidence": row.confidence and round(row.confidence, 3), "flag": row.flag}
        | {"reviewed": row.reviewed, "corrections": row.edits}
    )


def _origins(rows: Sequence[Row]) -> list[dict[str, object]]:
    """The columns that tell the images apart: all but `file` only where they are needed."""
    columns: dict[str, Sequence[object]] = {"file": [Path(row.source.file).name for row in rows]}
    if any(row.folder for row in rows):
        columns["folder"] = [row.folder for row in rows]
    if any(row.source.series is not None for row in rows):
        columns["series"] = [row.source.series for row in rows]
    if any(row.source.series_name for row in rows):
        columns["series_name"] = [row.source.series_name for row in rows]
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
