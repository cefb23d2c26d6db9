"""Seeds: pixels that the user, or a nuclear channel, has assigned to objects."""

import numpy as np
from skimage.measure import label

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.edges import Edges

CLEAR_WALL = 0.9  # the network's energy
ONE_SIDE = 0.95  # the share of a nucleus, walls aside, that must lie in one piece


def zones(edges: Edges, seeds: Ints | None) -> Ints | None:
    """What no fragment may span: 0 for background, 1 for unseeded pixels, and one zone for each seed.

    A seed overrules the background that the edge stage found, but not the mask.
    """
    foreground, valid = edges.foreground, edges.frame.valid
    if seeds is None:
        return None if foreground is None else foreground.view(np.int8)
    found = np.where(seeds > 0, seeds + np.int32(1), True if foreground is None else foreground)
    return np.asarray(found if valid is None else found * valid, np.int32)


def node_seeds(nodes: Ints, seeds: Ints | None) -> Ints:
    """Each node's seed, or 0."""
    table = np.zeros(nodes.max() + 1, np.int32)
    if seeds is not None:
        seeded = seeds > 0
        table[nodes[seeded]] = seeds[seeded]
        table[0] = 0
    return table


def within_walls(nuclei: Ints, energy: Floats) -> Ints:
    """Without the nuclei that a clear wall crosses. They lie in another plane, or are two that touch."""
    pieces = label(nuclei * (energy < CLEAR_WALL), connectivity=1)
    inside = pieces > 0
    sizes, owners = np.bincount(pieces[inside], minlength=1), np.zeros(pieces.max() + 1, np.int32)
    owners[pieces[inside]] = nuclei[inside]
    table = np.zeros(nuclei.max() + 1, np.int32)
    whole = owners[sizes > ONE_SIDE * np.bincount(owners, sizes)[owners]]
    table[whole] = whole
    return table[nuclei]


def with_nuclei(seeds: Ints | None, nuclei: Ints) -> Ints:
    """Add a seed for each nucleus, but for those that the user has seeded."""
    if seeds is None:
        return nuclei
    table = np.arange(nuclei.max() + 1, dtype=np.int32) + seeds.max()
    table[0] = table[nuclei[seeds > 0]] = 0
    return np.where(seeds > 0, seeds, table[nuclei])
