"""Tables as CSV files that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd

from napari_curvseg.io.images import PathLike
from napari_curvseg.io.whole import whole

_ENCODING = "utf-8-sig"  # without the mark, Excel garbles accents


def write_table(path: PathLike, table: pd.DataFrame, *, overwrite: bool = False) -> None:
    """Write a CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = table.select_dtypes(exclude=["number", "bool"]).columns
    safe = table.assign(**{name: table[name].map(_as_text) for name in text}).rename(columns=_as_text)
    with whole(Path(path), overwrite) as draft:
        safe.to_csv(draft, index=False, encoding=_ENCODING, errors="backslashreplace", float_format="%.10g")


def join_tables(path: Path, parts: list[Path]) -> None:
    """Write CSVs one below the other, with all the columns that any has, holding one at a time."""
    names = [name for part in parts for name in pd.read_csv(part, nrows=0, encoding=_ENCODING)]
    columns = list(dict.fromkeys(names))
    with whole(path, overwrite=True) as draft, draft.open("w", encoding=_ENCODING, newline="") as file:
        for index, part in enumerate(parts):
            rows = pd.read_csv(part, dtype=str, keep_default_na=False, encoding=_ENCODING)
            rows.reindex(columns=columns).to_csv(file, index=False, header=index == 0)


def _as_text(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
