"""What happens to the cells, and which tracks start, end or jump without cause."""

from itertools import pairwise

import numpy as np
import pandas as pd

from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.tracking.lineage import Lineage
from napari_curvseg.tracking.odds import at_rim, norm

SHRUNK = 0.6  # of its own largest size, or of the usual size, below which a cell that ends was extruded
SHORTEST_LIFE = 3  # frames for which a cell must have been seen to count as extruded
CLEAR_JUNCTION = 0.15  # pitches; a shorter junction is taken for a meeting of four cells
JUMP, SIZE_JUMP = 0.6, 0.6  # in pitches from the flow, and in the logarithm of the size
UNSURE = 0.6  # the probability below which a link is doubted


def _rows(kind: str, frames: Ints, places: Floats, **columns: Ints | Floats) -> pd.DataFrame:
    axes = dict(zip("zyx"[-places.shape[1] :], places.T, strict=True))
    return pd.DataFrame({"kind": np.full(len(frames), kind), "frame": frames, **columns, **axes})


def _inside(lineage: Lineage) -> tuple[Mask, Mask]:
    """The cells that the next frame should show too, and those that the last one should have shown."""
    chain, (stays, stayed) = lineage.chain, np.zeros((2, len(lineage.source)), bool)
    for (frame, following), step in zip(pairwise(chain.frames), chain.steps, strict=True):
        leaves, enters = at_rim(chain.cells[frame], chain.cells[following], step.flow)
        stays[lineage.of_frame(frame)], stayed[lineage.of_frame(following)] = ~leaves, ~enters
    return stays, stayed


def _extruded(lineage: Lineage) -> Mask:
    sizes, largest = lineage.column("sizes"), np.zeros(len(lineage.source))
    np.maximum.at(largest, lineage.founder, sizes)
    small = sizes < SHRUNK * np.maximum(largest[lineage.founder], lineage.column("typical_size"))
    born = lineage.frame[lineage.founder]
    known = (lineage.frame - born >= SHORTEST_LIFE - 1) | (born == 0)
    return np.asarray(
        _inside(lineage)[0] & (lineage.children == 0) & lineage.column("is_tissue") & small & known
    )


def _clear_junctions(lineage: Lineage) -> tuple[Ints, Ints]:
    """The junctions of a sheet that are long enough and are seen in two frames running.

    Returns a row for each: the cells at its ends, or -1, then its own two; and a number that orders them by
    their pair of tracks, then by time.
    """
    chain, rows, steps, long = (
        lineage.chain,
        [np.zeros((0, 4), np.int32)],
        [np.zeros(0, int)],
        [np.zeros(0, bool)],
    )
    for number, frame in enumerate(chain.frames):
        cells = chain.cells[frame]
        if cells.ndim == 2 and len(cells.contacts):
            four = np.c_[cells.flanks, cells.contacts]
            rows.append(np.where(four < 0, -1, four + lineage.starts[frame]).astype(np.int32))
            steps.append(np.full(len(four), number))
            long.append(cells.contact_sizes > CLEAR_JUNCTION * cells.pitch)
    members, step = np.concatenate(rows), np.concatenate(steps)
    keys = _pair_keys(lineage, members[:, 2:]) + step
    order = np.argsort(keys)
    running = np.diff(keys[order], prepend=-9, append=-9) == 1
    lasting = running[1:] | running[:-1] | np.isin(step[order], [0, len(chain.frames) - 1])
    order = order[np.concatenate(long)[order] & lasting]
    return members[order], keys[order]


def _pair_keys(lineage: Lineage, pairs: Ints) -> Ints:
    """A number for each pair of tracks, with room after it for the frames."""
    low, high = np.sort(lineage.founder[pairs], 1).T
    return np.asarray((low * len(lineage.source) + high) * (lineage.chain.length + 1))


