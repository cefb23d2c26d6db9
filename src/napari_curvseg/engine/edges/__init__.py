"""First stage: where the contours are, seen or completed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.edges.filters import normals
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Edges:
    """Soft contours at the frame's own resolution. A clear one has energy near 1.

    `energy` is what the network or the filters saw, and `completed` that after contour completion.
    `direction` indexes the filters' normals. `foreground` is where objects can be; None if that is
    everywhere. `scales` holds the energy at each scale, where there are several. `evidence` draws the
    maps that the energy was made from, by name.
    """

    frame: Frame
    energy: Floats
    direction: Ints
    completed: Floats
    foreground: Mask | None
    scales: tuple[Floats, ...] = ()
    evidence: Mapping[str, Callable[[], Floats]] = field(default_factory=dict)
    recipe: Recipe = field(default_factory=Recipe)  # noted once the method has run

    @property
    def orientation(self) -> Floats:
        """The contour's angle within the plane, in degrees anticlockwise from the X axis."""
        *_, y, x = normals(self.energy.ndim, self.recipe.orientations).T
        return np.asarray(np.degrees(np.arctan2(x, y)) % 180, np.float32)[self.direction]

    @property
    def imagined(self) -> Mask:
        """Where a contour was more completed than seen."""
        return self.completed > 2 * self.energy
