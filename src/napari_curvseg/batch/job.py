"""Each image of a batch: keep its results, bring them up to date, or make them."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

from napari_curvseg.batch.choices import Plan, choice_text, pixel_size_of, with_choices
from napari_curvseg.batch.derived import derive, discard_outputs, edited_labels, is_current, read_derived
from napari_curvseg.batch.entries import Entry, Mark
from napari_curvseg.batch.folder import Folder
from napari_curvseg.batch.matching import Match
from napari_curvseg.batch.reopening import Work, reopen
from napari_curvseg.batch.sources import new_project, read_source, run_again
from napari_curvseg.batch.summary import Outcome
from napari_curvseg.edits.history import extent
from napari_curvseg.engine.errors import Cancelled, CurvsegError
from napari_curvseg.engine.progress import report, step, watching
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.atomic import writing
from napari_curvseg.io.corrections import SUFFIX as CORRECTIONS
from napari_curvseg.io.messages import sentence
from napari_curvseg.io.records import Source
from napari_curvseg.stacks.layout import Layout

T = TypeVar("T")
SAVED_IN_BACKGROUND = 2**24  # pixels; saving a larger image shows its progress, and can be cancelled


def attempt(source: Source, work: Callable[[], T]) -> T | Outcome:
    """Any error but a cancellation becomes an outcome."""
    try:
        return work()
    except Cancelled:
        raise
    except Exception as error:
        return Outcome(source, "failed", error=sentence(error))


@contextmanager
def _titled(title: str) -> Iterator[None]:
    """Put a title before the names of the steps."""
    outer = copy_context()
    with watching(lambda done, name: outer.copy().run(report, done, f"{title}: {name or 'Starting'}")):
        yield


@dataclass(frozen=True)
class Job:
    """What a run does with each image. The `plan` is the `asked` recipe, with the choices for all."""

    folder: Folder
    asked: Recipe
    plan: Plan
    kinds: Sequence[str]
    label_format: Literal["tiff", "zarr"] | None
    overwrite: bool
    say: Callable[[str], object]

    def run(self, matches: Sequence[Match]) -> list[Outcome]:
        """Each image's results are saved while the next is segmented."""
        outcomes: list[Outcome] = []
        saving: list[Future[Outcome]] = []

        def tell(outcome: Outcome) -> None:
            outcomes.append(outcome)
            choice = self.plan.per_file and outcome.recipe and choice_text(self.asked, outcome.recipe)
            self.say(f"{outcome} (with {choice})" if choice else str(outcome))

        with ThreadPoolExecutor(1) as background:
            for done, match in enumerate(matches):
                share, last = (done / len(matches), (done + 1) / len(matches)), done + 1 == len(matches)
                with step(*share), _titled(f"{done + 1}/{len(matches)} {match.stem}"):
                    with step(0, 0.75):
                        found = attempt(match.source, partial(self._prepare, match))
                    if saving:
                        tell(saving.pop().result())
                    if isinstance(found, Outcome):
                        tell(found)
                        continue
                    save = partial(attempt, match.source, partial(self._save, *found))
                    if last or math.prod(found[0].project.result.layout.shape) > SAVED_IN_BACKGROUND:
                        with step(0.75, 1):
                            tell(save())
                    else:
                        saving.append(background.submit(save))
        return outcomes

    def refresh(self, entry: Entry) -> Outcome:
        """Bring an entry's outputs up to date with its project."""

        def work() -> Outcome:
            if self._current(entry):
                return self._outcome(entry, "kept")
            return self._save(reopen(self.folder, entry), "kept")

        return attempt(entry.source, work)

    def _prepare(self, match: Match) -> Outcome | tuple[Work, Literal["done", "kept"]]:
        source, stem, entry = match
        entry = entry or self._corrected_by_hand(source, stem)
        if entry is None:
            if old := self._files(stem):
                self._allow(f"{old[-1]} did not come from this input")
                self._set_aside(old)
            return self._segment(source, stem), "done"
        changed, place = entry.source.checksum != source.checksum, {"file", "series_name"}
        alike = (
            source.spacing in (None, entry.source.spacing)
            if entry.by_hand
            else entry.source.content == source.content
        )
        if same_input := alike and not changed:
            place |= set() if entry.by_hand else {"mask"}
        else:
            self._allow(f"The results of {entry.stem} came from another input or other settings")
        moved = replace(entry, source=entry.source.model_copy(update=source.model_dump(include=place)))
        keep = same_input and (self.plan.gave(entry) or not self.overwrite)
        if keep and moved == entry and stem == entry.stem and self._current(entry):
            return self._outcome(entry, "kept")
        old_work = self._reopen(moved, changed=changed)
        if keep and old_work:
            return self._renamed(old_work, stem), "kept"
        work = self._segment(source, entry.stem, entry, old_work)
        return self._renamed(work, stem), "done"

    def _corrected_by_hand(self, source: Source, stem: str) -> Entry | None:
        """Labels that record no input, but lie beside corrections, which know their image by its looks."""
        labels = self.folder.labels(stem)
        if labels and labels.with_name(stem + CORRECTIONS).exists():
            return Entry.from_labels(stem, labels, source)
        return None

    def _files(self, stem: str) -> list[Path]:
        return [*self.folder.existing(stem), *filter(Path.exists, [self.folder.project(stem)])]

    def _reopen(self, entry: Entry, *, changed: bool) -> Work | None:
        """None if the results no longer fit the image, or are damaged. What they hold is then set aside."""
        project, labels = self.folder.project(entry.stem), self.folder.labels(entry.stem)
        if project.exists() or not changed:
            try:
                return reopen(self.folder, entry)
            except CurvsegError:
                if not self.overwrite:
                    raise
        own = edited_labels(self.folder, entry.stem) if project.exists() else labels
        self._set_aside([path for path in (project, own) if path and path.exists()])
        return None

    def _segment(
        self, source: Source, stem: str, entry: Entry | None = None, old: Work | None = None
    ) -> Work:
        image, mask = read_source(source)
        recipe = self.plan.recipe_for(pixel_size_of(image))
        if old and extent(Layout(image, recipe)) != extent(old.project.result.layout):  # other axes
            self._set_aside([path for path in [self.folder.project(stem)] if path.exists()])
            old = None
        if old:
            steering = {"mask": mask} if source.mask or old.entry.source.mask else {}
            if old.entry.automatic:
                steering["labels"] = None
            own = old.own_settings
            project = run_again(old.project, source, image, recipe.replace(**own), **steering)
        else:
            own, project = {}, new_project(source, image, recipe, mask=mask)
        steered = own or project.result.steering.labels is not None
        used = recipe if steered else project.result.recipe  # the entry keeps what the batch asked for
        source = with_choices(source, self.asked, used, project.result, alone=self.plan.per_file)
        mark: Mark = "excluded" if entry and entry.mark == "excluded" else ""
        return Work(Entry(stem, source, used, pixel_size_of(image), mark), project)

    def _renamed(self, work: Work, stem: str) -> Work:
        """Outputs are named after their input, so they follow it to a new name."""
        entry, old = work.entry, work.entry.stem
        if stem == old:
            return work
        self._store(work)
        discard_outputs(self.folder, old, self.say)
        self._set_aside(self._files(stem))
        with writing(self.folder.project(stem)):
            self.folder.project(old).rename(self.folder.project(stem))
        del self.folder.entries[old]
        return Work(replace(entry, stem=stem), work.project)

    def _store(self, work: Work) -> None:
        entry, project, _ = work
        project.notes |= entry.notes(self.folder.path)
        if project.unsaved:
            project.save(self.folder.project(entry.stem), overwrite=True)
        self.folder.entries[entry.stem] = entry

    def _save(self, work: Work, status: Literal["done", "kept"]) -> Outcome:
        entry, project, unchanged = work
        label_format = self._format(entry, kept=status == "kept")
        with step(0, 0.2):
            self._store(work)
        with step(0.2, 1):
            derive(self.folder, entry, project, self.kinds, label_format, self.say, unchanged=unchanged)
        return self._outcome(entry, status)

    def _current(self, entry: Entry) -> bool:
        try:
            current = is_current(self.folder, entry.stem, self.kinds, self._format(entry))
        except CurvsegError:  # opening the project says what is wrong with it
            return False
        return current and not edited_labels(self.folder, entry.stem)

    def _format(self, entry: Entry, *, kept: bool = True) -> str:
        """As asked, or as labels that are kept have it, or like the input."""
        like = (kept and self.folder.labels(entry.stem)) or Path(entry.source.file)
        return self.label_format or ("zarr" if like.is_dir() else "tiff")

    def _outcome(self, entry: Entry, status: Literal["done", "kept"]) -> Outcome:
        derived = read_derived(self.folder, entry.stem)
        flag = "" if entry.mark else derived.advice
        return Outcome(
            entry.source, status, entry.stem, derived.objects, entry.recipe, "", derived.confidence, flag
        )

    def _allow(self, conflict: str) -> None:
        if not self.overwrite:
            raise CurvsegError(f"{conflict}: choose another folder, or allow overwriting.")

    def _set_aside(self, paths: Sequence[Path]) -> None:
        for path in paths:
            self.say(
                f"{path.name} does not fit the new results, and was moved to {self.folder.set_aside(path)}."
            )
