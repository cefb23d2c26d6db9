"""Scores of a tracked movie against a generated one, for tests and benchmarks."""

import numpy as np
from scipy import sparse

KINDS = ["division", "extrusion", "exchange"]
SLACK = 2  # frames by which an event may be early or late


def matches(truth, found):
    """The true id of each found one that overlaps it with an IoU above one half."""
    table = sparse.csr_array((np.ones(truth.size), (truth.ravel(), found.ravel()))).tocoo()
    iou = table.data / (table.sum(1)[table.row] + table.sum(0)[table.col] - table.data)
    good = (iou > 0.5) & (table.row > 0) & (table.col > 0)
    return dict(zip(table.col[good].tolist(), table.row[good].tolist(), strict=True))


def whole_cells(labels):
    return set(np.unique(labels).tolist()) - {0, *labels[[0, -1]].ravel(), *labels[:, [0, -1]].ravel()}


def errors(truth, found):
    """The true cells that are missed and the found ones that are false, of those clear of the border."""
    count = 0
    for true, ours in zip(truth, found, strict=True):
        same = matches(true, ours)
        count += len(whole_cells(true) - set(same.values())) + len(whole_cells(ours) - set(same))
    return count


def true_events(movie, shortest):
    """(kind, frame, ids) of the simulator's events. Exchanges are read from its labels: among four cells, a
    junction of `shortest` pixels or more between one pair is followed by one between the other."""
    present = [set(np.unique(frame).tolist()) for frame in movie.labels]
    found, last_seen = set(), {}
    for t, labels in enumerate(movie.labels):
        born = {movie.parents.get(i) for i in present[t] - present[t - 1]} & present[t - 1] - present[t]
        found |= {
            ("division", t, frozenset(i for i, p in movie.parents.items() if p == m)) for m in born if t
        }
        if t + 1 < len(present):
            found |= {("extrusion", t, frozenset([i])) for i in movie.extruded & present[t] - present[t + 1]}
        faces, around = {}, {}
        for axis, (a, b) in enumerate([(labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])]):
            for i, j in zip(a[a != b].tolist(), b[a != b].tolist(), strict=True):
                faces.setdefault(frozenset([i, j]), [0, 0])[axis] += 1
                around.setdefault(i, set()).add(j)
                around.setdefault(j, set()).add(i)
        clear = [pair for pair, counts in faces.items() if np.hypot(*counts) > shortest]
        for pair in clear:
            ends = frozenset(set.intersection(*(around[i] for i in pair)))
            lost = last_seen.get(ends, -1)
            if lost > last_seen.get(pair, -1) and pair <= present[lost]:
                found.add(("exchange", t, pair | ends))
        last_seen |= dict.fromkeys(clear, t)
    return found


def event_scores(movie, tracks, shortest):
    """Each kind's F1 and true count, over the events whose cells are clear of the border."""
    labels = np.asarray(tracks.labels)
    same = [matches(true, ours) for true, ours in zip(movie.labels, labels, strict=True)]
    true_whole, our_whole = (list(map(whole_cells, frames)) for frames in (movie.labels, labels))
    true = [(*event, event[2] <= true_whole[event[1]]) for event in true_events(movie, shortest)]
    flips = {(t, ids) for kind, t, ids in true_events(movie, 0) if kind == "exchange"}
    ours = []
    for kind, t, *ids in tracks.events[["kind", "frame", "id_a", "id_b", "new_a", "new_b"]].to_numpy():
        ids = set(ids[2:] if kind == "division" else ids) - {0}
        ours.append((kind, t, frozenset(same[t].get(i) for i in ids), ids <= our_whole[t]))

    def share_found(kind, events, others):
        hits = [
            any((k, ids) == (kind, own) and abs(u - t) <= SLACK for k, u, ids, _ in others)
            for own_kind, t, own, whole in events
            if own_kind == kind and whole
        ]
        return np.mean(hits or [0]), len(hits)

    # An exchange that is real, though its junctions stay short, need not be found but is no false one.
    real = true + [("exchange", u, ids, True) for t, ids in flips for u in range(t, len(labels))]
    scores = {}
    for kind in KINDS:
        (recall, count), (precision, _) = share_found(kind, true, ours), share_found(kind, ours, real)
        scores[kind] = round(float(2 * recall * precision / (recall + precision or 1)), 3), count
    return scores
