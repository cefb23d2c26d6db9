"""File > Save for a Labels layer, keeping its axes and pixel size."""

from typing import Any

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io.labels import write_labels
from napari_curvseg.stacks.image import Image
from napari_curvseg.widgets.calibration import named_axes, physical_steps, spacing_of
from napari_curvseg.widgets.source import MARK


def write_layer(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """napari has asked already whether a file of this name may be replaced."""
    labels, known = data[0] if attributes["multiscale"] else data, attributes["metadata"].get(MARK, {})
    axes = known.get("axes") or named_axes(attributes["axis_labels"], attributes["units"])
    if axes is None or len(axes) != len(labels.shape):
        raise CurvsegError(
            "The layer does not say what its axes are; label them T, Z, Y and X, and save again."
        )
    steps = physical_steps(axes, attributes["scale"], attributes["units"])
    spacing = known.get("spacing") or spacing_of(steps, axes, labels.shape)
    if "C" in axes and labels.shape[axes.index("C")] > 1:
        raise CurvsegError("Labels are saved without channels; split the layer along its channel axis first.")
    labels = labels[tuple(0 if role == "C" else slice(None) for role in axes)]
    image = Image(labels, axes.replace("C", ""), spacing, interval=known.get("interval") or steps.get("T"))
    write_labels(path, labels, image, known.get("recipe"), overwrite=True)
    return [path]
