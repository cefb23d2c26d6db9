"""The report: one HTML file with a batch's flags, distributions, outlines and recipe."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined

from napari_curvseg.batch.folder import Folder
from napari_curvseg.batch.last_run import LastRun
from napari_curvseg.batch.rows import IN_TABLES, Row, tally, worst_first
from napari_curvseg.engine.progress import report
from napari_curvseg.io.recipes import recipe_text
from napari_curvseg.version import __version__

MEASURES = {
    "area_um2": "Area (µm²)",
    "area_px2": "Area (px²)",
    "volume_um3": "Volume (µm³)",
    "volume_px3": "Volume (px³)",
    "elongation": "Elongation",
    "neighbours": "Neighbours",
}
BINS = 30
SHOWN = 0.5, 99.5  # the percentiles between which a histogram runs


class Histogram(NamedTuple):
    """One folder's cells. `bars` are heights from 0 to 1."""

    folder: str
    cells: int
    quartiles: list[float]
    bars: list[float]


class Distribution(NamedTuple):
    title: str
    low: float
    high: float
    histograms: list[Histogram]


def report_text(folder: Folder, last_run: LastRun, rows: Sequence[Row]) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    recipe = (
        last_run.plan.recipe if last_run.plan else next((e.recipe for e in folder.entries.values()), None)
    )
    return template.render(
        tally=tally(rows),
        rows=worst_first(rows),
        cells=sum(row.objects or 0 for row in rows if row.status in IN_TABLES),
        distributions=distributions(folder, rows),
        embedded=_embedded,
        recipe=recipe_text(recipe and recipe.replace(taught="")),
        taught=bool(recipe and recipe.taught),
        version=__version__,
    )


def _embedded(picture: Path | None) -> str:
    if picture is None or not picture.exists():
        return ""
    return f"data:image/jpeg;base64,{base64.b64encode(picture.read_bytes()).decode()}"


def distributions(folder: Folder, rows: Sequence[Row]) -> list[Distribution]:
    """Of the cells in the tables that the image's border does not cut."""
    values: dict[str, dict[str, list[pd.Series]]] = {name: defaultdict(list) for name in MEASURES}
    for done, row in enumerate(rows):
        report(done / len(rows))
        if row.status in IN_TABLES and (path := folder.cache(row.stem, "cells.csv")).exists():
            table = pd.read_csv(path, usecols=lambda name: name in (*MEASURES, "touches_border"))
            table = table[~table.pop("touches_border").astype(bool)]
            for name in table:
                if len(column := table[name].replace(np.inf, np.nan).dropna()):
                    values[name][row.folder].append(column)
    return [_distribution(MEASURES[name], groups) for name, groups in values.items() if groups]


def _distribution(title: str, groups: "dict[str, list[pd.Series]]") -> Distribution:
    joined = {name: np.concatenate(parts) for name, parts in groups.items()}
    pooled = np.concatenate(list(joined.values()))
    low, high = np.percentile(pooled, SHOWN, method="nearest").tolist()
    if pooled.dtype.kind == "i" and high - low < BINS:  # a bar for each count
        edges = np.arange(low - 0.5, high + 1)
    else:
        edges = np.linspace(low, high if high > low else low + 1, BINS + 1)
    histograms = []
    for name, numbers in joined.items():
        bars = np.histogram(numbers, edges)[0]
        quartiles = np.percentile(numbers, [25, 50, 75]).tolist()
        histograms.append(Histogram(name, len(numbers), quartiles, (bars / max(bars.max(), 1)).tolist()))
    return Distribution(title, low, high, histograms)
