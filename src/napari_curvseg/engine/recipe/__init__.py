"""The recipe: every parameter of a segmentation, frozen and validated."""

import math
from difflib import get_close_matches
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe.fields import STAGES, Parameters, Stage, Use, parameter
from napari_curvseg.engine.recipe.methods import DEMANDS, Demands, MethodParameters
from napari_curvseg.engine.recipe.papers import PaperParameters
from napari_curvseg.engine.recipe.parameters import (
    AffinityParameters,
    CutParameters,
    EdgeParameters,
    InputParameters,
)
from napari_curvseg.engine.recipe.presets import PRESETS
from napari_curvseg.engine.recipe.regions import RegionParameters

SMALLEST_DIAMETER, LARGEST_DIAMETER = 3, 2000  # pixels


class _Preset(Parameters):
    preset: str = parameter(
        "auto",
        Use("input", main=True),
        "Image shows",
        "The kind of image, which sets the other parameters. auto looks at the image and chooses.",
        json_schema_extra={"enum": list(PRESETS)},
    )


class Recipe(
    PaperParameters,
    RegionParameters,
    CutParameters,
    AffinityParameters,
    EdgeParameters,
    MethodParameters,
    InputParameters,
    _Preset,
):
    """A preset, and any parameters that differ from it.

    >>> Recipe(preset="dark-membranes", diameter=30).boundary
    'dark-ridge'
    """

    def __init__(self, /, **values: Any) -> None:
        preset = values.get("preset", "auto")
        if not isinstance(preset, str) or preset not in PRESETS:
            raise CurvsegError(f"There is no preset {preset!r}; choose one of {', '.join(PRESETS)}.")
        values = {name: v.item() if isinstance(v, np.generic) else v for name, v in values.items()}
        if values.get("diameter") is None and "diameter" in PRESETS[preset]:  # which is in pixels
            values["diameter"] = None if values.get("diameter_unit") == "um" else PRESETS[preset]["diameter"]
        try:
            super().__init__(**PRESETS[preset] | values)
        except ValidationError as error:
            raise CurvsegError(" ".join(map(_explain, error.errors()))) from None
        if self.max_diameter is not None and self.max_diameter < self.min_diameter:
            raise CurvsegError("max_diameter is below min_diameter, which leaves no object; swap them.")

    @property
    def overrides(self) -> dict[str, Any]:
        """The values that the preset does not give. Under `auto`, those are all that were set."""
        plain = Recipe(preset=self.preset)
        given = self.model_fields_set if self.preset == "auto" else set()
        return {k: v for k, v in self if k != "preset" and (k in given or v != getattr(plain, k))}

    def replace(self, **changes: Any) -> Self:
        """A copy with some values changed. A new preset changes all but the `overrides`."""
        return type(self)(**{"preset": self.preset} | self.overrides | changes)

    def up_to(self, stage: Stage) -> dict[str, Any]:
        """The values that a stage's result depends on."""
        return {k: v for k, v in self if STAGES.index(use(k).stage) <= STAGES.index(stage)}

    def applies(self, name: str) -> bool:
        """Whether a parameter has any effect, given the others."""
        return all(getattr(self, other) in values for other, values in use(name).when.items())

    @property
    def demands(self) -> Demands:
        """The strictest demands of the chosen methods."""
        chosen = [d for (k, v), d in DEMANDS.items() if getattr(self, k) == v and self.applies(k)]
        memory, most_pixels, volumes, tiles = zip(Demands(), *chosen, strict=True)
        return Demands(max(memory), min(most_pixels), all(volumes), all(tiles))

    def check_frame(self, shape: tuple[int, ...]) -> None:
        """Refuse a frame that the chosen methods cannot take."""
        if len(shape) > 2 and not self.demands.volumes:
            raise CurvsegError(
                f"The methods of this {self.preset} recipe are 2D by nature;"
                " segment the stack plane by plane (z='planes'), or its projection (z='projection')."
            )
        if math.prod(shape) > self.demands.most_pixels:
            raise CurvsegError(
                f"This {self.preset} recipe cuts a whole frame at once, of at most"
                f" {self.demands.most_pixels:,} pixels, and the image has {math.prod(shape):,};"
                " crop or shrink it, or choose a preset for cells."
            )

    def pixels(self, length: float, pixel_size: float | None) -> float:
        """A length in the diameter's unit, in pixels along X."""
        if self.diameter_unit == "px":
            return length
        if pixel_size is None:
            raise CurvsegError(
                "The recipe's sizes are in micrometres, but the image has no pixel size;"
                " give its spacing, or the sizes in pixels."
            )
        return length / pixel_size

    def diameter_in_pixels(self, pixel_size: float | None) -> float:
        if self.diameter is None:
            raise CurvsegError("The recipe has no diameter yet; give one, or resolve the recipe on an image.")
        diameter = self.pixels(self.diameter, pixel_size)
        if not SMALLEST_DIAMETER <= diameter <= LARGEST_DIAMETER:
            raise CurvsegError(
                f"A diameter of {diameter:.3g} pixels is outside the range from {SMALLEST_DIAMETER}"
                f" to {LARGEST_DIAMETER}; check its unit, or resize the image."
            )
        return diameter


def use(name: str) -> Use:
    """Where and when a parameter is used."""
    return next(item for item in Recipe.model_fields[name].metadata if isinstance(item, Use))


def _explain(problem: Any) -> str:
    name = str(problem["loc"][0])
    if problem["type"] != "extra_forbidden":
        return f"{name} is {problem['input']!r}, but {problem['msg'].replace('Input', 'it', 1)}."
    near = get_close_matches(name, Recipe.model_fields, 1)
    return f"There is no parameter {name!r}; " + (f"did you mean {near[0]!r}?" if near else "remove it.")
