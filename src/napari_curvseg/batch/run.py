"""Each image of a batch: keep its results, bring them up to date, or make them."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_curvseg.batch.choices import Plan, choice_text, with_choices
from napari_curvseg.batch.entries import Entry, Mark
from napari_curvseg.batch.folder import Folder
from napari_curvseg.batch.matching import Match
from napari_curvseg.batch.reopening import Work, reopen
from napari_curvseg.batch.saving import Saver
from napari_curvseg.batch.schedule import is_small, side_by_side
from napari_curvseg.batch.sources import new_project, read_source, run_again
from napari_curvseg.batch.summary import Outcome, attempt
from napari_curvseg.edits.positions import extent
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import report, step, watching
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.resources import cores
from napari_curvseg.io.atomic import writing
from napari_curvseg.io.corrections import SUFFIX as CORRECTIONS
from napari_curvseg.io.records import Source
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.stacks.tiles.plan import working_memory


def _memory(layout: Layout, source: Source) -> float:
    """An image that Dask computes never counts as small, since Dask shares out the cores itself."""
    in_memory = isinstance(layout.image.data, np.ndarray) and source.tile is None
    return working_memory(layout, math.prod(layout.shape)) if in_memory else math.inf


class _Pending(NamedTuple):
    """The bytes that an image needs, and how to get its project. That touches no other image's files."""

    memory: float
    work: Callable[[], Work]

    @classmethod
    def of(cls, work: Work) -> "_Pending":
        return cls(_memory(work.project.result.layout, work.entry.source), lambda: work)


@contextmanager
def _titled(title: str) -> Iterator[None]:
    """Put a title before the names of the steps."""
    outer = copy_context()
    with watching(lambda done, name: outer.copy().run(report, done, f"{title}: {name or 'Starting'}")):
        yield


@dataclass(frozen=True)
class BatchRun:
    """What a run does with each image. The `plan` is the `asked` recipe, with the choices for all."""

    folder: Folder
    saver: Saver
    asked: Recipe
    plan: Plan
    overwrite: bool
    say: Callable[[str], object]

    def run(self, matches: Sequence[Match]) -> list[Outcome]:
        outcomes: list[Outcome] = []

        def tell(outcome: Outcome) -> None:
            outcomes.append(outcome)
            choice = self.plan.per_file and outcome.recipe and choice_text(self.asked, outcome.recipe)
            self.say(f"{outcome} (with {choice})" if choice else str(outcome))

        with side_by_side(tell) as tasks:
            for done, match in enumerate(matches):
                share, last = (done / len(matches), (done + 1) / len(matches)), done + 1 == len(matches)
                with step(*share), _titled(f"{done + 1}/{len(matches)} {match.stem}"):
                    with step(0, 0.1):
                        found = attempt(match.source, self._prepare, match)
                    task = partial(attempt, match.source, self._finish, found)
                    small = isinstance(found, Outcome) or is_small(found.memory)
                    if small and not last and len(matches) >= cores():
                        tasks.start(task)
                    else:
                        tasks.wait()
                        with step(0.1, 1):
                            tell(task())
        return outcomes

    def _finish(self, found: Outcome | _Pending) -> Outcome:
        if isinstance(found, Outcome):
            return found
        with step(0, 0.75):
            work = found.work()
        with step(0.75, 1):
            return self.saver.save(work)

    def _prepare(self, match: Match) -> Outcome | _Pending:
        """What is left to do, unless the image's outputs are up to date."""
        source, stem, entry = match
        entry = entry or self._corrected_by_hand(source, stem)
        if entry is None:
            if files := self._files(stem):
                self._allow(f"{files[-1]} did not come from this input")
                self._set_aside(files)
            return self._pending(source, stem)
        changed = entry.source.checksum != source.checksum
        if entry.by_hand:
            same_input = not changed and source.spacing in (None, entry.source.spacing)
        else:
            same_input = entry.source.content == source.content
        if not same_input:
            self._allow(f"The results of {entry.stem} came from another input or other settings")
        place = (
            {"file", "series_name", "mask"} if same_input and not entry.by_hand else {"file", "series_name"}
        )
        moved = replace(entry, source=entry.source.model_copy(update=source.model_dump(include=place)))
        keep = same_input and (self.plan.gave(entry) or not self.overwrite)
        if keep and moved == entry and stem == entry.stem and self.saver.is_current(entry):
            return self.saver.outcome(entry)
        old = self._reopen(moved, changed=changed)
        pending = _Pending.of(old) if keep and old else self._pending(source, entry.stem, entry, old)
        return pending if stem == entry.stem else _Pending.of(self._renamed(pending.work(), stem))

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
        own = self.folder.edited_labels(entry.stem) if project.exists() else labels
        self._set_aside([project, own] if own else [project])
        return None

    def _pending(
        self, source: Source, stem: str, entry: Entry | None = None, old: Work | None = None
    ) -> _Pending:
        image, mask = read_source(source)
        layout = Layout(image, self.plan.recipe_for(image.pixel_size))
        if old and extent(layout) != extent(old.project.result.layout):  # other axes
            self._set_aside([self.folder.project(stem)])
            old = None
        work = partial(self._segment, source, stem, layout, mask, entry, old)
        return _Pending(_memory(layout, source), work)

    def _segment(
        self, source: Source, stem: str, layout: Layout, mask: Any, entry: Entry | None, old: Work | None
    ) -> Work:
        image, recipe = layout.image, layout.recipe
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
        return Work(Entry(stem, source, used, image.pixel_size, mark), project, "done")

    def _renamed(self, work: Work, stem: str) -> Work:
        """Outputs are named after their input, so they follow it to a new name."""
        entry, old = work.entry, work.entry.stem
        self.saver.store(work)
        self.saver.discard(old)
        self._set_aside(self._files(stem))
        with writing(self.folder.project(stem)):
            self.folder.project(old).rename(self.folder.project(stem))
        del self.folder.entries[old]
        return Work(replace(entry, stem=stem), work.project, work.status)

    def _allow(self, conflict: str) -> None:
        if not self.overwrite:
            raise CurvsegError(f"{conflict}: choose another folder, or allow overwriting.")

    def _set_aside(self, paths: Sequence[Path]) -> None:
        for path in filter(Path.exists, paths):
            target = self.folder.set_aside(path)
            self.say(f"{path.name} does not fit the new results, and was moved to {target}.")
