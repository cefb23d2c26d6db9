"""What a folder remembers of its runs, so that its tables can be renewed without one."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from napari_curvseg.batch.choices import Plan
from napari_curvseg.batch.folder import HIDDEN, Folder
from napari_curvseg.batch.summary import Outcome
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.atomic import atomic_write
from napari_curvseg.io.outputs import ENDINGS
from napari_curvseg.io.recipes import parse_recipe, recipe_text
from napari_curvseg.io.records import relative_path


class Failure(BaseModel):
    """`file` is relative to the folder."""

    file: str
    series: int | None
    error: str


class State(BaseModel):
    """The fields of the last run's `Plan`, the kinds of output, and the inputs that failed."""

    recipe: str = ""
    pixel_size: float | None = None
    chosen: bool = False
    per_file: bool = False
    kinds: list[str] = []
    failures: list[Failure] = []

    @classmethod
    def read(cls, folder: Folder) -> Self:
        try:
            return cls.model_validate_json((folder.path / HIDDEN / "state.json").read_bytes())
        except (OSError, ValidationError):
            return cls(kinds=[kind for kind in ENDINGS if (folder.path / kind).is_dir()])

    def write(self, folder: Folder) -> None:
        with atomic_write(folder.path / HIDDEN / "state.json", overwrite=True) as draft:
            draft.write_text(self.model_dump_json(), "utf-8")

    @property
    def plan(self) -> Plan | None:
        if not self.recipe:
            return None
        return Plan(parse_recipe(self.recipe)[0] or Recipe(), self.pixel_size, self.chosen, self.per_file)

    def for_run(self, folder: Folder, plan: Plan, kinds: Sequence[str], files: Iterable[Path]) -> "State":
        """Kinds of output add up from run to run. Failures stand until their file is tried again, or gone."""
        tried = {_name(file, folder) for file in files}
        return State(
            recipe=recipe_text(plan.recipe),
            pixel_size=plan.pixel_size,
            chosen=plan.chosen,
            per_file=plan.per_file,
            kinds=list(dict.fromkeys([*self.kinds, *kinds])),
            failures=[f for f in self.failures if f.file not in tried and (folder.path / f.file).exists()],
        )

    def with_failures(self, folder: Folder, outcomes: Iterable[Outcome]) -> Self:
        failures = [
            Failure(
                file=_name(Path(o.source.file), folder), series=o.source.series, error=_private(o, folder)
            )
            for o in outcomes
            if o.status == "failed"
        ]
        return self.model_copy(update={"failures": self.failures + failures})


def _name(file: Path, folder: Folder) -> str:
    return relative_path(file, folder.path).encode(errors="replace").decode()


def _private(outcome: Outcome, folder: Folder) -> str:
    """The error without the user's folders."""
    places = {folder.path, *(Path(p).parent for p in (outcome.source.file, outcome.source.mask) if p)}
    error = outcome.error.encode(errors="replace").decode()
    for place in sorted(places, key=lambda place: -len(place.parts)):
        if place.name:
            error = error.replace(str(place), place.name)
    return error
