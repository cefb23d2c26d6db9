"""Generated images, each with its true labels, and the functions that offer them in File > Open Sample."""

from typing import Any

Layers = list[tuple[Any, dict[str, Any]]]


def open_epithelium() -> Layers:
    from napari_curvseg.samples.tissue import epithelium

    return [(epithelium()[0], {"name": "epithelium"})]


def open_volume() -> Layers:
    from napari_curvseg.samples.tissue import epithelium

    spacing = (1.0, 0.5, 0.5)
    volume, _ = epithelium((32, 160, 160), spacing=spacing)
    return [(volume, {"name": "tissue", "axis_labels": tuple("ZYX"), "scale": spacing, "units": ("um",) * 3})]
