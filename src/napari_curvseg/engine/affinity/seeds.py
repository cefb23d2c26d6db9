"""Seeds: pixels that the user, or a nuclear channel, has assigned to objects."""

import numpy as np

from napari_curvseg.engine.arrays import Ints
from napari_curvseg.engine.edges import Edges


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


def with_nuclei(seeds: Ints | None, nuclei: Ints) -> Ints:
    """Add a seed for each nucleus, but for those that the user has seeded."""
    if seeds is None:
        return nuclei
    table = np.arange(nuclei.max() + 1, dtype=np.int32) + seeds.max()
    table[0] = table[nuclei[seeds > 0]] = 0
    return np.where(seeds > 0, seeds, table[nuclei])
