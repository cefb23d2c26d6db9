"""The recipe: every parameter of a segmentation, frozen and validated."""

import math
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import ValidationError

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe.fields import STAGES, Parameters, Stage, Use
from napari_curvseg.engine.recipe.flat import USES
from napari_curvseg.engine.recipe.methods import CHOICES, PIXEL_GRAPH, Demands, Method
from napari_curvseg.engine.recipe.presets import PRESETS, filter_values, preset_values

if TYPE_CHECKING:
    from napari_curvseg.engine.recipe.common import InputParameters, LabelParameters, SeedParameters

    class FlatParameters(InputParameters, SeedParameters, LabelParameters):
        def __getattr__(self, name: str) -> Any:
            """The methods' parameters, which are gathered on import."""
else:
    from napari_curvseg.engine.recipe.flat import FlatParameters

SMALLEST_DIAMETER, LARGEST_DIAMETER = 3, 2000  # pixels
UNIT_SPELLINGS = {
    "um": ("um", "\N{GREEK SMALL LETTER MU}m", "micron", "micrometre", "micrometer"),
    "px": ("px", "pixel"),
}


class Recipe(FlatParameters):
    """A preset, and any parameters that differ from it.

    >>> Recipe(preset="dark-membranes", diameter=30).boundary
    'dark-ridge'
    """

    def __init__(self, /, **values: Any) -> None:
        preset = values.get("preset", "auto")
        if not isinstance(preset, str) or preset not in PRESETS:
            raise CurvsegError(f"There is no preset {preset!r}; choose one of {', '.join(PRESETS)}.")
        values = {name: v.item() if isinstance(v, np.generic) else v for name, v in values.items()}
        if isinstance(unit := values.get("diameter_unit"), str):
            spelling = unit.strip().casefold().removesuffix("s")  # which makes the micro sign a Greek mu
            values["diameter_unit"] = next(
                (u for u, known in UNIT_SPELLINGS.items() if spelling in known), unit
            )
        base = preset_values(preset, values.get("presets_of"), _edge_method(preset, values))
        if values.get("diameter") is None and "diameter" in base:  # which is in pixels
            values["diameter"] = None if values.get("diameter_unit") == "um" else base["diameter"]
        try:
            super().__init__(**base | values)
        except ValidationError as error:
            raise CurvsegError(" ".join(map(_explain, error.errors()))) from None
        self.model_fields_set.intersection_update(values)
        if self.max_diameter is not None and self.max_diameter < self.min_diameter:
            raise CurvsegError("max_diameter is below min_diameter, which leaves no object; swap them.")

    @property
    def overrides(self) -> dict[str, Any]:
        """The values that the preset does not give. Under `auto`, those are all that were set."""
        named = {"preset": self.preset, "presets_of": self.presets_of}
        plain = dict(Recipe(**named, edge_method=self.edge_method), presets_of="latest")
        given = self.model_fields_set if self.preset == "auto" else set()
        own = {k: v for k, v in self if k != "preset" and (k in given or v != plain[k])}
        if self.edge_method != Recipe(**named).edge_method or _edge_method(self.preset, own):
            own["edge_method"] = self.edge_method
        return own

    def replace(self, **changes: Any) -> Self:
        """A copy with some values changed. A new preset changes all but the `overrides`."""
        return type(self)(**{"preset": self.preset} | self.overrides | changes)

    def up_to(self, stage: Stage) -> dict[str, Any]:
        """The values that a stage's result depends on."""
        return {k: v for k, v in self if STAGES.index(use(k).stage) <= STAGES.index(stage)}

    def applies(self, name: str) -> bool:
        """Whether a parameter has any effect, given the others."""
        methods, when = use(name).methods, use(name).when
        read = not methods or any(getattr(self, choice) in names for choice, names in methods.items())
        return read and all(getattr(self, other) in values for other, values in when.items())

    @property
    def in_effect(self) -> dict[str, Any]:
        """All the values that bear on a result. Two recipes that agree in these give the same labels."""
        given = self.overrides if self.preset == "auto" else {}
        return {k: v for k, v in self if self.applies(k) or k in given}

    def method(self, stage: Stage) -> Method:
        """The method that is chosen for the stage "edges", "affinity" or "cut"."""
        return CHOICES[stage].methods[getattr(self, CHOICES[stage].name)]

    def parameters(self, stage: Stage) -> Parameters:
        """The parameters of a stage's method, and no others. Any that does not apply has its default."""
        model = self.method(stage).parameters
        return model.model_construct(**{k: getattr(self, k) for k in model.model_fields if self.applies(k)})

    @property
    def demands(self) -> Demands:
        """The strictest demands of the chosen methods."""
        chosen = [self.method(stage).demands for stage in CHOICES]
        if self.nodes == "pixels" and self.applies("nodes"):
            chosen.append(PIXEL_GRAPH)
        memory, most_pixels, volumes, tiles = zip(*chosen, strict=True)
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


def _edge_method(preset: str, values: dict[str, Any]) -> Any:
    """The edge method that the values ask for, if any. Setting what only the filters read asks for them."""
    if "edge_method" in values or "network_kind" not in PRESETS[preset]:
        return values.get("edge_method")
    filters = filter_values(preset).get("edge_method")
    readers = [use(name).methods.get("edge_method", ()) for name in values if name in USES]
    return filters if any(filters in names and "network" not in names for names in readers) else None


def use(name: str) -> Use:
    """Where and when a parameter is used."""
    return USES[name]


def _explain(problem: Any) -> str:
    name = str(problem["loc"][0])
    if problem["type"] != "extra_forbidden":
        return f"{name} is {problem['input']!r}, but {problem['msg'].replace('Input', 'it', 1)}."
    near = get_close_matches(name, Recipe.model_fields, 1)
    return f"There is no parameter {name!r}; " + (f"did you mean {near[0]!r}?" if near else "remove it.")
