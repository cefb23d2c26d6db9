"""Bottom-up merging under the normalized-cut criterion.

The two segments merge first whose normalized cut, cut(A, B) × (1/vol A + 1/vol B), is greatest: they are
the pair that it is least justified to keep apart.
"""

from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.affinity.borders import Borders
from napari_curvseg.engine.affinity.pairs import PairSums, sum_pairs
from napari_curvseg.engine.arrays import Array, Floats, Ints, Mask, Node
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.cut.hierarchy import find_root, same_seed_pairs
from napari_curvseg.engine.parallel import in_background, parallel_map, spans
from napari_curvseg.engine.progress import report, step

Cost = np.float32
FAINT = np.float32(0.05)  # below this energy, the log of a border's levels off
LEAST_DISTANCE = 0.1  # added to the squared Fisher distance, so that its log levels off
LEAST_UNLIKENESS = float(np.log(LEAST_DISTANCE) / 2)
BAND = 16_000  # nodes that one core merges at a time; their links fit in its cache
STEP = 100_000  # heap operations between two reports

# Each segment keeps a chain of its own links, which is tidied whenever it is read.
_LINK = np.dtype([("other", "i4"), ("next", "i4"), ("cut", "f4"), ("length", "f4"), ("energy", "f4")])
_SEGMENT = np.dtype(
    [
        ("first", "i4"),
        ("last", "i4"),
        ("seen", "i4"),
        ("seed", "i4"),
        ("volume", "f4"),
        ("floor", "f4"),
        ("outline", "f4"),
        ("waits", "i4"),
    ]
)
_ENTRY = np.dtype([("cost", "f4"), ("node", "i4")])


class Criterion(NamedTuple):
    """The cost of a merge, a sum of terms with these weights. The defaults give -log Ncut.

    The terms are -log of the border's mean affinity, -log of its length, -log (1/vol A + 1/vol B), the
    border's mean energy, the log of that, and minus the higher of the two segments' lowest energies.
    Then come -√(1/vol A + 1/vol B), which lets specks go first, the log of the segments' Fisher distance,
    and minus the border's share of the shorter of their outlines.
    """

    affinity: float = 1
    length: float = 1
    volume: float = 1
    strength: float = 0
    faintness: float = 0
    depth: float = 0
    speck: float = 0
    unlikeness: float = 0
    enclosure: float = 0


class Merges(NamedTuple):
    """For each merge in turn: the node that stands for the union and one of the other side, the cost, and
    the mean energy of the border that went."""

    pairs: Ints
    costs: Floats
    strengths: Floats


@kernel
def _chain(pairs: Ints, sums: Floats, free: Ints, links: Array) -> None:
    for k in range(len(pairs)):
        for side in range(2):
            node = pairs[k, side]
            link = links[free[node]]
            free[node] += 1
            link.other, link.next = pairs[k, 1 - side], free[node]
            link.cut, link.length, link.energy = sums[k, 0], sums[k, 1], sums[k, 2]


@kernel
def _unlikeness(a: Node, b: Node, segments: Array, moments: Floats, rows: Floats) -> float:
    """The log of the distance between two segments' mean features, in units of their summed covariance.

    Each of the `rows` holds a difference of means and then that covariance, for Gaussian elimination.
    """
    squared, share_a, share_b = LEAST_DISTANCE, 1 / segments[a].volume, 1 / segments[b].volume
    for group in range(moments.shape[1]):
        for i in range(len(rows)):
            x, y = moments[a, group, i, 0] * share_a, moments[b, group, i, 0] * share_b
            rows[i, 0] = x - y
            for j in range(i + 1):
                rows[i, 1 + j] = (moments[a, group, i, 1 + j] - x * moments[a, group, j, 0]) * share_a
                rows[i, 1 + j] += (moments[b, group, i, 1 + j] - y * moments[b, group, j, 0]) * share_b
        for i in range(len(rows)):
            precision = 1 / max(rows[i, 1 + i], 1e-9)
            squared += rows[i, 0] ** 2 * precision
            for j in range(i + 1, len(rows)):
                slope = rows[j, 1 + i] * precision
                rows[j, 0] -= slope * rows[i, 0]
                for k in range(i + 1, j + 1):
                    rows[j, 1 + k] -= slope * rows[k, 1 + i]
    return float(np.log(squared) / 2)


