"""The parameters and the preset for regions of colour and texture."""

from typing import Any

from napari_curvseg.engine.recipe.fields import Parameters, Use, parameter

CUES = Use("edges", when={"edge_method": ("regions",)})
MAIN_CUES = Use("edges", main=True, when=CUES.when)
MERGING = {"cut_method": ("merge", "spectral")}


class RegionParameters(Parameters):
    outline_weight: float = parameter(
        0.6, CUES, "Weight of outlines", "How much sharp steps and lines in lightness count.", ge=0, le=10
    )
    hue_weight: float = parameter(
        0.35, CUES, "Weight of hue", "How much sharp steps in hue and texture count.", ge=0, le=10
    )
    surprise_weight: float = parameter(
        1.3,
        CUES,
        "Weight of surprising steps",
        "How much a step counts for being unlike the steps around it.",
        ge=0,
        le=10,
    )
    tone_weight: float = parameter(
        1.0,
        MAIN_CUES,
        "Weight of tone",
        "How much a change in the mixture of light and dark counts.",
        ge=0,
        le=10,
    )
    palette_weight: float = parameter(
        2.6,
        MAIN_CUES,
        "Weight of the palette",
        "How much a change in the mixture of colours and textures counts.",
        ge=0,
        le=10,
    )
    texture_weight: float = parameter(
        1.0,
        MAIN_CUES,
        "Weight of texture",
        "How much the fine detail's roughness and direction count beside colour.",
        ge=0,
        le=10,
    )
    unlikeness_weight: float = parameter(
        0.0,
        Use("cut", when={**MERGING, "link_method": ("traits",)}),
        "Weight of unlikeness",
        "Larger values keep apart segments whose colours and textures differ by more than they vary.",
        ge=0,
        le=10,
    )
    speck_weight: float = parameter(
        0.0, Use("cut", when=MERGING), "Weight of specks", "Larger values absorb larger specks.", ge=0, le=10
    )
    plateau_search: float = parameter(
        0.0,
        Use("cut", when=MERGING),
        "Look for fainter regions",
        "How far the merge cost at level 0.5 may fall, to where faint regions stand clear of the noise."
        " 0 turns it off.",
        ge=0,
        le=5,
    )


PRESETS: dict[str, dict[str, Any]] = {
    "regions": {
        "edge_method": "regions",
        "link_method": "traits",
        "width": 0.04,
        "elongation": 4.0,
        "orientations": 10,
        "gap": 0.0,
        "fragment_size": 0.6,
        "radius": 1.0,
        "contour_weight": 18.0,
        "affinity_weight": 0.2,
        "strength_weight": 3.3,
        "size_weight": 0.18,
        "length_weight": 0.17,
        "speck_weight": 0.18,
        "unlikeness_weight": 0.7,
        "faintness_weight": 0.0,
        "depth_weight": 0.0,
        "adaptation": 0.0,
        "plateau_search": 2.0,
        "threshold": 6.2,
    },
}
