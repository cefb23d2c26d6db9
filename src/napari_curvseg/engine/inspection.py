"""What each stage can show of its work."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.affinity.borders import draw_borders
from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.errors import CurvsegError

FADING = 0.5  # the sum of cubed border strengths over which `path_affinity` falls to 1/e

Pictures = dict[str, Callable[[], Floats]]


def pictures(stage: Edges | Affinity | Segmentation) -> Pictures:
    """The name of each picture that a stage's result has, and a function that draws it.

    A picture is float32 and has the frame's shape. A stack of them has one more axis, in front.
    """
    if isinstance(stage, Edges):
        found: Pictures = {"energy": lambda: stage.energy}
        if stage.completed is not stage.energy:
            found["completed energy"] = lambda: stage.completed
        if stage.scales:
            found["edges by scale"] = lambda: np.stack(stage.scales)
        return found | {"orientation": lambda: stage.orientation, **stage.evidence}
    if isinstance(stage, Affinity):
        stacks = {name: stack.copy for name, stack in stage.by_scale.items()}
        return {"border strength": stage.border_strength, **stacks}
    found = {"boundary map": stage.boundary_map}
    if (votes := stage.votes) is not None:
        found["k-way boundaries"] = lambda: draw_borders(
            stage.affinity.nodes, stage.affinity.borders.pairs, votes
        )
    if stage.spectrum and len(stage.spectrum.values):
        vectors = stage.spectrum.vectors.T.astype(np.float32)
        found["eigenvectors"] = lambda: vectors[:, stage.affinity.nodes]
    return found


def affinity_field(affinity: Affinity, pixel: Sequence[int]) -> Floats:
    """An image of one pixel's link to each other pixel, as a share of its strongest (Yu's figure 9)."""
    shape, centre = affinity.nodes.shape, np.array(pixel, int)
    if len(centre) != len(shape) or (centre < 0).any() or (centre >= shape).any():
        raise CurvsegError(
            f"The pixel {tuple(centre.tolist())} is outside the image; give one within {shape}."
        )
    reach = max(abs(offset).max() for offset, _ in affinity.links(tuple(slice(i, i + 1) for i in centre)))
    corner, end = np.maximum(centre - reach, 0), np.minimum(centre + reach + 1, shape)
    field = np.zeros(shape, np.float32)
    for offset, weights in affinity.links(tuple(map(slice, corner.tolist(), end.tolist()))):
        for sender, other in ((centre, centre + offset), (centre - offset, centre - offset)):
            if offset.any() and (other >= 0).all() and (other < shape).all():
                field[tuple(other)] += weights[tuple(sender - corner)]
    field *= (affinity.nodes > 0) & (affinity.nodes[tuple(centre)] > 0)
    return field / np.float32(field.max() or 1)


def path_affinity(affinity: Affinity, pixel: Sequence[int]) -> Floats:
    """An image that is 1 in a pixel's node, and fades with the borders on the easiest way from there."""
    borders, size = affinity.borders, affinity.n_nodes + 1
    inside = (borders.pairs > 0).all(1)
    graph = coo_array((borders.strength[inside].clip(0) ** 3, tuple(borders.pairs[inside].T)), (size, size))
    crossed = dijkstra(graph, directed=False, indices=affinity.nodes[tuple(pixel)])
    return np.asarray(np.exp(-crossed / FADING), np.float32)[affinity.nodes]
