"""Tables as CSV files that are safe to open in a spreadsheet."""

import csv
import io
import os
from collections.abc import Mapping
from itertools import groupby, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import orjson
import pandas as pd

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.parallel import spans
from napari_curvseg.engine.progress import report, step
from napari_curvseg.io.atomic import PathLike, atomic_write

_ENCODING = "utf-8-sig"  # without the mark, Excel garbles accents
_ROWS = 5000  # in one short step
_DIGITS = 10  # significant ones


def write_table(path: PathLike, table: pd.DataFrame, *, overwrite: bool = False) -> None:
    """Write a CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = table.select_dtypes(exclude=["number", "bool"]).columns
    safe = table.assign(**{name: table[name].map(_as_text) for name in text})
    with (
        atomic_write(Path(path), overwrite) as draft,
        draft.open("w", encoding=_ENCODING, errors="replace", newline="") as file,
    ):
        csv.writer(file, lineterminator=os.linesep).writerow(map(_as_text, safe.columns))
        for rows in spans(len(safe), _ROWS):
            report(rows.start / max(len(safe), 1))
            file.write(_lines(safe.iloc[rows]))


def _lines(table: pd.DataFrame) -> str:
    """The rows. Those of plain numbers are formatted by orjson, ten times as fast as by pandas."""
    columns = [column.to_numpy() for _, column in table.items()]
    if not len(table) or any(column.dtype.kind not in "fiub" or np.isinf(column).any() for column in columns):
        return str(table.to_csv(index=False, header=False, float_format=f"%.{_DIGITS}g"))
    blocks = []
    for dtype, alike in groupby(columns, lambda column: column.dtype):
        block = np.column_stack(list(alike))
        text = orjson.dumps(
            _rounded(block) if dtype.kind == "f" else block, option=orjson.OPT_SERIALIZE_NUMPY
        )
        rows = text[2:-2].decode()
        blocks.append((rows.title() if dtype.kind == "b" else rows.replace("null", "")).split("],["))
    return os.linesep.join(map(",".join, zip(*blocks, strict=True))) + os.linesep


def _rounded(values: Floats) -> Floats:
    """Without the digits that are only noise."""
    whole_digits = np.ceil(np.log10(np.fmax(abs(values), 1e-12), dtype=float))
    scale = 10 ** np.maximum(_DIGITS - whole_digits, 0)
    return np.asarray(np.rint(values * scale) / scale)


def join_tables(path: Path, parts: Mapping[Path, Mapping[str, Any]]) -> None:
    """Write CSVs one below the other, each after its leading values, with all the columns that any has."""
    names = [name for leading in parts.values() for name in leading]
    for part in parts:
        with part.open(encoding=_ENCODING, newline="") as lines:
            names += next(csv.reader(lines))
    names = list(dict.fromkeys(names))
    with path.open("w", encoding=_ENCODING, errors="replace", newline="") as file:
        writer = csv.writer(file, lineterminator=os.linesep)
        writer.writerow(names)
        for done, (part, leading) in enumerate(parts.items()):
            values = list(map(_as_text, leading.values()))
            with (
                part.open(encoding=_ENCODING, newline="") as lines,
                step(done / len(parts), done / len(parts)),
            ):
                reader = csv.reader(lines)
                own = [*leading, *next(reader)]
                if own == names and values:  # so each line only needs the values before it
                    csv.writer(start := io.StringIO()).writerow([*values, ""])
                    _copy_lines(lines, file, start.getvalue().removesuffix("\r\n"))
                order = [own.index(name) if name in own else -1 for name in names]
                while rows := [[*values, *row, ""] for row in islice(reader, _ROWS)]:
                    report(0)
                    writer.writerows([row[i] for i in order] for row in rows)


def _copy_lines(source: TextIO, target: TextIO, start: str) -> None:
    """Put `start` before each row. No row may span lines, which holds for measurements."""
    while lines := list(islice(source, _ROWS)):
        report(0)
        target.write(start + start.join(lines))


def _as_text(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
