"""File > Save for a Labels layer, keeping its axes and pixel size."""

from pathlib import Path
from typing import Any

import numpy as np

from napari_curvseg.io.labels import write_labels, write_plain
from napari_curvseg.io.stored import spacing_of
from napari_curvseg.io.units import unit_size
from napari_curvseg.stacks.image import Image
from napari_curvseg.widgets.layers.calibration import named_axes, physical_steps
from napari_curvseg.widgets.layers.source import MARK


def write_layer(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """napari has asked already whether a file of this name may be replaced.

    It also comes here with any name that has no suffix, so labels that OME cannot describe are saved as a
    plain array, as napari itself would save them.
    """
    labels, known = data[0] if attributes["multiscale"] else data, attributes["metadata"].get(MARK, {})
    axes = known.get("axes") or named_axes(attributes["axis_labels"], attributes["units"]) or ""
    sizes = dict(zip(axes, labels.shape, strict=False))
    in_range = not isinstance(labels, np.ndarray) or 0 <= labels.min() <= labels.max() < 2**32
    if len(axes) != len(labels.shape) or sizes.get("C", 1) > 1 or not in_range:
        write_plain(Path(path), labels)
        return [path]
    steps = physical_steps(axes, attributes["scale"], attributes["units"])
    spacing = known.get("spacing") or spacing_of(steps, axes, labels.shape)
    space = [axes.index(role) for role in "ZYX" if role in axes]
    scale, translate, units = (attributes[name] for name in ("scale", "translate", "units"))
    image = Image(
        labels[tuple(0 if role == "C" else slice(None) for role in axes)],
        axes.replace("C", ""),
        spacing,
        interval=known.get("interval") or steps.get("T"),
        proportions=None if spacing else tuple(abs(float(scale[n])) for n in space),
        origin=tuple(float(translate[n]) * (unit_size("X", units[n]) or 1) for n in space),
    )
    write_labels(path, image.data, image, known.get("recipe"), overwrite=True)
    return [path]
