"""The odds that a cell becomes another, or two others, against its ending and their appearing."""

from dataclasses import dataclass, field
from math import lgamma
from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats, Ints, Mask
from napari_curvseg.tracking.assignment import Hypotheses
from napari_curvseg.tracking.cells import Cells, elongations

TAILS = 4  # degrees of freedom of the Student distributions, whose tails allow for a wrong border
PRIOR_CELLS = 10  # the starting values count for as many cells as this when the model is fitted
CUT_NOISE = 2  # how many times more a cell changes if the image's border cuts it
CUT_SPREAD = 4  # how many times more such cells differ among themselves
END_POWER, DIVISION_POWER = -2, 2  # the rates go by these powers of a cell's relative size
ASYMMETRY = 0.25  # the usual logarithm of the ratio of two daughters' sizes
SEPARATION = {True: (0.75, 0.25), False: (1.2, 0.5)}  # in a tissue or not: mother's diameters, and log spread


class Spread(NamedTuple):
    """How much a trait changes: before anything is known, at least, and in addition at a division."""

    first: float
    least: float
    division: float


# Places are in pitches from where the flow leads; sizes and brightness are logarithms.
SPREADS = {
    "place": Spread(0.15, 0.03, 0.08),
    "size": Spread(0.2, 0.05, 0.3),
    "shape": Spread(0.1, 0.025, 0.15),
    "brightness": Spread(0.2, 0.05, 0.3),
}


class Change(NamedTuple):
    """A trait's usual change, and the share of a cell's difference from the average that it keeps."""

    spread: float
    memory: float = 1.0


def _student(distance: Floats, spread: Floats | float, ndim: int) -> Floats:
    """The log density of an isotropic Student distribution."""
    constant = lgamma((TAILS + ndim) / 2) - lgamma(TAILS / 2) - ndim / 2 * np.log(TAILS * np.pi)
    tail = (TAILS + ndim) / 2 * np.log1p((distance / spread) ** 2 / TAILS)
    return np.asarray(constant - ndim * np.log(spread) - tail)


def _spread(distances: Floats, ndim: int) -> float:
    """That of the Student distribution with about the same median distance."""
    return float(np.median(distances) / (1.1 * np.sqrt(ndim - 0.55)))


