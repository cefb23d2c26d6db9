"""The parameters that apply whichever methods are chosen."""

from typing import Literal

from napari_curvseg.engine.recipe.fields import Parameters, parameter
from napari_curvseg.engine.recipe.presets import NUCLEI_METHODS, PRESETS


class InputParameters(Parameters):
    preset: str = parameter(
        "auto",
        "Image shows",
        "The kind of image, which sets the other parameters. auto looks at the image and chooses.",
        main=True,
        json_schema_extra={"enum": list(PRESETS)},
    )
    presets_of: Literal["latest", "0.1"] = parameter(
        "latest",
        "Presets of release",
        "Whose values the preset has. Recipes that release 0.1 stored keep its values, and so their cells.",
    )
    diameter: float | None = parameter(
        None,
        "Cell diameter",
        "The typical object's width along X. Left out, it is estimated.",
        gt=0,
        main=True,
    )
    diameter_unit: Literal["px", "um"] = parameter(
        "px", "Diameter unit", "Pixels, or micrometres, which are converted for each file."
    )
    channel: int | None = parameter(
        None,
        "Boundary channel",
        "The channel that shows the boundaries, counted from 0. Left out, the channels are combined.",
        ge=0,
        main=True,
    )
    nuclei_channel: int | None = parameter(
        None,
        "Nuclei channel",
        "A channel of nuclei, counted from 0. Each nucleus then gets a cell of its own.",
        ge=0,
        main=True,
    )
    margins: bool = parameter(
        True,
        "Leave out constant margins",
        "Areas of one value with straight sides, left by rotation, registration or stitching, get label 0.",
    )
    variants: bool = parameter(
        True,
        "Recognise variants",
        "Use boundary-map for walls that are plainly a computed map, dark-nuclei for dark nuclei, and"
        " photographs for a photograph of regions without a diameter.",
        when={"preset": ("bright-membranes", "nuclei", "regions")},
    )
    z: Literal["auto", "3d", "planes", "projection", "surface"] = parameter(
        "auto",
        "Z stacks",
        "Segment a Z stack in 3D, plane by plane, as its maximum projection, or along the surface of a curved"
        " sheet. auto takes the surface if the stack holds one thin sheet of junctions, and otherwise 3D.",
        main=True,
    )
    sheet: Literal["strongest", "first", "last"] = parameter(
        "strongest",
        "Sheet to follow",
        "Of two sheets: the one with the densest junctions, or the first or the last along Z.",
        when={"z": ("auto", "surface")},
    )
    surface_offset: float = parameter(
        0.0,
        "Offset from the sheet (planes)",
        "Project this many planes after the sheet along Z, or before it if negative.",
        when={"z": ("auto", "surface")},
    )


class SeedParameters(Parameters):
    """How a nuclei channel becomes seeds."""

    nuclei_method: str = parameter(
        "filters",
        "Nuclei found by",
        "How the nuclei in the nuclei channel are found.",
        pattern=f"^({'|'.join(NUCLEI_METHODS)})$",
        json_schema_extra={"enum": list(NUCLEI_METHODS)},
    )
    nucleus_size: float = parameter(
        0.45,
        "Nucleus diameter (diameters)",
        "The typical width of the nuclei in the nuclei channel.",
        gt=0,
        le=2,
    )


class LabelParameters(Parameters):
    level: float = parameter(
        0.5, "Granularity", "From 0, the finest, to 1, the coarsest.", ge=0, le=1, main=True
    )
    track: bool = parameter(
        False,
        "Track cells",
        "In a movie, give each cell one id for life, and mend each frame's borders by the frames around it.",
        main=True,
    )
    min_diameter: float = parameter(
        0.0,
        "Drop objects narrower than",
        "In the diameter's unit, for a disc or ball of the object's size.",
        ge=0,
    )
    max_diameter: float | None = parameter(
        None,
        "Drop objects wider than",
        "In the diameter's unit, for a disc or ball of the object's size.",
        gt=0,
    )
    drop_border: bool = parameter(
        False, "Drop objects at the border", "Objects that the image's border cuts off become 0."
    )
    cortex_width: float | None = parameter(
        None,
        "Cortex width",
        "For the tables: the rim inside each cell, in the diameter's unit. Left out, it is 2 pixels.",
        gt=0,
    )
    band_width: float | None = parameter(
        None,
        "Junction band width",
        "For the tables: the band along each junction, in the diameter's unit. Left out, it is 2 pixels.",
        gt=0,
    )
