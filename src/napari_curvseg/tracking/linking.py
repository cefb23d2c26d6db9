"""Link the cells of two frames.

A cell goes on, divides or ends, and a cell of the next frame that none explains has appeared. Each
hypothesis gets its odds against "all end, all appear". How much cells move and change, and how often they
divide, end and appear, is estimated from the pair of frames itself, in turn with the links and the flow.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.tracking.assignment import Hypotheses, choose, probabilities
from napari_curvseg.tracking.cells import Seen, overlaps
from napari_curvseg.tracking.flow import FEWEST, Smoother, first_flow
from napari_curvseg.tracking.odds import CUT_NOISE, Model, Pair, at_rim, fit_model, norm, union

CANDIDATES = {2: 7, 3: 12}  # cells of the next frame that each cell may become
MOST_GROWTH = 2.5  # of two daughters together, against their mother
ROUNDS = 3
CLEAR = 0.02  # doubtful links for each cell, below which the second round is the last
LEAST_ODDS = -4  # hypotheses with a lower logarithm of the odds are dropped
STRAY = 0.4  # pitches from the flow at which a cell's step counts half in refining it
USUALLY_KEPT = 0.7  # the share of a cell's neighbours that says nothing for or against a link
NEGLIGIBLE = 1e-4  # less probable hypotheses are not kept
NEWBORN_EVENTS = 0.15  # how often a newborn cell divides or ends at once, against any other cell

# How much each term counts for: a link and a division in a tissue, then the same among separate objects.
# The terms repeat each other in part, so the log densities count for less than 1. benchmarks/link_weights.py
# fits them by conditional likelihood, to real and generated movies together.
WEIGHTS = {
    "constant": (-1.52, 2.24, 0.13, 1.21),
    "rates": (0.45, 0.16, 0.52, 0.58),
    "place": (0.42, 0.1, 0.51, 0.78),
    "size": (0.03, 0.04, 0.91, 0.35),
    "shape": (0.05, 0, 0.1, 0),
    "brightness": (0.2, 0.2, 0.5, 0.5),
    "sisters": (0, 0.42, 0, 0.86),
    "overlap": (2.28, 3.41, 0, 0),
    "taken": (3.12, 1.95, 4.07, 2.3),
    "within": (0, 3.84, 0, 0),
    "neighbours": (0, 1.55, 0, 0),
    "elongation": (0, -2.09, 0, 0),
    "outline": (0, -9.18, 0, 0),
    "cut": (1.61, -0.36, 0, 0),
    "exposed": (0.22, -1.97, 0, 0),
}


@dataclass(frozen=True, eq=False)
class Step:
    """What two frames alone say of their links.

    `flow` is the tissue's step at each earlier cell. `eventful` is the probability that such a cell divides
    or ends inside the view, and `newborn` that a later cell is a daughter. `evidence` is the mean logarithm
    of the odds for each cell, which is low if the frames have little to do with each other.
    """

    hypotheses: Hypotheses
    flow: Floats
    eventful: Floats
    newborn: Floats
    evidence: float

    def decided(self, previous: "Step | None", following: "Step | None") -> tuple[Ints, Floats]:
        """Each later cell's source, or -1, and how sure that is. Newborn cells are expected to go on."""
        mother, first, second, odds = self.hypotheses
        counts, rarity = (len(self.eventful), len(self.newborn)), 1 - NEWBORN_EVENTS
        if previous is not None:
            odds = odds - (second < 0) * np.log1p(-rarity * previous.newborn)[mother]
        if following is not None:
            doubt = np.log1p(-rarity * following.eventful)
            odds = odds + (second >= 0) * (doubt[first] + doubt[second])
        hypotheses = Hypotheses(mother, first, second, odds)
        return choose(hypotheses, probabilities(hypotheses, *counts), *counts)


class Guess(NamedTuple):
    """One round's hypotheses with their probabilities, and the flow and the terms that they came from."""

    hypotheses: Hypotheses
    probability: Floats
    flow: Floats
    terms: dict[str, Floats]


def _candidates(pair: Pair, flow: Floats) -> tuple[Ints, Ints, Ints]:
    """Each cell with each of the later cells near where it goes, and with the pairs of them that flank it."""
    before, after = pair.before, pair.after
    goes = before.centres + flow
    targets = after.nearest(goes, CANDIDATES[before.ndim])[1]
    one, other = np.triu_indices(targets.shape[1])
    mother = np.repeat(np.arange(len(before)), len(one))
    first, second = targets[:, one].ravel(), np.where(one == other, -1, targets[:, other]).ravel()
    size, _, centre = union(after, first, second)
    near = (
        2 * norm(centre - goes.take(mother, 0)) ** 2 < np.maximum(before.pitch, before.diameters[mother]) ** 2
    )
    keep = (second < 0) | (near & (size < MOST_GROWTH * before.sizes[mother]))
    return mother[keep], first[keep], second[keep]


def _overlap_terms(
    before: Seen, after: Seen, flow: Floats, mother: Ints, first: Ints, second: Ints
) -> dict[str, Floats]:
    """Once the flow has moved a cell: the square of Dice's overlap with what it becomes, the share of it that
    this takes, and the lesser share of a daughter that lies within it."""
    shared, sizes, divides = overlaps(before, after, flow), after.cells.sizes, second >= 0
    one, other = shared[mother, first], divides * shared[mother, second.clip(0)]
    both = before.cells.sizes[mother] + sizes[first] + divides * sizes[second]
    return {
        "overlap": (2 * (one + other) / both).clip(0, 1) ** 2,
        "taken": ((one + other) / before.cells.sizes[mother]).clip(0, 1),
        "within": np.minimum(one / sizes[first], other / sizes[second]).clip(0, 1),
    }


