"""What a project's file says about itself and its arrays, as JSON."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, JsonValue, NonNegativeInt, PositiveInt

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.corrections import EditEntry
from napari_curvseg.io.recipes import recipe_from

FORMAT = 1
SUFFIX = ".curvseg"

Size = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class ImageEntry(BaseModel):
    """Where the image lies, and the fields of its `Image`.

    `file` is relative to the project's folder. It is read with `file_axes`, and then given the `axes`.
    """

    file: str | None
    series: NonNegativeInt | None
    file_axes: str | None
    checksum: str
    shape: tuple[PositiveInt, ...]
    axes: str
    spacing: tuple[Size, ...] | None
    rgb: bool
    channel_names: tuple[str, ...]
    interval: Size | None
    proportions: tuple[Size, ...] | None
    origin: tuple[float, ...] | None
    times: tuple[float, ...]


class Header(BaseModel):
    """All that can be known of a project without its arrays. Recipes are TOML: as `asked`, and as `used`."""

    format: int
    version: str
    image: ImageEntry
    asked: str
    used: str
    n_segments: PositiveInt | None
    tile: PositiveInt | tuple[PositiveInt, ...] | None
    n_cells: NonNegativeInt
    n_edits: NonNegativeInt
    notes: dict[str, JsonValue]

    @property
    def recipe(self) -> Recipe:
        return _recipe(self.asked)

    @property
    def used_recipe(self) -> Recipe:
        return _recipe(self.used)


def _recipe(text: str) -> Recipe:
    try:
        return recipe_from(text)
    except CurvsegError as error:
        raise CurvsegError(
            "The project's recipe is damaged, or is from a later version; upgrade napari-curvseg,"
            " or restore the project from a copy."
        ) from error


class ArrayEntry(BaseModel):
    """The fields of a `Packed` array."""

    shape: tuple[NonNegativeInt, ...] = Field(min_length=1)
    dtype: str = Field(pattern=r"^[<|][biuf]\d{1,2}$")
    size: tuple[PositiveInt, ...]
    offsets: list[Annotated[int, Field(ge=0, lt=2**31)]] = []


class Contents(BaseModel):
    """The tiling, the edits, the corners of each edited frame's patches, and the arrays by name."""

    tiles: tuple[PositiveInt, ...]
    floor: float = Field(ge=0, le=1)
    lazy: bool
    edits: list[EditEntry]
    undone: list[EditEntry]
    patches: dict[NonNegativeInt, list[tuple[NonNegativeInt, ...]]]
    arrays: dict[str, ArrayEntry] = {}


def image_fields(source: Any) -> dict[str, Any]:
    """What an `Image` or an `ImageEntry` says about the pixels."""
    names = ("axes", "spacing", "rgb", "channel_names", "interval", "proportions", "origin", "times")
    return {name: getattr(source, name) for name in names}
