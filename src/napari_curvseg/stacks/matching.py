"""Check that labels belong to an image."""

from typing import Any

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.stacks.image import Image


def check_labels(labels: Any, image: Image) -> None:
    """Labels are integers, with the image's shape less its channels; a projection's have one Z plane."""
    sizes = {axis: length for axis, length in zip(image.axes, image.data.shape, strict=True) if axis != "C"}
    if tuple(labels.shape) not in (
        tuple(sizes.values()),
        tuple(1 if a == "Z" else n for a, n in sizes.items()),
    ):
        raise CurvsegError(
            f"The labels have the shape {tuple(labels.shape)}, but their image has "
            f"{tuple(sizes.values())} along {''.join(sizes)}: use the image that they were made from."
        )
    if labels.dtype.kind not in "iu":
        raise CurvsegError(f"Labels must be whole numbers, not {labels.dtype}: convert them first.")
