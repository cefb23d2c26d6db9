"""What saved results record of their image's file, so that the command line can make them again."""

from pathlib import Path
from typing import Any

from napari_curvseg.batch.sources import sources_in
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io import records
from napari_curvseg.io.images import read_stored
from napari_curvseg.widgets.layers.source import FILE, Source


def file_of(layer: Any) -> Any:
    return layer.metadata.get(FILE, [None])[0] or layer.source.path


def recorded_inputs(source: Source) -> list[records.Source]:
    """The file, with the axes and the pixel size that it had in the viewer. Empty if it cannot be read."""
    layer, file = source.layer, file_of(source.layer)
    if not file:
        return []
    series = layer.metadata.get(FILE, (file, 0))[1]
    try:
        stored, read_as = read_stored(file, series, lazy=True), "".join(layer.axis_labels)
        if FILE in layer.metadata and len(read_as) == layer.ndim and {*read_as} <= {*stored.axes}:
            axes = stored.axes.translate(str.maketrans(read_as, source.axes[: layer.ndim]))
        else:
            axes = source.axes if stored.data.shape == layer.data.shape else stored.axes
        given = records.Source(
            axes=None if axes == stored.axes else axes, spacing=source.physical, series=series
        )
        return sources_in(Path(file), given)
    except CurvsegError:
        return []