def norm(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ni,ni->n", vectors, vectors)))


def union(cells: Cells, first: Ints, second: Ints) -> tuple[Floats, Floats, Floats]:
    """Of each pair of cells together: the size, the second's share of it, and the centre."""
    extra = np.where(second < 0, 0, cells.sizes[second])
    size, start = cells.sizes[first] + extra, cells.centres.take(first, 0)
    share = extra / size
    return size, share, start + share[:, None] * (cells.centres.take(second, 0) - start)


def _traits(cells: Cells, first: Ints, second: Ints) -> dict[str, Floats]:
    """Of cells or pairs of cells, as vectors. Size and brightness are relative to the frame's."""
    size, share, centre = union(cells, first, second)
    apart, mix = cells.centres.take(second, 0) - cells.centres.take(first, 0), share[:, None, None]
    moments = (1 - mix) * (cells.moments.take(first, 0) + mix * apart[:, None] * apart[..., None])
    traits = {
        "place": centre,
        "size": np.log(size / cells.typical_size)[:, None],
        "shape": elongations(moments + mix * cells.moments.take(second, 0)),
    }
    if cells.brightness is not None:
        mean = (1 - share) * cells.brightness[first] + share * cells.brightness[second]
        traits["brightness"] = np.log((mean / (np.median(cells.brightness) or 1)).clip(1e-3))[:, None]
    return traits


def at_rim(before: Cells, after: Cells, flow: Floats) -> tuple[Mask, Mask]:
    """The earlier cells that may leave the view, and the later ones that may have entered it."""
    drift = np.median(flow, 0) if len(flow) else 0
    return before.at_rim | after.beyond(before.centres + flow), after.at_rim | before.beyond(
        after.centres - drift
    )


class Pair:
    """Two frames' cells, with what the odds need of each worked out once."""

    def __init__(self, before: Cells, after: Cells) -> None:
        self.before, self.after, ndim = before, after, before.ndim
        self.old, new = (_traits(c, np.arange(len(c)), np.full(len(c), -1)) for c in (before, after))
        self.freedom = {"place": ndim, "size": 1, "shape": ndim * (ndim + 1) // 2 - 1, "brightness": 1}
        # The log density of each later cell's traits among all cells. There is one cell to a cubed pitch.
        self.by_chance: dict[str, Floats] = {"place": np.zeros(len(after))}
        for name in new.keys() - {"place"}:
            distances, freedom = norm(new[name]), self.freedom[name]
            spread = max(_spread(distances, freedom), SPREADS[name].first)
            self.by_chance[name] = _student(
                distances, spread * np.where(after.on_border, CUT_SPREAD, 1), freedom
            )

    def traits(self, flow: Floats, mother: Ints, first: Ints, second: Ints) -> dict[str, tuple[Floats, ...]]:
        """Each trait before and after, and how many times the usual change is to be expected of it."""
        before, after = self.before, self.after
        old = {name: values.take(mother, 0) for name, values in self.old.items()}
        new = _traits(after, first, second)
        old["place"], new["place"] = (old["place"] + flow[mother]) / before.pitch, new["place"] / before.pitch
        cut = np.where(before.on_border[mother] | after.on_border[first], CUT_NOISE, 1)
        small = np.exp(-np.minimum(old["size"], new["size"])[:, 0].clip(-2, 0) / 2)
        return {name: (old[name], new[name], cut if name == "place" else cut * small) for name in old}

    def sisters(self, mother: Ints, first: Ints, second: Ints) -> Floats:
        """The log density of two daughters' distance and of the ratio of their sizes."""
        before, after, ndim = self.before, self.after, self.before.ndim
        usual, spread = SEPARATION[after.is_tissue]
        distance = norm(after.centres[first] - after.centres[second]) + 1e-9
        sphere = 2 * (ndim - 1) * np.pi * (distance / before.pitch) ** ndim
        apart = _student(np.log(distance / (usual * before.diameters[mother])), spread, 1) + np.log(
            2 / sphere
        )
        return np.asarray(apart + _student(np.log(after.sizes[first] / after.sizes[second]), ASYMMETRY, 1))


@dataclass(frozen=True)
class Model:
    """How much cells change between two frames, and the shares that divide, end and appear.

    The last two are given for cells inside, and for those at the rim.
    """

    changes: dict[str, Change] = field(
        default_factory=lambda: {n: Change(s.first) for n, s in SPREADS.items()}
    )
    dividing: float = 0.02
    ending: tuple[float, float] = (0.02, 0.2)
    appearing: tuple[float, float] = (0.005, 0.2)

    def terms(self, pair: Pair, flow: Floats, mother: Ints, first: Ints, second: Ints) -> dict[str, Floats]:
        """The log odds that each trait gives to each hypothesis, and those of the `rates`."""
        divides, (leaves, enters) = second >= 0, at_rim(pair.before, pair.after, flow)
        relative = (pair.before.sizes / pair.before.typical_size).clip(0.2, 2)
        ending = self.ending[0] * _unit_mean(relative**END_POWER) + leaves * self.ending[1]
        dividing = np.log(self.dividing * _unit_mean(relative**DIVISION_POWER))
        appearing = np.log(np.where(enters, self.appearing[1], self.appearing[0]))
        rates = divides * (dividing[mother] - appearing[second]) - np.log(ending)[mother] - appearing[first]
        terms = {"rates": rates, "sisters": np.zeros(len(mother))}
        terms["sisters"][divides] = pair.sisters(mother[divides], first[divides], second[divides])
        terms["sisters"] -= divides * pair.by_chance["size"][second]
        for name, (old, new, noise) in pair.traits(flow, mother, first, second).items():
            spread, memory = self.changes[name]
            average = np.log(2) * divides[:, None] if name == "size" else 0
            change = norm(new - memory * old - (1 - memory) * average)
            spreads = noise * np.where(divides, np.hypot(spread, SPREADS[name].division), spread)
            terms[name] = _student(change, spreads, pair.freedom[name]) - pair.by_chance[name][first]
        return terms


def fit_model(pair: Pair, flow: Floats, hypotheses: Hypotheses, chance: Floats) -> Model:
    """The model that best explains the hypotheses, each counted by its probability."""
    mother, first, second, _ = hypotheses
    sure, start, changes = (chance > 0.5) & (second < 0), Model(), {}
    if not sure.any():
        return start
    trust = sure.sum() / (sure.sum() + PRIOR_CELLS)
    for name, (old, new, noise) in pair.traits(flow, mother[sure], first[sure], second[sure]).items():
        memory = 1.0
        if name != "place":
            slope = ((old * new).sum(1) @ noise**-2) / ((old * old).sum(1) @ noise**-2 + 1e-12)
            memory -= trust * (1 - np.clip(slope, 0, 1))
        spread = max(_spread(norm(new - memory * old) / noise, pair.freedom[name]), SPREADS[name].least)
        changes[name] = Change(spread**trust * SPREADS[name].first ** (1 - trust), memory)

    def rates(happened: Array, rim: Mask, priors: tuple[float, float]) -> tuple[float, float]:
        return _rate(happened[~rim], priors[0]), _rate(happened[rim], priors[1])

    n_before, n_after, (leaves, enters) = (
        len(pair.before),
        len(pair.after),
        at_rim(pair.before, pair.after, flow),
    )
    explained = np.bincount(np.r_[first, second] + 1, np.tile(chance, 2), n_after + 1)[1:]
    return Model(
        changes,
        _rate(np.bincount(mother, chance * (second >= 0), n_before), start.dividing),
        rates(1 - np.bincount(mother, chance, n_before), leaves, start.ending),
        rates(1 - explained, enters, start.appearing),
    )


def _rate(happened: Array, prior: float) -> float:
    return float((happened.clip(0, 1).sum() + PRIOR_CELLS * prior) / (len(happened) + PRIOR_CELLS))


def _unit_mean(values: Floats) -> Floats:
    return np.asarray(values / values.mean())
