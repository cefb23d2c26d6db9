"""How a run went."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from napari_curvseg.engine.errors import Cancelled
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.messages import counted, sentence
from napari_curvseg.io.records import Source

T = TypeVar("T")


def source_name(source: Source) -> str:
    series = "" if source.series is None else f", {source.series_name or f'series {source.series}'}"
    return Path(source.file).name + series


@dataclass(frozen=True)
class Outcome:
    """What became of one image. `stem` begins the names of its outputs; "kept" ones were already there.

    `confidence` runs from 0 to 1. A `flag` says why the result is probably wrong.
    """

    source: Source
    status: Literal["done", "kept", "failed"]
    stem: str = ""
    objects: int | None = None
    recipe: Recipe | None = None
    error: str = ""
    confidence: float | None = None
    flag: str = ""

    @property
    def name(self) -> str:
        return source_name(self.source)

    def __str__(self) -> str:
        if self.status == "failed":
            return f"Failed: {self.error if self.name in self.error else f'{self.name}: {self.error}'}"
        parts = [f"{self.stem or self.name}: {counted(self.objects or 0, 'object')}"]
        if self.confidence is not None:
            parts.append(f"confidence {self.confidence:.2f}")
        if self.source.cue_weights:
            parts.append(f"cue weights {self.source.cue_weights}")
        if self.status == "kept":
            parts.append("already done")
        return ", ".join(parts) + (f". Check it: {self.flag}" if self.flag else "")


def attempt(source: Source, work: Callable[..., T], *arguments: Any) -> T | Outcome:
    """Any error but a cancellation becomes an outcome."""
    try:
        return work(*arguments)
    except Cancelled:
        raise
    except Exception as error:
        return Outcome(source, "failed", error=sentence(error))


@dataclass(frozen=True)
class Summary:
    """What `run_batch` returns. `recipe` has the values that were chosen for the whole batch."""

    folder: Path
    recipe: Recipe
    outcomes: tuple[Outcome, ...]

    @property
    def failed(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]

    @property
    def flagged(self) -> list[Outcome]:
        """The results that are probably wrong, and have not been reviewed."""
        return [outcome for outcome in self.outcomes if outcome.flag]

    def __str__(self) -> str:
        statuses = [outcome.status for outcome in self.outcomes]
        words = {"done": "segmented", "kept": "already done", "failed": "failed"}
        counts = ", ".join(f"{statuses.count(key)} {word}" for key, word in words.items() if key in statuses)
        flagged = f"; {len(self.flagged)} flagged for review" if self.flagged else ""
        return f"{counts}{flagged}; see report.html and summary.csv in {self.folder}"
