"""The parameters of the link methods."""

from typing import Literal

from napari_curvseg.engine.recipe.edges import AppearanceParameters
from napari_curvseg.engine.recipe.fields import Parameters, parameter


class FragmentParameters(Parameters):
    fragment_size: float = parameter(
        0.3, "Fragment size (diameters)", "The largest piece that a flat area starts as.", gt=0, le=2
    )
    radius: float = parameter(
        1.0, "Link radius (px)", "Pixels this near are linked (r).", ge=1, le=32, main=True
    )


class ContourLinkParameters(FragmentParameters):
    contour_weight: float = parameter(
        1.0,
        "Weight of contours",
        "How much a contour between two pixels weakens their link (α_edg).",
        ge=0,
        le=1000,
        main=True,
    )


class StatisticsParameters(AppearanceParameters, ContourLinkParameters):
    """Intervening contours, and the scale and weight of each fragment's colour and texture."""

    joint_statistics: bool = parameter(
        False,
        "Compare features jointly",
        "A difference counts less if the segments also vary in that direction of colour and texture.",
    )
    lightness_spread: float = parameter(
        0.012,
        "Spread of lightness",
        "Segments whose mean lightness differs by less than this are alike, as in light and shade.",
        gt=0,
        le=1,
    )


class NodeParameters(FragmentParameters):
    nodes: Literal["fragments", "pixels"] = parameter(
        "fragments",
        "Graph of",
        "Fragments, or single pixels: the papers' exact problem, which is far slower.",
    )


class CueParameters(NodeParameters, ContourLinkParameters):
    intensity_weight: float = parameter(
        12.0,
        "Weight of intensity",
        "How much a difference in brightness weakens a link (α_int).",
        ge=0,
        le=1000,
        main=True,
    )
    colour_weight: float = parameter(
        90.0,
        "Weight of colour",
        "How much a difference in hue or saturation weakens a link (α_col).",
        ge=0,
        le=1000,
        main=True,
    )
    end_weight: float = parameter(
        1.3,
        "Discount for busy surroundings",
        "How much of the energy around two pixels is taken off the contour between them; 1 is the paper's.",
        ge=0,
        le=2,
    )
    estimation_steps: int = parameter(
        3,
        "Steps to fit the weights",
        "Each step shifts weight to the cue that cuts this image best. 0 keeps the weights as given.",
        ge=0,
        le=50,
    )


class ScaleParameters(NodeParameters):
    sigma_ic: float = parameter(
        0.04,
        "Faintest contour",
        "Contours with less than this share of the strongest one's energy hardly weaken a link (σ_IC).",
        ge=0.001,
        le=10,
        main=True,
    )
    trivial: float = parameter(
        0.3,
        "Trivial affinity",
        "A pixel's external scale ends where all of its links are weaker than this (ε).",
        gt=0,
        lt=1,
    )
    pullback: bool = parameter(
        True, "Pull back", "Also link neighbours by their far links, which sharpens illusory contours."
    )
    friend_steps: int = parameter(
        10,
        "Steps to the interior",
        "How far a pixel moves inwards before a coarser scale speaks for it (n). 0 leaves it in place.",
        ge=0,
        le=20,
    )
