"""The files that cover a whole folder of results: the joined tables, the summary and the recipe."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from napari_curvseg.batch.folder import Folder, remove
from napari_curvseg.batch.inputs import checksum
from napari_curvseg.batch.summary import Outcome
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.records import Source, record_text
from napari_curvseg.io.whole import whole, writing

RECIPE = "batch_recipe.toml"
TABLES = ("cells", "junctions")
NAMES = (RECIPE, "summary.csv", *(f"{kind}.csv" for kind in TABLES))
_LEDGER = ".curvseg-checksums"  # of the overviews as they were written: only those are renewed unasked


def check_untouched(folder: Path) -> None:
    """Refuse to renew a file that someone has edited, or that no batch wrote."""
    with writing(folder):
        ours = (folder / _LEDGER).read_text().split() if (folder / _LEDGER).exists() else []
        for path in (folder / name for name in NAMES):
            if path.exists() and checksum(path) not in ours:
                raise CurvsegError(f"{path} is not as a batch left it: move it away, or allow overwriting.")


@contextmanager
def _renewed(path: Path) -> Iterator[Path]:
    with whole(path, overwrite=True) as draft:
        yield draft
        with (path.parent / _LEDGER).open("a") as ledger:
            print(checksum(draft), file=ledger)


def begin(folder: Path, recipe: Recipe, sources: Sequence[Source]) -> None:
    """Record the recipe, and take away the tables, which are out of date until the batch ends."""
    for name in NAMES[1:]:
        if not (folder / name).is_dir():
            remove(folder / name)
    with _renewed(folder / RECIPE) as draft:
        inputs = [source for source in sources if source.settings]
        draft.write_text(record_text(recipe, inputs, commented=True), encoding="utf-8")


def finish(folder: Folder, outcomes: Sequence[Outcome]) -> None:
    import pandas as pd  # slow to load

    from napari_curvseg.io.tables import join_tables, write_table

    rows = list(zip(outcomes, _origins([outcome.source for outcome in outcomes]), strict=True))
    for index, kind in enumerate(TABLES):
        parts = {folder.paths(o.stem, [kind])[kind]: origin for o, origin in rows if o.status != "failed"}
        if parts := {path: origin for path, origin in parts.items() if path.exists()}:
            with step(index / 2, (index + 1) / 2), _renewed(folder.path / f"{kind}.csv") as draft:
                join_tables(draft, parts)
    table = [
        origin
        | {"status": "failed" if o.error else "done", "objects": o.objects, "outputs": o.stem}
        | {name: getattr(o.recipe, name, None) for name in ("preset", "diameter", "diameter_unit")}
        | {"error": o.error}
        for o, origin in rows
    ]
    with _renewed(folder.path / "summary.csv") as draft:
        write_table(draft, pd.DataFrame(table))


def _origins(sources: Sequence[Source]) -> list[dict[str, object]]:
    """The columns that tell the sources apart: `folder` and `series` only where they are needed."""
    folders = [Path(source.file).parent.parts for source in sources]
    shared = len(os.path.commonprefix(folders))  # noqa: RUF071, these are parts and not characters
    columns: dict[str, Sequence[object]] = {"file": [Path(source.file).name for source in sources]}
    if len(set(folders)) > 1:
        columns["folder"] = ["/".join(parts[shared:]) for parts in folders]
    if any(source.series is not None for source in sources):
        columns["series"] = [source.series for source in sources]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
