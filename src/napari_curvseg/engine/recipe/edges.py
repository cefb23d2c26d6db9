"""The parameters of the edge methods. Lengths are in diameters."""

from typing import Literal

from napari_curvseg.engine.network.layers import KINDS
from napari_curvseg.engine.recipe.fields import Parameters, parameter

RIDGES = {"boundary": ("bright-ridge", "dark-ridge")}


class BoundaryParameters(Parameters):
    boundary: Literal["bright-ridge", "dark-ridge", "step", "any", "map"] = parameter(
        "bright-ridge",
        "Boundaries are",
        "Bright lines, dark lines, steps in brightness, any of these, or a ready-made boundary map.",
        main=True,
    )


class WidthParameters(Parameters):
    width: float = parameter(
        0.018, "Filter width (diameters)", "Wider filters ignore finer detail (σ).", gt=0, le=0.5
    )


class OrientationParameters(Parameters):
    orientations: int = parameter(
        12, "Orientations", "How many directions a contour may take in a plane.", ge=4, le=32
    )


class FilterParameters(OrientationParameters, WidthParameters):
    elongation: float = parameter(
        5.0, "Filter elongation", "Longer filters find fainter, straighter contours (λ).", ge=1, le=8
    )


class ContrastParameters(Parameters):
    contrast_window: float = parameter(
        0.21,
        "Even out contrast over (diameters)",
        "Faint contours count as much as strong ones further away than this. 0 turns it off.",
        ge=0,
        le=2,
    )


class ElasticaParameters(OrientationParameters):
    gap: float = parameter(
        0.45,
        "Close gaps up to (diameters)",
        "How far a broken contour is continued. 0 turns contour completion off.",
        ge=0,
        le=3,
        main=True,
    )
    gap_decay: float = parameter(
        2.0,
        "Completion fades over (gaps)",
        "Larger values keep a completed contour strong for longer (σ_R).",
        gt=0,
        le=100,
    )
    bend: float = parameter(
        0.12, "Completion may bend", "Larger values complete more curved contours (σ_β).", gt=0, le=1
    )


class CompletionParameters(ElasticaParameters):
    completion_weight: float = parameter(
        1.2, "Weight of completion", "How much a completed contour counts beside a seen one.", ge=0, le=3
    )


class AppearanceParameters(WidthParameters):
    texture_weight: float = parameter(
        1.0,
        "Weight of texture",
        "How much the fine detail's roughness and direction count beside colour.",
        ge=0,
        le=10,
        main=True,
    )
    shading_width: float = parameter(
        0.0,
        "Even out light over (diameters)",
        "Lightness counts as a ratio to its mean over this width (σ), which undoes uneven light."
        " 0 turns it off.",
        ge=0,
        le=2,
    )


class TextureAreaParameters(Parameters):
    texture_areas: bool = parameter(
        False,
        "Find areas of texture",
        "Where two textures meet in a plane, their border counts, and the contours within them hardly do."
        " It needs a diameter of at least 48 pixels.",
    )


class ContourParameters(ContrastParameters, CompletionParameters, FilterParameters, BoundaryParameters):
    contrast_floor: float = parameter(
        0.013,
        "Ignore contrast below",
        "Filter responses under this share of the intensity range are not lifted to full strength.",
        gt=0,
        le=1,
    )
    gamma: float = parameter(
        0.5, "Gamma", "Values below 1 lift faint walls towards bright ones.", ge=0.1, le=3
    )
    line_weight: float = parameter(
        1.0, "Weight of thin lines", "How much the filters count beside brightness.", ge=0, le=3, when=RIDGES
    )
    brightness_weight: float = parameter(
        0.0,
        "Weight of brightness",
        "How much a wall's own brightness (or darkness) counts, however thick the wall is.",
        ge=0,
        le=3,
        when=RIDGES,
    )
    agreement_weight: float = parameter(
        0.55,
        "Weight of agreeing brightness",
        "How much brightness counts where it goes with the thin lines nearby. Nuclei and grains do not.",
        ge=0,
        le=3,
        when=RIDGES,
    )
    empty_width: float = parameter(
        3.0,
        "Cell-free areas from (diameters)",
        "An area this wide without any wall is background. 0 turns it off.",
        ge=0,
        le=20,
    )