@kernel
def _cheapest(
    node: Node,
    segments: Array,
    moments: Floats,
    links: Array,
    root: Ints,
    weights: Criterion,
    scratch: Floats,
) -> tuple[Cost, int, Cost]:
    """Tidy a segment's chain, and return the cost, partner and border energy of its cheapest merge."""
    own = segments[node]
    k, own.first, own.last, outline = own.first, -1, -1, np.float32(0)
    while k >= 0:
        link, following = links[k], links[k].next
        other = find_root(root, np.int64(link.other))
        outline += link.length * (other != node)
        if other != node and segments[other].seen >= 0:
            kept = links[segments[other].seen]
            kept.cut += link.cut
            kept.length += link.length
            kept.energy += link.energy
        elif other != node:
            link.other, link.next, segments[other].seen = other, own.first, k
            own.first, own.last = k, k if own.last < 0 else own.last
        k = following
    best, partner, strength, k = np.float32(np.inf), -1, np.float32(0), own.first
    own.outline = outline
    while k >= 0:
        link = links[k]
        near = segments[link.other]
        near.seen, k = -1, link.next
        if link.length > 0 and (own.seed == near.seed or own.seed == 0 or near.seed == 0):
            energy = link.energy / link.length
            smallness = (own.volume + near.volume) / (own.volume * near.volume)
            cost = np.float32(
                weights.strength * energy
                + weights.faintness * np.log(max(energy, np.float32(0)) + FAINT)
                - weights.depth * max(own.floor, near.floor)
                - weights.affinity * np.log(link.cut / link.length)
                - weights.length * np.log(link.length)
                - weights.volume * np.log(smallness)
                - weights.speck * np.sqrt(smallness)
                - weights.enclosure * link.length / min(own.outline, near.outline)
            )
            if weights.unlikeness and cost + weights.unlikeness * LEAST_UNLIKENESS <= best:
                cost += np.float32(
                    weights.unlikeness * _unlikeness(node, np.int64(link.other), segments, moments, scratch)
                )
            if cost < best or (cost == best and link.other < partner):
                best, partner, strength = cost, link.other, energy
    return best, partner, strength


@kernel
def _join(a: Node, b: Node, segments: Array, moments: Floats, links: Array, root: Ints) -> None:
    kept, gone = segments[a], segments[b]
    if gone.first >= 0:
        links[gone.last].next = kept.first
        kept.first, kept.last = gone.first, gone.last if kept.first < 0 else kept.last
    kept.volume, kept.floor = kept.volume + gone.volume, min(kept.floor, gone.floor)
    for group, i, j in np.ndindex(moments.shape[1:]):
        moments[a, group, i, j] += moments[b, group, i, j]
    kept.seed, root[b] = max(kept.seed, gone.seed), a


@kernel
def _sink(heap: Array, size: int, cost: Cost, node: Node) -> None:
    """Replace the top of a four-way heap."""
    at = 0
    while 4 * at + 1 < size:
        child = 4 * at + 1
        for sibling in range(child + 1, min(child + 4, size)):
            child = sibling if heap[sibling].cost < heap[child].cost else child
        if heap[child].cost >= cost:
            break
        heap[at].cost, heap[at].node = heap[child].cost, heap[child].node
        at = child
    heap[at].cost, heap[at].node = cost, node


@kernel
def _advance(
    heap: Array,
    size: int,
    count: int,
    segments: Array,
    moments: Floats,
    links: Array,
    root: Ints,
    weights: Criterion,
    out: Floats,
) -> tuple[int, int]:
    """A segment's entry never overstates its cheapest merge, except where the partner's entry has it.

    A segment whose cheapest partner waits, waits too.
    """
    scratch = np.empty(moments.shape[2:])
    for _ in range(STEP):
        if size == 0:
            break
        node, cost, partner, strength = np.int64(heap[0].node), np.float32(np.inf), -1, np.float32(0)
        if root[node] == node:
            cost, partner, strength = _cheapest(node, segments, moments, links, root, weights, scratch)
        if partner >= 0 and cost <= heap[0].cost and segments[partner].waits:
            segments[node].waits, partner = 1, -1
        if partner >= 0 and cost <= heap[0].cost:
            out[count, 0], out[count, 1], out[count, 2], out[count, 3] = node, partner, cost, strength
            count += 1
            _join(node, np.int64(partner), segments, moments, links, root)
            cost, partner, strength = _cheapest(node, segments, moments, links, root, weights, scratch)
        if partner < 0:
            size -= 1
            cost, node = heap[size].cost, np.int64(heap[size].node)
        _sink(heap, size, cost, node)
    return size, count


