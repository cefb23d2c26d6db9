"""What saved results record of their image's file, so that the command line can make them again."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from napari.layers import Layer

from napari_curvseg.batch.sources import sources_in
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io import records
from napari_curvseg.io.images import read_stored
from napari_curvseg.project import ImageFile
from napari_curvseg.widgets.layers.source import FILE, LayerSource


def file_of(layer: Layer) -> Any:
    return layer.metadata.get(FILE, [None])[0] or layer.source.path


def image_file(source: LayerSource) -> ImageFile | None:
    """The layer's file, with the axes that it has in the viewer; None if it cannot be read."""
    layer, file = source.layer, file_of(source.layer)
    if not file:
        return None
    series = layer.metadata.get(FILE, (file, 0))[1]
    try:
        stored, read_as = read_stored(file, series, lazy=True), "".join(layer.axis_labels)
    except CurvsegError:
        return None
    if FILE in layer.metadata and len(read_as) == layer.ndim and {*read_as} <= {*stored.axes}:
        axes = stored.axes.translate(str.maketrans(read_as, source.axes[: layer.ndim]))
    else:
        axes = source.axes if stored.data.shape == layer.data.shape else stored.axes
    return ImageFile(Path(file).absolute(), series, None if axes == stored.axes else axes)


def recorded_inputs(source: LayerSource) -> list[records.Source]:
    """The file, with the axes and the pixel size that it had in the viewer. Empty if it cannot be read."""
    with suppress(CurvsegError):
        if file := image_file(source):
            given = records.Source(axes=file.axes, spacing=source.physical, series=file.series)
            return sources_in(file.path, given)
    return []