class TrainedParameters(Parameters):
    network_scales: int = parameter(
        1,
        "Network's scales",
        "At how many scales the network looks. More are slower, and better where the cells differ in size.",
        ge=1,
        le=5,
        main=True,
    )
    weights: Literal["contours-1"] = parameter(
        "contours-1", "Network's weights", "Which of the shipped weights. Those of a name never change."
    )


class NetworkParameters(TrainedParameters, CompletionParameters):
    network_kind: str = parameter(
        KINDS[0],
        "Network looks for",
        "The kind of image that the network is told to expect.",
        pattern=f"^({'|'.join(KINDS)})$",
        json_schema_extra={"enum": list(KINDS)},
    )
    foreground_threshold: float = parameter(
        0.5,
        "Background below",
        "A pixel whose chance of lying in a cell is lower gets label 0. At 0, cells fill the image.",
        ge=0,
        lt=1,
        main=True,
    )
    least_background: float = parameter(
        0.0,
        "Background from (diameters)",
        "A smaller area without cells is shared out among its neighbours, as suits a closed tissue.",
        ge=0,
        le=20,
    )
    taught: str = parameter(
        "", "Taught", "What `tune` has added to the weights: plain numbers, packed as text.", repr=False
    )


class MixedParameters(NetworkParameters, ContourParameters):
    filter_share: float = parameter(
        0.25, "Share of the filters", "How much the oriented filters count beside the network.", ge=0, le=1
    )


class NucleiParameters(CompletionParameters, FilterParameters):
    faintest_nucleus: float = parameter(
        0.045,
        "Faintest nucleus",
        "The least rise above the background, as a share of the intensity range.",
        gt=0,
        le=1,
        main=True,
    )
    dark_nuclei: bool = parameter(False, "Nuclei are dark", "For a stain that is darker than its background.")


class RegionParameters(TrainedParameters, TextureAreaParameters, AppearanceParameters, FilterParameters):
    outline_weight: float = parameter(
        0.6, "Weight of outlines", "How much sharp steps and lines in lightness count.", ge=0, le=10
    )
    hue_weight: float = parameter(
        0.35, "Weight of hue", "How much sharp steps in hue and texture count.", ge=0, le=10
    )
    surprise_weight: float = parameter(
        1.3,
        "Weight of surprising steps",
        "How much a step counts for being unlike the steps around it.",
        ge=0,
        le=10,
    )
    tone_weight: float = parameter(
        1.0,
        "Weight of tone",
        "How much a change in the mixture of light and dark counts.",
        ge=0,
        le=10,
        main=True,
    )
    palette_weight: float = parameter(
        2.6,
        "Weight of the palette",
        "How much a change in the shares of the typical colours and textures counts.",
        ge=0,
        le=10,
    )
    palette_width: float = parameter(
        0.0,
        "One palette for (diameters)",
        "Each square up to this wide gets its own typical colours. At 0, a frame or a tile has one set.",
        ge=0,
        le=50,
    )
    network_weight: float = parameter(
        0.0, "Weight of the network", "How much the contour network's boundaries count.", ge=0, le=20
    )


class PropagationParameters(ElasticaParameters, FilterParameters, BoundaryParameters):
    """Leung and Malik's filters and completion."""


class PyramidParameters(TextureAreaParameters, ContrastParameters, FilterParameters, BoundaryParameters):
    scales: int = parameter(
        4,
        "Scales",
        "Each further scale halves the image, and sees past coarser texture.",
        ge=1,
        le=6,
        main=True,
    )
