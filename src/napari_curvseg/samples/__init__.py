"""Generated images, each with its true labels, and the functions that offer them in File > Open Sample."""

from functools import partial
from importlib import import_module
from typing import Any

PRESET = "curvseg_preset"  # the key, in a sample layer's metadata, of the preset that it is meant for

Layers = list[tuple[Any, dict[str, Any]]]


def _open(module: str, name: str, preset: str | None = None) -> Layers:
    image, _ = getattr(import_module(f"{__name__}.{module}"), name)()
    return [(image, {"name": name.replace("_", " "), "metadata": {PRESET: preset}})]


open_epithelium = partial(_open, "tissue", "epithelium")
open_etched_grains = partial(_open, "textures", "etched_grains", "regions")
open_kanizsa_triangle = partial(_open, "figures", "kanizsa_triangle", "leung-malik")
open_two_fish = partial(_open, "figures", "two_fish", "leung-malik")
open_line_drawing = partial(_open, "figures", "line_drawing", "leung-malik")
open_hues = partial(_open, "figures", "hues", "leung-malik")
open_illusory_patch = partial(_open, "figures", "illusory_patch", "yu")
open_texture_patch = partial(_open, "figures", "texture_patch", "yu")
open_patch_and_texture = partial(_open, "figures", "patch_and_texture", "yu")


def open_volume() -> Layers:
    from napari_curvseg.samples.tissue import epithelium

    spacing = (1.0, 0.5, 0.5)
    volume, _ = epithelium((32, 160, 160), spacing=spacing)
    return [(volume, {"name": "tissue", "axis_labels": tuple("ZYX"), "scale": spacing, "units": ("um",) * 3})]


def open_living_sheet() -> Layers:
    import numpy as np

    from napari_curvseg.samples.movies import living_tissue
    from napari_curvseg.samples.sheets import dome, draped

    frames = living_tissue(16, (224, 224), turnover=0.02, noise=0).images
    movie = np.stack(
        [draped(frame, dome(frame.shape, 9, 8), 20, debris=2, seed=t) for t, frame in enumerate(frames)]
    )
    units = ("min", "um", "um", "um")
    return [
        (
            movie,
            {
                "name": "living sheet",
                "axis_labels": tuple("TZYX"),
                "scale": (2, 0.6, 0.2, 0.2),
                "units": units,
            },
        )
    ]