def _exchanges(lineage: Lineage) -> Ints:
    """The cells of each lost and of each new junction, when that is first clear.

    A junction is new if the cells at its ends had one between them more lately than its own cells did.
    """
    members, keys = _clear_junctions(lineage)
    room = lineage.chain.length + 1
    step, earlier = keys % room, np.r_[-1, keys]

    def last_seen(pairs: Ints) -> Ints:
        found = earlier[np.searchsorted(keys, pairs + step)]
        return np.where(found >= pairs, found - pairs, -1)

    lost, frames = last_seen(_pair_keys(lineage, members[:, :2])), np.array(lineage.chain.frames)
    born = lineage.frame[lineage.founder[members[:, 2:]]].max(1)
    return np.asarray(
        members[(members[:, 0] >= 0) & (lost > last_seen(keys - step)) & (frames[lost] >= born)]
    )


def events(lineage: Lineage) -> pd.DataFrame:
    """A row for each division, extrusion and exchange of neighbours, placed in the units of the spacing."""
    track, centres, source = lineage.track, lineage.column("centres"), lineage.source
    born = np.flatnonzero((source >= 0) & (lineage.children[source] == 2))
    one, other = born[np.argsort(source[born], kind="stable")].reshape(-1, 2).T
    gone, four = np.flatnonzero(_extruded(lineage)), _exchanges(lineage)
    a, b, c, d = np.sort(track[four].reshape(-1, 2, 2), 2).reshape(-1, 4).T
    daughters = {"new_a": track[one], "new_b": track[other]}
    parts = [
        _rows("exchange", lineage.frame[four[:, 0]], centres[four].mean(1), id_a=a, id_b=b, new_a=c, new_b=d),
        _rows(
            "division",
            lineage.frame[one],
            (centres[one] + centres[other]) / 2,
            id_a=track[source[one]],
            **daughters,
        ),
        _rows("extrusion", lineage.frame[gone], centres[gone], id_a=track[gone]),
    ]
    table = pd.concat([part.reindex(columns=parts[0].columns, fill_value=0) for part in parts])
    return table.sort_values(["frame", "kind", "id_a"], ignore_index=True)


def junctions(lineage: Lineage) -> pd.DataFrame:
    """Each junction's size in each frame, under the ids of its two tracks."""
    parts = []
    for frame in range(lineage.chain.length):
        cells = lineage.chain.cells[frame]
        first, second = np.sort(lineage.track[lineage.of_frame(frame)][cells.contacts], 1).T
        size = {"length" if cells.ndim == 2 else "area": cells.contact_sizes}
        parts.append(pd.DataFrame({"id_a": first, "id_b": second, "frame": frame, **size}))
    return pd.concat(parts).sort_values(["id_a", "id_b", "frame"], ignore_index=True)


def doubts(lineage: Lineage) -> pd.DataFrame:
    """The cells to check, the most doubtful first. A `score` is from 0 to 1."""
    chain, source = lineage.chain, lineage.source
    centres, sizes, cut = lineage.column("centres"), lineage.column("sizes"), lineage.column("on_border")
    expected, (stays, stayed) = centres.copy(), _inside(lineage)
    for frame, step in zip(chain.frames, chain.steps, strict=False):
        expected[lineage.of_frame(frame)] += step.flow
    jump = np.maximum(
        norm(centres - expected[source]) / lineage.column("pitch") / JUMP,
        abs(np.log(sizes / sizes[source])) / SIZE_JUMP,
    )
    inside = (source >= 0) & ~cut & ~cut[source]
    jumps = inside & (lineage.children[source] == 1) & (jump > 1)
    weight = (sizes / lineage.column("typical_size")).clip(0, 1)
    found = {
        "starts": ((source < 0) & stayed & ~lineage.pinned, 0.5 + weight / 2),
        "ends": (stays & (lineage.children == 0) & ~_extruded(lineage), 0.5 + weight / 2),
        "jumps": (jumps & ~lineage.pinned, weight * (1 - 0.5 / jump.clip(1))),
        "unsure": (inside & ~jumps & (lineage.certainty < UNSURE), (1 - lineage.certainty) / 2),
    }
    parts = [
        _rows(kind, lineage.frame[which], centres[which], id=lineage.track[which], score=score[which])
        for kind, (which, score) in found.items()
    ]
    return pd.concat(parts).sort_values("score", ascending=False, kind="stable", ignore_index=True)
