"""What a folder remembers of its runs, so that its tables can be renewed without one."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from napari_curvseg.batch.choices import Plan
from napari_curvseg.batch.folder import HIDDEN, Folder
from napari_curvseg.batch.summary import Outcome
from napari_curvseg.io.atomic import replace_text
from napari_curvseg.io.outputs import ENDINGS
from napari_curvseg.io.records import relative_path


class Failure(BaseModel):
    """`file` is relative to the folder."""

    file: str
    series: int | None
    error: str


class LastRun(BaseModel):
    """The last run's plan, the kinds of output, and the inputs that failed."""

    plan: Plan | None = None
    kinds: list[str] = []
    failures: list[Failure] = []

    @classmethod
    def read(cls, folder: Folder) -> Self:
        try:
            return cls.model_validate_json((folder.path / HIDDEN / "state.json").read_bytes())
        except (OSError, ValidationError):
            return cls(kinds=[kind for kind in ENDINGS if (folder.path / kind).is_dir()])

    def write(self, folder: Folder) -> None:
        replace_text(folder.path / HIDDEN / "state.json", self.model_dump_json())

    def for_run(self, folder: Folder, plan: Plan, kinds: Sequence[str], files: Iterable[Path]) -> "LastRun":
        """Kinds of output add up from run to run. Failures stand until their file is tried again, or gone."""
        tried = {_name(file, folder) for file in files}
        failures = [f for f in self.failures if f.file not in tried and (folder.path / f.file).exists()]
        return LastRun(plan=plan, kinds=list(dict.fromkeys([*self.kinds, *kinds])), failures=failures)

    def with_failures(self, folder: Folder, outcomes: Iterable[Outcome]) -> Self:
        failures = [_failure(outcome, folder) for outcome in outcomes if outcome.status == "failed"]
        return self.model_copy(update={"failures": self.failures + failures})


def _name(file: Path, folder: Folder) -> str:
    return relative_path(file, folder.path).encode(errors="replace").decode()


def _failure(outcome: Outcome, folder: Folder) -> Failure:
    """Its error does not name the user's folders."""
    source, error = outcome.source, outcome.error.encode(errors="replace").decode()
    places = {folder.path, *(Path(path).parent for path in (source.file, source.mask) if path)}
    for place in sorted(places, key=lambda place: -len(place.parts)):
        if place.name:
            error = error.replace(str(place), place.name)
    return Failure(file=_name(Path(source.file), folder), series=source.series, error=error)
