"""Tables of cells and junctions, in physical units, from labels of any size."""

from typing import Any

import pandas as pd

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import each
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.layout import Index
from napari_curvseg.stacks.matching import label_layout
from napari_curvseg.stacks.measure.frames import LabelledFrame
from napari_curvseg.stacks.measure.tables import cell_table, junction_table


def measure(
    labels: Any, image: Any, completed: Any = None, *, planes: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table of cells and the table of junctions, in one pass over NumPy or lazy arrays.

    `image` is an `Image`, or a plain picture. `labels` has its shape less the channel axis; with Z of
    length 1, intensities are those of the maximum projection. `completed`, shaped like the labels,
    marks completed contours. `planes` measures each Z plane as an image of its own.
    """
    layout = label_layout(labels, as_image(image), planes=planes)
    if completed is not None and completed.shape != labels.shape:
        raise CurvsegError("The completed contours must have the shape of the labels.")

    def tables(index: Index) -> tuple[pd.DataFrame, pd.DataFrame]:
        frame = LabelledFrame(layout, index, labels, completed)
        cells, walls = frame.sums()
        return cell_table(frame, cells, walls), junction_table(frame, walls)

    cells, junctions = zip(*each(tables, layout.indices), strict=True)
    return pd.concat(cells, ignore_index=True), pd.concat(junctions, ignore_index=True)
