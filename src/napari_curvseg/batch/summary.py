"""How a batch went."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.records import Record, Source


@dataclass(frozen=True)
class Outcome:
    """What became of one image. `stem` begins the names of its outputs; "kept" ones were already there."""

    source: Source
    status: Literal["done", "kept", "failed"]
    stem: str = ""
    objects: int | None = None
    recipe: Recipe | None = None
    error: str = ""

    @classmethod
    def recorded(cls, source: Source, status: Literal["done", "kept"], stem: str, record: Record) -> Self:
        return cls(source, status, stem, record.labels.largest if record.labels else None, record.recipe)

    @property
    def name(self) -> str:
        path, series = Path(self.source.file), self.source.series
        return path.name + ("" if series is None else f", series {series}")

    def __str__(self) -> str:
        if self.status == "failed":
            return f"Failed: {self.error if self.name in self.error else f'{self.name}: {self.error}'}"
        count = f"{self.objects:,} object{'s' * (self.objects != 1)}"
        cues = f", cue weights {self.source.cue_weights}" if self.source.cue_weights else ""
        return f"{self.stem or self.name}: {count}{cues}" + ", already done" * (self.status == "kept")


@dataclass(frozen=True)
class Summary:
    """What `run_batch` returns. `recipe` has the values that were chosen for the whole batch."""

    folder: Path
    recipe: Recipe
    outcomes: tuple[Outcome, ...]

    @property
    def failed(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]

    def __str__(self) -> str:
        statuses = [outcome.status for outcome in self.outcomes]
        words = {"done": "segmented", "kept": "already done", "failed": "failed"}
        counts = ", ".join(f"{statuses.count(key)} {word}" for key, word in words.items() if key in statuses)
        return f"{counts}; see summary.csv in {self.folder}"
