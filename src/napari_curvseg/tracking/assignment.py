"""Choose among rival links and divisions, so that no cell takes part in two."""

from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.compiling import kernel

SWEEPS = 25
SETTLED = 0.02  # a mother is passed over while no reply to her has changed by this share


class Hypotheses(NamedTuple):
    """Cell `mother` becomes `first`, and also `second` unless that is -1. `odds` are logarithms.

    The rows are in the order of their mothers.
    """

    mother: Ints
    first: Ints
    second: Ints
    odds: Floats

    def take(self, rows: Ints | Mask) -> "Hypotheses":
        return Hypotheses(self.mother[rows], self.first[rows], self.second[rows], self.odds[rows])


@kernel
def _propagate(
    starts: Ints, owned: Ints, edges: Ints, target: Ints, weight: Floats, wanted: Floats, out: Floats
) -> None:
    """An edge joins a mother and a cell that she may become. The last edge and target stand for "none".

    A mother's hypotheses begin at `starts`, and her edges at `owned`.
    `claim` is an edge's message to its target, `wanted` the sum of a target's claims, and `free` the reply.
    """
    claim, free, within = np.zeros(len(target)), np.ones(len(target)), np.zeros(len(target))
    for sweep in range(SWEEPS):
        for mother in range(len(starts) - 1):
            own, total = range(starts[mother], starts[mother + 1]), 1.0
            first, last, settled = owned[mother], owned[mother + 1], sweep > 0
            for edge in range(first, last):
                reply = 1 + max(wanted[target[edge]] - claim[edge], 0.0)
                settled = settled and abs(reply * free[edge] - 1) < SETTLED
            if settled:
                continue
            for edge in range(first, last):
                within[edge], free[edge] = 0, 1 / (1 + max(wanted[target[edge]] - claim[edge], 0.0))
            for h in own:
                out[h] = weight[h] * free[edges[h, 0]] * free[edges[h, 1]]
                total += out[h]
                within[edges[h, 0]] += out[h]
                within[edges[h, 1]] += out[h]
            for h in own:
                out[h] /= total
            for edge in range(first, last):
                new = within[edge] / free[edge] / max(total - within[edge], 1.0)
                wanted[target[edge]] += new - claim[edge]
                claim[edge] = new


def probabilities(hypotheses: Hypotheses, n_before: int, n_after: int) -> Floats:
    """Each hypothesis's probability given all its rivals, by loopy belief propagation."""
    mother, first, second, odds = hypotheses
    none = n_before * n_after
    keys = np.stack([mother * n_after + first, np.where(second < 0, none, mother * n_after + second)], 1)
    pairs, edges = np.unique(np.append(keys, none), return_inverse=True)
    starts, out = np.searchsorted(mother, np.arange(n_before + 1)), np.zeros(len(odds))
    weight = np.exp(odds.clip(max=30))  # sums of larger ones would lose the 1 that stands for "none"
    owned = np.searchsorted(pairs, np.arange(n_before + 1) * n_after)
    _propagate(
        starts, owned, edges[:-1].reshape(-1, 2), pairs % max(n_after, 1), weight, np.zeros(n_after), out
    )
    return out


@kernel
def _take(
    order: Ints, mother: Ints, first: Ints, second: Ints, used: Mask, source: Ints, chosen: Mask
) -> None:
    for h in order:
        if not used[mother[h]] and source[first[h]] < 0 and (second[h] < 0 or source[second[h]] < 0):
            used[mother[h]] = chosen[h] = True
            source[first[h]] = mother[h]
            if second[h] >= 0:
                source[second[h]] = mother[h]


def choose(hypotheses: Hypotheses, chance: Floats, n_before: int, n_after: int) -> tuple[Ints, Floats]:
    """Take the hypotheses that fit together, the most probable first, if they beat their mother's ending.

    Returns each later cell's source or -1, and the probability of that.
    """
    mother, first, second, _ = hypotheses
    ending = 1 - np.bincount(mother, chance, n_before)
    order = np.argsort(-chance, kind="stable")
    source, chosen = np.full(n_after, -1), np.zeros(len(chance), bool)
    _take(
        order[(chance > ending[mother])[order]],
        mother,
        first,
        second,
        np.zeros(n_before, bool),
        source,
        chosen,
    )
    certainty = np.append(np.ones(n_after), 0)
    for cell in (first, second):
        np.subtract.at(certainty, cell, chance)
    for cell in (first, second):
        certainty[cell[chosen]] = chance[chosen]
    return source, certainty[:-1].clip(0, 1)
