"""Track a movie of labels, with what its image says of spacing and brightness."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import Progress, watching
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.matching import label_layout
from napari_curvseg.tracking.tracks import Tracks


def track(
    labels: Any,
    image: Any = None,
    *,
    spacing: Sequence[float] | None = None,
    progress: Progress | None = None,
) -> Tracks:
    """Follow the cells of a movie through its frames.

    Parameters
    ----------
    labels
        TYX or TZYX, NumPy or lazy, with any ids and 0 for background. It is never changed.
    image
        An array shaped like the labels, or the `Image` that they were made from. A cell's brightness then
        helps to find it again.
    spacing
        The pixel size along (Z,) Y and X, in micrometres; by default the `Image`'s. Without one, the tables
        are in pixels.
    progress
        Called with the share done and the step's name. It may raise `Cancelled`.

    Examples
    --------
    >>> tracks = track(labels)
    >>> tracks.labels, tracks.lineage, tracks.events
    """
    labels = labels if hasattr(labels, "shape") or isinstance(labels, Image) else np.asarray(labels)
    count = len((labels.data if isinstance(labels, Image) else labels).shape)
    if count not in (3, 4):
        raise CurvsegError(f"The labels have {count} axes; give a movie, as TYX or TZYX.")
    axes = "TYX" if count == 3 else "TZYX"
    movie = as_image(labels, None if isinstance(labels, Image) else axes, spacing)
    if image is not None and not isinstance(image, Image):
        if tuple(np.shape(image)) != tuple(movie.data.shape):
            raise CurvsegError(
                f"The image has the shape {tuple(np.shape(image))} and the labels {tuple(movie.data.shape)};"
                " give one channel, or an `Image` that names its axes."
            )
        image = as_image(image, axes)
    layout = None if image is None else label_layout(np.broadcast_to(0, movie.data.shape), as_image(image))
    if {movie.axes, axes if layout is None else layout.axes} != {axes}:
        raise CurvsegError(f"The axes must be in the order {axes}, apart from the image's channels.")

    def brightness(frame: int) -> Array:
        assert layout is not None
        index = (frame, 0)[: len(layout.series)]
        return np.asarray(layout.pixels(index, layout.channels).mean(0, dtype=np.float32))

    calibrated = movie if movie.spacing or layout is None else layout.image
    unit = "micrometer" if calibrated.spacing else "pixel"
    with watching(progress):
        return Tracks(movie.data, calibrated.stated_voxel, None if layout is None else brightness, unit)
