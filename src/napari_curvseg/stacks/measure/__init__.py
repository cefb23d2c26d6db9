"""Tables of cells, junctions and vertices, in physical units, from labels of any size."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import in_background
from napari_curvseg.engine.progress import each
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.matching import label_layout
from napari_curvseg.stacks.measure.block import added
from napari_curvseg.stacks.measure.frames import LabelledFrame
from napari_curvseg.stacks.measure.interiors import cortex_margin, interior_sums
from napari_curvseg.stacks.measure.tables import cell_table, junction_table, vertex_table
from napari_curvseg.stacks.measure.walls import wall_margin, wall_sums

CORTEX = 2  # pixels along X, unless another width is chosen
WIDEST = 200  # pixels along X, for a cortex or a band


def measure(
    labels: Any,
    image: Any,
    completed: Any = None,
    *,
    planes: bool = False,
    unfiltered: Any = None,
    nuclei: Any = None,
    height: Any = None,
    cortex: float | None = None,
    band: float | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table of cells and the table of junctions, in one pass over NumPy or lazy arrays.

    Parameters
    ----------
    labels
        In the image's shape less its channel axis. With Z of length 1, intensities are those of the
        maximum projection.
    image
        An `Image`, or a plain picture.
    completed
        Marks completed contours. This and the arrays below are shaped like the labels.
    planes
        Measure each Z plane as an image of its own.
    unfiltered
        The labels before a filter dropped some cells. Those get no rows, but still count as neighbours.
    nuclei
        Labels of nuclei, each of which is paired with the cell that holds most of it.
    height
        For labels with a Z axis of length 1, the height of their surface in planes. Areas and lengths
        then follow the surface.
    cortex
        The width of the cortex inside each cell's outline, in micrometres, or in pixels if the image is
        uncalibrated. Left out, it is 2 pixels.
    band
        The whole width of the band along a junction, in the same unit. Left out, it is the one pixel on
        either side.

    Examples
    --------
    >>> labels = np.array([[1, 1, 2], [1, 1, 2]])
    >>> cells, junctions = measure(labels, 10.0 * labels)
    >>> cells["total_intensity"].tolist(), junctions["length_px"].tolist()
    ([40.0, 40.0], [2.0])
    """
    frames = _frames(
        labels, image, planes, unfiltered=unfiltered, height=height, completed=completed, nuclei=nuclei
    )
    voxel, unit = frames[0].voxel, frames[0].unit
    widest = WIDEST * voxel[-1]
    for name, width in (("cortex", cortex), ("band", band)):
        if width is not None and not (isinstance(width, Real) and 0 < width <= widest):
            raise CurvsegError(
                f"The {name} is {width!r} {unit} wide; give a width above 0, up to {widest:g} {unit}."
            )
    cortex_width = cortex or CORTEX * voxel[-1]
    margin = np.maximum(wall_margin(voxel, band), cortex_margin(voxel, cortex_width))

    def tables(frame: LabelledFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        parts = frame.map_blocks(lambda b: (interior_sums(b, cortex_width), wall_sums(b, band)), margin)
        interiors = in_background(added, [part[0] for part in parts], "nucleus")
        walls = in_background(added, [part[1] for part in parts], "other")
        return cell_table(frame, interiors, walls), junction_table(frame, walls)

    cells, junctions = zip(*each(tables, frames), strict=True)
    return pd.concat(cells, ignore_index=True), pd.concat(junctions, ignore_index=True)


def measure_vertices(
    labels: Any, image: Any, *, planes: bool = False, unfiltered: Any = None
) -> pd.DataFrame:
    """The table of the points where three or more cells meet, or four or more in a volume.

    The arguments are those of `measure`.
    """
    from napari_curvseg.stacks.measure.vertices import corners, merged_corners  # scipy.spatial loads slowly

    def table(frame: LabelledFrame) -> pd.DataFrame:
        rows = pd.concat(frame.map_blocks(corners, np.ones(len(frame.voxel), int)))
        return vertex_table(frame, in_background(merged_corners, rows, len(frame.voxel)))

    return pd.concat(each(table, _frames(labels, image, planes, unfiltered=unfiltered)), ignore_index=True)


def chosen_widths(recipe: Recipe | None, image: Image) -> dict[str, Any]:
    """The `cortex` and `band` that a recipe asks `measure` for, in the unit of the image's tables."""
    if recipe is None:
        return {}
    side, widths = image.stated_voxel[-1], {"cortex": recipe.cortex_width, "band": recipe.band_width}
    return {name: recipe.pixels(width, image.pixel_size) * side for name, width in widths.items() if width}


def _frames(labels: Any, image: Any, planes: bool, **arrays: Any) -> list[LabelledFrame]:
    layout = label_layout(labels, as_image(image), planes=planes)
    for name, array in arrays.items():
        if array is not None and getattr(array, "shape", None) != labels.shape:
            raise CurvsegError(f"`{name}` must be an array with the shape of the labels, {labels.shape}.")
        if array is not None and name in ("nuclei", "unfiltered") and array.dtype.kind not in "iu":
            raise CurvsegError(f"`{name}` must hold whole numbers, not {array.dtype}: label it first.")
    if arrays.get("height") is not None and ("Z" not in layout.axes or layout.lengths("Z") != (1,)):
        raise CurvsegError("A height map belongs to labels with a Z axis of length 1: give those, or none.")
    return [LabelledFrame(layout, index, labels, **arrays) for index in layout.indices]