def _kept_neighbours(pair: Pair, guess: Guess, mother: Ints, first: Ints, second: Ints) -> Floats:
    """The share of a cell's neighbours that stay so under each hypothesis, less the usual share."""
    before, after = pair.before, pair.after
    likely = guess.probability > 0.1
    source, one, other, _, chance = (column[likely] for column in (*guess.hypotheses, guess.probability))
    links = np.r_[source, source[other >= 0]], np.r_[one, other[other >= 0]]
    becomes = sparse.csr_array((np.r_[chance, chance[other >= 0]], links), (len(before), len(after)))
    kept = (before.adjacency > 0) @ (becomes @ (after.adjacency > 0)).minimum(1)
    had = np.bincount(before.contacts.ravel(), minlength=len(before))[mother]
    has, divides = np.bincount(after.contacts.ravel(), minlength=len(after)), second >= 0
    # Two daughters count each other, and share the two neighbours at the ends of their new junction.
    shared = kept[mother, first] + divides * (kept[mother, second.clip(0)] - 2)
    have = has[first] + divides * (has[second] - 4)
    return np.asarray(((2 * shared + 2 * USUALLY_KEPT) / (had + have.clip(0) + 2)).clip(0, 1) - USUALLY_KEPT)


def _refined_flow(pair: Pair, guess: Guess, smoother: Smoother) -> Floats:
    (mother, first, second, _), chance, flow, _ = guess
    before = pair.before
    steps = union(pair.after, first, second)[2] - before.centres[mother]
    linked = np.bincount(mother, chance, len(before))
    sums = np.stack([np.bincount(mother, chance * part, len(before)) for part in steps.T], 1)
    mean = sums / (linked[:, None] + 1e-12)
    stray = (norm(mean - flow) / (STRAY * before.pitch)) ** 2
    return smoother(mean, linked / (1 + stray) / np.where(before.on_border, CUT_NOISE**2, 1), flow)


def _outline_terms(pair: Pair, mother: Ints, first: Ints, second: Ints) -> dict[str, Floats]:
    """A cell of a tissue rounds up before it divides. Where the labelled tissue or
    the view ends, a new cell may have come from outside."""
    before, after = pair.before, pair.after
    outline = before.adjacency.sum(1) / before.diameters ** (before.ndim - 1)
    usual = np.median(outline[before.enclosed]) if before.enclosed.any() else 1

    def count(marked: Mask) -> Floats:
        return np.add(marked[first], marked[second] & (second >= 0), dtype=float)

    return {
        "elongation": norm(before.shapes)[mother],
        "outline": ((outline / usual - 1) * before.enclosed)[mother],
        "exposed": count(after.at_rim & ~after.on_border),
        "cut": count(after.on_border),
    }


def best_guess(earlier: Seen, later: Seen, pair: Pair) -> Guess:
    """Weigh the hypotheses, and refine the flow and the model by them, for a few rounds."""
    before, after = earlier.cells, later.cells
    smoother = Smoother(before.centres, before.pitch)

    def weigh(flow: Floats, model: Model, last: Guess | None) -> Guess:
        mother, _, second = rows = _candidates(pair, flow)
        terms = model.terms(pair, flow, *rows) | _overlap_terms(earlier, later, flow, *rows)
        terms["constant"] = np.ones(len(mother))
        if before.is_tissue:
            terms |= _outline_terms(pair, *rows)
            if last is not None:
                terms["neighbours"] = _kept_neighbours(pair, last, *rows)
        column = (second >= 0) + (0 if before.is_tissue else 2)
        odds = np.sum([np.take(WEIGHTS[name], column) * term for name, term in terms.items()], 0)
        kept = np.flatnonzero(odds > LEAST_ODDS)
        hypotheses = Hypotheses(*rows, odds).take(kept)
        chance = probabilities(hypotheses, len(before), len(after))
        return Guess(hypotheses, chance, flow, {name: term[kept] for name, term in terms.items()})

    guess = weigh(first_flow(earlier, later, smoother), Model(), None)
    for _ in range(ROUNDS - 1):
        flow = _refined_flow(pair, guess, smoother) if len(before) >= FEWEST else guess.flow
        guess = weigh(flow, fit_model(pair, flow, guess.hypotheses, guess.probability), guess)
        if guess.probability @ (1 - guess.probability) < CLEAR * len(before):
            break
    return guess


def link(earlier: Seen, later: Seen) -> Step:
    before, after = earlier.cells, later.cells
    if not (len(before) and len(after)):
        none = np.zeros(0, int)
        nothing = Hypotheses(none, none, none, np.zeros(0))
        return Step(nothing, np.zeros(before.centres.shape), np.zeros(len(before)), np.zeros(len(after)), 0)
    pair = Pair(before, after)
    hypotheses, chance, flow, _ = best_guess(earlier, later, pair)
    mother, first, second, odds = hypotheses
    goes_on, divides = np.bincount(mother, chance * (second < 0), len(before)), chance * (second >= 0)
    newborn = np.bincount(np.r_[first, second.clip(0)], np.tile(divides, 2), len(after)).clip(0, 1)
    eventful = (1 - goes_on).clip(0, 1) * ~at_rim(before, after, flow)[0]
    rivals = hypotheses.take(chance > NEGLIGIBLE)
    return Step(rivals, flow, eventful, newborn, float(chance @ odds) / min(len(before), len(after)))
