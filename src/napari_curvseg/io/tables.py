"""Tables as CSV files that are safe to open in a spreadsheet."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from napari_curvseg.engine.parallel import spans
from napari_curvseg.engine.progress import report
from napari_curvseg.io.whole import PathLike, whole

_ENCODING = "utf-8-sig"  # without the mark, Excel garbles accents
_ROWS = 5000  # in one short step


def write_table(path: PathLike, table: pd.DataFrame, *, overwrite: bool = False) -> None:
    """Write a CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = table.select_dtypes(exclude=["number", "bool"]).columns
    safe = table.assign(**{name: table[name].map(_as_text) for name in text}).rename(columns=_as_text)
    with (
        whole(Path(path), overwrite) as draft,
        draft.open("w", encoding=_ENCODING, errors="replace", newline="") as file,
    ):
        for rows in spans(len(safe), _ROWS):
            report(rows.start / max(len(safe), 1))
            safe.iloc[rows].to_csv(file, index=False, header=rows.start == 0, float_format="%.10g")


def join_tables(path: Path, parts: Mapping[Path, Mapping[str, Any]]) -> None:
    """Write CSVs one below the other, each after its leading values, with all the columns that any has."""
    names = [name for leading in parts.values() for name in leading]
    names += [name for part in parts for name in pd.read_csv(part, nrows=0, encoding=_ENCODING)]
    header = pd.DataFrame(columns=list(dict.fromkeys(names)))
    with path.open("w", encoding=_ENCODING, errors="replace", newline="") as file:
        header.to_csv(file, index=False)
        for done, (part, leading) in enumerate(parts.items()):
            values = {name: _as_text(value) for name, value in leading.items()}
            with pd.read_csv(
                part, dtype=object, na_filter=False, encoding=_ENCODING, chunksize=_ROWS
            ) as steps:
                for rows in steps:
                    report(done / len(parts))
                    rows.assign(**values).reindex(columns=header.columns).to_csv(
                        file, index=False, header=False
                    )


def _as_text(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
