"""Random edits, reruns, saves and reopenings, against a stack of pictures of what the user was promised."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from agreement import same_segments
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import napari_curvseg as cs
from napari_curvseg.samples.tissue import epithelium
from napari_curvseg.stacks import pipeline

PICTURE, TRUTH = epithelium((56, 64), 14)
MOVIE = np.stack([PICTURE, PICTURE[::-1], PICTURE[:, ::-1]])
KINDS = {
    "whole": (PICTURE, {}),
    "tiled": (PICTURE, {"tile": 32, "edge_method": "contours"}),
    "movie": (MOVIE, {"axes": "TYX", "edge_method": "contours"}),
    "from elsewhere": (PICTURE, {"labels": 3 * TRUTH}),
}
ERASED = -1
seeds = st.integers(0, 2**16)


class Work(RuleBasedStateMachine):
    """The last of `promises` holds the id that each pinned pixel must show, or ERASED."""

    def __init__(self, kind):
        super().__init__()
        image, options = KINDS[kind]
        self.project, self.folder = (
            cs.Project(image, "bright-membranes", 14, **options),
            tempfile.TemporaryDirectory(),
        )
        self.promises, self.undone, self.saved = [0 * self.labels], [], None

    @property
    def labels(self):
        return np.array(np.asarray(self.project.labels))

    @rule(kind=st.sampled_from(["merge", "split", "delete", "keep"]), seed=seeds)
    def use_a_tool(self, kind, seed):
        before, (p, q) = self.labels, self.points(seed)
        points = (p, q) if kind == "merge" else (p,)
        try:
            getattr(self.project.corrections, kind)(*points)
        except cs.CurvsegError:
            assert np.array_equal(self.labels, before)
            return
        edit, after, area = self.project.corrections.edits[-1], self.labels, np.zeros(before.shape, bool)
        area[edit.frame][edit.window] = edit.patch != 0
        assert np.array_equal(
            area & (before > 0), np.isin(before, np.setdiff1d([before[at] for at in points], 0))
        )
        assert len(set(after[area]) - {0}) == {"split": 2, "delete": 0}.get(kind, 1)
        self.promise(area, before)

    @rule(seed=seeds, brush=st.sampled_from(["eraser", "new", "own"]))
    def paint(self, seed, brush):
        before, (p, q) = self.labels, self.points(seed)
        stroke, value = (
            np.zeros(before.shape, bool),
            {"eraser": 0, "new": 9000 + seed, "own": before[p]}[brush],
        )
        stroke[tuple(slice(min(a, b), max(a, b) + 1) for a, b in zip(p, q, strict=True))] = True
        self.project.corrections.paint(stroke, value)
        after, area = self.labels, stroke | np.isin(before, np.setdiff1d(before[stroke], 0))
        assert len(set(after[stroke])) == 1 and bool(after[p]) == bool(value)
        self.promise(area | np.isin(before, np.setdiff1d(value, 0)), before)

    @rule(forwards=st.booleans())
    def undo_or_redo(self, forwards):
        source, target = (self.undone, self.promises) if forwards else (self.promises, self.undone)
        change = self.project.corrections.redo() if forwards else self.project.corrections.undo()
        assert (change is None) == (len(source) == (not forwards))
        if change is not None:
            target.append(source.pop())

    @rule(level=st.sampled_from([0.1, 0.4, 0.5, 0.9]), min_diameter=st.sampled_from([0, 6]))
    def slide(self, level, min_diameter):
        self.project.corrections.adjust(level=level, min_diameter=min_diameter)

    @rule(diameter=st.sampled_from([11, 14, 18]))
    def rerun(self, diameter):
        self.project.run(diameter=diameter)

    @rule()
    def save_and_reopen(self):
        self.project.save(Path(self.folder.name, "a.curvseg"))
        self.saved = self.labels, self.project.recipe, [*self.promises], [*self.undone]
        self.go_back_to_the_file()

    @precondition(lambda self: self.saved)
    @rule()
    def go_back_to_the_file(self):
        self.project = cs.Project.open(self.project.path)
        labels, recipe, self.promises, self.undone = *self.saved[:2], *map(list, self.saved[2:])
        assert np.array_equal(self.labels, labels) and self.project.recipe == recipe

    @invariant()
    def all_promises_hold(self):
        labels, promised = self.labels, self.promises[-1]
        assert np.array_equal(labels[promised != 0], promised.clip(0)[promised != 0])
        assert self.project.corrections.n_cells == len(set(labels.ravel()) - {0})
        assert promised.any() or same_segments(labels, np.asarray(self.project.result.labels))

    def teardown(self):
        self.folder.cleanup()

    def points(self, seed):
        """Two points of one frame, about a cell apart."""
        rng, shape = np.random.default_rng(seed), np.array(self.promises[0].shape)
        p = rng.integers(shape)
        return tuple(p), (*p[:-2], *(p[-2:] + rng.integers(-12, 13, 2)).clip(0, shape[-2:] - 1))

    def promise(self, area, before):
        after = self.labels
        assert np.array_equal(after[~area], before[~area])
        self.promises.append(np.where(area, np.where(after, after, ERASED), self.promises[-1]))
        self.undone = []


@pytest.mark.parametrize("kind", KINDS)
def test_no_work_is_lost(kind, monkeypatch):
    monkeypatch.setattr(pipeline, "MOST_KEPT", 0)
    quick = settings(
        max_examples=6,
        stateful_step_count=30,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Work(kind), settings=quick)