@kernel
def nest(pairs: Ints, costs: Floats, latest: Floats) -> None:
    """Raise each cost to those of the merges that made its two segments. `latest` starts at -inf."""
    for k in range(len(pairs)):
        costs[k] = latest[pairs[k, 0]] = max(costs[k], latest[pairs[k, 0]], latest[pairs[k, 1]])


def _at_seams(bands: list[slice], pairs: list[Ints], seeds: Ints) -> Mask:
    """The nodes that touch another band, or a seed, which may reach into one."""
    band = np.repeat(np.arange(len(bands), dtype=np.int32), [part.stop - part.start for part in bands])
    band[seeds > 0] = -1
    found = seeds > 0
    for linked in pairs:
        found[linked[band[linked[:, 0]] != band[linked[:, 1]]]] = True
    return found


def _segments(graph: PairSums, borders: Borders, volumes: Floats, seeds: Ints) -> tuple[Array, Array]:
    apart = graph.pairs[:, 0] != graph.pairs[:, 1]
    pairs = np.concatenate([graph.pairs[apart], borders.pairs])
    values, split = np.zeros((len(pairs), 3), np.float32), len(pairs) - len(borders.pairs)
    values[:split, 0] = graph.sums[apart, 0]
    values[split:, 0] = 1e-35  # a border that no link crosses still merges, last of all
    values[split:, 1], values[split:, 2] = borders.length, borders.length * borders.strength
    pairs, sums = sum_pairs(pairs[:, 0], pairs[:, 1], values)
    counts = np.bincount(pairs.ravel(), minlength=len(seeds))
    ends = np.cumsum(counts)
    segments, links = np.zeros(len(seeds), _SEGMENT), np.empty(2 * len(pairs), _LINK)
    _chain(pairs, sums, ends - counts, links)
    links["next"][ends[counts > 0] - 1] = -1
    segments["first"], segments["last"] = np.where(counts, [ends - counts, ends - 1], -1)
    segments["seen"], segments["seed"], segments["volume"] = -1, seeds, np.maximum(volumes, 1e-12)
    segments["outline"] = np.bincount(borders.pairs.ravel(), borders.length.repeat(2), len(seeds))
    return segments, links


def merge(
    graph: PairSums,
    borders: Borders,
    volumes: Floats,
    seeds: Ints,
    criterion: Criterion,
    floors: Floats | float = 0,
    moments: Floats | None = None,
) -> Merges:
    """Merge touching segments, cheapest first.

    A merge that the one before made cheaper gets that one's cost, so costs never fall. `volumes`, `seeds`
    and `floors` (lowest energies) have an entry for each node. One seed's nodes start as one segment, and
    two seeds' never merge. `moments` are those of `RegionStatistics`.

    A large graph is first merged band by band, on all cores. What lies at a seam waits for the last round.
    """
    segments, links = in_background(_segments, graph, borders, volumes, seeds)
    moments = np.zeros((len(seeds), 0, 0, 0)) if moments is None else np.array(moments, float, order="C")
    root, segments["floor"] = np.arange(len(seeds), dtype=np.int32), floors
    for a, b in same_seed_pairs(seeds).tolist():
        _join(b, a, segments, moments, links, root)
    weights = Criterion(*np.array(criterion, np.float32))

    def run(nodes: Ints) -> Floats:
        heap, merges = np.zeros(len(nodes), _ENTRY), np.empty((len(nodes) + 1, 4))
        heap["cost"], heap["node"] = -np.inf, nodes
        size, count = len(heap), 0
        while size:
            size, count = in_background(
                _advance, heap, size, count, segments, moments, links, root, weights, merges
            )
            report(1 - size / len(heap))
        return merges[:count]

    parts, bands = [], spans(len(seeds), BAND)
    if len(bands) > 1:
        segments["waits"] = waits = _at_seams(bands, [graph.pairs, borders.pairs], seeds)
        with step(0, 0.7):
            parts = parallel_map(lambda band: run(band.start + np.flatnonzero(~waits[band])), bands)
        segments["waits"] = 0
    with step(0.7, 1):
        merges = np.concatenate([*parts, run(np.flatnonzero(root == np.arange(len(root))))])
    pairs, costs = merges[:, :2].astype(np.int32), merges[:, 2].copy()
    in_background(nest, pairs, costs, np.full(len(seeds), -np.inf))
    order = np.argsort(costs, kind="stable")
    return Merges(pairs[order], costs[order], merges[order, 3])
