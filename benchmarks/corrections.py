"""How much work corrections take: actions to reach an F1, errors among the doubts, and latency.

A simulated user who knows the truth corrects each image, once from our default result and once from
scikit-image's Sato watershed. Both starts get the true diameter, the same user and the same tools: the
watershed is given to `segment` as seeds, so its cells are cut along our own graph. Neither may use the
slider, which the watershed lacks. A drag that merges, a two-point cut, a deletion and a painted
cell count one each.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import ndimage as ndi
from sets import Case, load
from skimage import filters, morphology, segmentation

import napari_curvseg as cs
from napari_curvseg.edits import Corrections, Doubt
from napari_curvseg.tuning.corrected import tune_corrected

GOAL, PATIENCE, FIRST, SIDE, LONGEST = 0.95, 3, 20, 2048, 0.1


def sato_watershed(image: np.ndarray, diameter: float) -> np.ndarray:
    relief = filters.sato(image.astype(np.float32), [0.04 * diameter], black_ridges=False)
    seeds = morphology.local_minima(ndi.gaussian_filter(relief, 0.2 * diameter))
    return segmentation.watershed(relief, ndi.label(seeds)[0])


def segment(case: Case, **options: object) -> cs.Result:
    options = {"axes": case.axes, "spacing": case.spacing, **case.hints, **options}
    return cs.segment(case.image, case.preset, case.diameter, **options)


def deepest(area: np.ndarray) -> tuple[int, ...]:
    """Where a user would click: the point furthest inside."""
    box = ndi.find_objects(area.view(np.int8))[0]
    depth = ndi.distance_transform_edt(np.pad(area[box], 1))
    at = np.unravel_index(depth.argmax(), depth.shape)
    return tuple(int(i - 1 + part.start) for i, part in zip(at, box, strict=True))


def next_action(corrections: Corrections, truth: np.ndarray, tried: list[tuple], empty: bool) -> str:
    """Make the merge or cut that promises most, counting a new match twice as much as one stray cell less.

    A cut is planned as if it would follow the truth, and counts even if it does not. After PATIENCE
    cuts for one cell, or when nothing else helps, the cell is painted; the last strays are deleted.
    If the truth's 0 is `empty` background, segments that lie there are deleted first.
    """
    labels, width = corrections.labels, int(truth.max()) + 1
    shared = np.bincount((labels.astype(int) * width + truth).ravel(), minlength=(labels.max() + 1) * width)
    shared = shared.reshape(-1, width)
    shared[0] = 0
    true_sizes, scored = np.bincount(truth.ravel()), shared[:, 1:].sum(1)
    counted, owner = scored > shared[:, 0], shared[:, 1:].argmax(1) + 1
    if empty:  # a segment on the background is an error, and all of a segment counts in its overlap
        stray = np.flatnonzero(~counted & (shared[:, 0] > 0))
        if len(stray):
            corrections.delete(deepest(labels == stray[0]))
            return "delete"
        scored = shared.sum(1)
    iou = shared / np.maximum(scored[:, None] + true_sizes - shared, 1)
    missing = (iou[counted].max(0, initial=0) <= 0.5) & (true_sizes > 0)
    missing[0] = False
    plans = []
    for cell in np.flatnonzero(np.bincount(owner[counted], minlength=width)[1:] > 1) + 1:
        own = np.flatnonzero((owner == cell) & counted)
        inside = shared[own, cell].sum()
        matches = inside / (scored[own].sum() + true_sizes[cell] - inside) > 0.5
        plans.append(
            (len(own) - 1 + 2 * (int(matches) - int(not missing[cell])), "merge", cell, (*own, inside))
        )
    for found, cell in zip(*np.nonzero(shared * missing > 0.1 * true_sizes), strict=True):
        other = np.where(np.arange(width) == cell, 0, shared[found]).argmax()
        if shared[found, other] > 0.1 * shared[found, cell] and other != cell:
            share = shared[found, [cell, other]] / true_sizes[[cell, other]]
            gain = 2 * ((share > 0.5) & missing[[cell, other]]).sum() - 1
            plans.append((max(gain, 0) + 0.5 * share[0], "part", cell, (found, other, shared[found].sum())))
    gain, kind, cell, about = max((p for p in plans if p[1:] not in tried), default=(0, "", 0, ()))
    cuts = sum(earlier[:2] == ("part", cell) for earlier in tried)
    tried.append((kind, cell, about))
    if gain <= 0 and not missing.any():
        corrections.delete(deepest(labels == np.argmax(counted & (iou[:, 1:].max(1) <= 0.5))))
        return "delete"
    if gain <= 0 or (kind == "part" and cuts >= PATIENCE):
        cell = cell if gain > 0 else np.argmax(true_sizes * missing)
        corrections.paint(truth == cell, labels.max() + 1)
        return "paint"
    if kind == "merge":
        corrections.merge(*(deepest(labels == found) for found in about[:-1]))
    else:
        corrections.part(*(deepest((labels == about[0]) & (truth == side)) for side in (cell, about[1])))
    return kind


def actions_needed(corrections: Corrections, case: Case) -> list[str]:
    actions, tried = [], []
    while case.scores(corrections.labels)[0] < GOAL:
        if len(actions) > 5 * case.truth.max():
            raise RuntimeError("the simulated user does not reach the goal")
        actions.append(next_action(corrections, case.truth, tried, case.zero_is_background))
    return actions


def actions_with_teaching(cases: list[Case]) -> tuple[int, int]:
    """The actions for a set without teaching, and with it after each image.

    Confirming a finished image and pressing Tune count as an action each.
    """
    plain = sum(len(actions_needed(Corrections(segment(case)), case)) for case in cases)
    finished, recipe, count = [], None, 0
    for case in cases:
        if finished:
            finished[-1].confirm((0, 0), np.subtract(finished[-1].labels.shape, 1))
            recipe, count = tune_corrected(finished, recipe).recipe, count + 2
        finished.append(Corrections(segment(case, recipe=recipe)))
        count += len(actions_needed(finished[-1], case))
    return plain, count


def is_error(corrections: Corrections, doubt: Doubt, truth: np.ndarray) -> bool | None:
    """Whether the decision is wrong; None in an unlabelled area.

    Each side belongs to the true cell that holds most of it. A merged border's sides are what `flip` gives.
    """
    box = tuple(slice(max(at - doubt.width, 0), at + doubt.width + 1) for at in doubt.position)
    if doubt.merged:
        corrections.flip(doubt)
    labels = corrections.labels
    first, second = (np.bincount(truth[box][labels[box] == labels[p]]).argmax() for p in doubt.points)
    if doubt.merged:
        corrections.undo()
    return bool(first != second) == doubt.merged if first and second else None


def errors_found(case: Case) -> tuple[int, int, float]:
    """Errors in the first doubts as listed, in as many answered in turn, and in as many random borders.

    Borders in unlabelled areas cannot be judged, and are passed over in all three.
    """
    corrections = Corrections(segment(case))
    listed = [is_error(corrections, doubt, case.truth) for doubt in corrections.doubts(10**9)]
    listed, answered, passed = [wrong for wrong in listed if wrong is not None], [], set()
    while len(answered) < min(FIRST, len(listed)):
        doubt = next(d for d in corrections.doubts(len(passed) + 1) if d.points not in passed)
        if (wrong := is_error(corrections, doubt, case.truth)) is None:
            passed.add(doubt.points)
        else:
            answered.append(wrong)
            (corrections.flip if wrong else corrections.dismiss)(doubt)
    return sum(listed[:FIRST]), sum(answered), FIRST * float(np.mean(listed))


def latencies(case: Case, rounds: int = 40) -> dict[str, list[float]]:
    """Seconds for each kind of action on one large image, as the edits pile up."""
    image = np.pad(case.image, (0, SIDE), mode="symmetric")[:SIDE, :SIDE]
    result = cs.segment(image, case.preset, case.diameter)
    corrections, rng, seconds = Corrections(result), np.random.default_rng(0), defaultdict(list)
    finest = result.hierarchy.labels(level=0)
    table, reach = np.arange(finest.max() + 1, dtype=np.int32), int(case.diameter)

    def timed(name: str, action: Callable[..., object], *arguments: object, **options: object) -> None:
        start = time.perf_counter()
        try:
            action(*arguments, **options)
        except cs.CurvsegError:  # the random point suits no such action
            return
        seconds[name].append(time.perf_counter() - start)

    for _ in range(rounds):
        a, b, c, d, e = rng.integers(2 * reach, SIDE - 2 * reach, (5, 2))
        timed("merge", corrections.merge_along, [a, a + reach])
        timed("split", corrections.split, b)
        timed("part", corrections.part, c, c + reach // 4)
        timed("delete", corrections.delete, d)
        timed("paint", corrections.paint, tuple(np.indices((5, reach)) + e[:, None, None]), 0)
        timed("undo", corrections.undo)
        timed("redo", corrections.redo)
        timed("doubts", corrections.doubts, FIRST)
        timed("slider", corrections.adjust, level=rng.uniform(0.35, 0.65))
        timed("one look-up", table.__getitem__, finest)
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds microscopy/")
    parser.add_argument("--set", default="endothelium-junctions")
    parser.add_argument("--only", choices=["actions", "doubts", "latency"])
    parser.add_argument(
        "--teaching", nargs="+", metavar="SET", help="only count what teaching saves on variety/"
    )
    options = parser.parse_args()
    if options.teaching:
        counts = [actions_with_teaching(load(options.data / "variety" / name)) for name in options.teaching]
        plain, taught = np.sum(counts, 0)
        print(dict(zip(options.teaching, counts, strict=True)), f"ratio {taught / plain:.2f}, target <= 0.6")
        return int(taught > 0.6 * plain)
    cases, short = load(options.data / "microscopy" / options.set), []

    if options.only in (None, "actions"):
        print(f"Actions to reach F1 {GOAL}\nimage  our F1  actions  Sato F1  actions")
        totals: tuple[list[str], list[str]] = [], []
        for number, case in enumerate(cases):
            watershed = sato_watershed(case.image, case.diameter)
            starts, row = [segment(case), segment(case, seeds=watershed)], f"{number:5}"
            if not np.allclose(case.scores(starts[1].labels), case.scores(watershed)):
                raise RuntimeError("the seeds did not give the watershed's cells")
            for start, total in zip(starts, totals, strict=True):
                total += (actions := actions_needed(Corrections(start), case))
                row += f"{case.scores(start.labels)[0]:8.3f}{len(actions):9}"
            print(row, flush=True)
        for name, total in zip(("ours", "Sato"), totals, strict=True):
            print(f"{name}: {len(total)} =", " + ".join(f"{total.count(k)} {k}" for k in sorted(set(total))))
        print(f"ratio {len(totals[0]) / len(totals[1]):.2f}, target <= 0.5")
        short += ["actions"] * (2 * len(totals[0]) > len(totals[1]))

    if options.only in (None, "doubts"):
        listed, answered, chance = np.mean([errors_found(case) for case in cases], 0)
        print(f"\nReal errors in {FIRST} borders, mean over the images")
        print(f"first doubts {listed:.1f}, doubts answered in turn {answered:.1f}, random {chance:.1f}")

    if options.only in (None, "latency"):
        print(f"\nMilliseconds on {SIDE}x{SIDE}  median  longest")
        seconds = latencies(cases[0])
        for name, times in seconds.items():
            print(f"{name:25}{1000 * np.median(times):8.1f}{1000 * max(times):9.1f}")
        print(
            f"slider over one look-up {np.median(seconds['slider']) / np.median(seconds['one look-up']):.2f}"
        )
        short += [name for name, times in seconds.items() if max(times) > LONGEST]

    print("\nshort: " + ", ".join(short) if short else "\nall targets hold")
    return int(bool(short))


if __name__ == "__main__":
    sys.exit(main())
