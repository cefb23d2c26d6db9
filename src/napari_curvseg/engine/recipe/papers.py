"""The parameters and presets of Leung and Malik (1998) and of Yu (2005)."""

from typing import Any

from napari_curvseg.engine.recipe.fields import Parameters, Use, parameter

PYRAMID = Use("edges", main=True, when={"edge_method": ("pyramid",)})
CUES = Use("affinity", main=True, when={"link_method": ("cues",)})
SCALES = Use("affinity", when={"link_method": ("scales",)})
RECURSIVE = Use("cut", when={"cut_method": ("recursive",)})


class PaperParameters(Parameters):
    scales: int = parameter(
        4,
        PYRAMID,
        "Scales",
        "Each further scale halves the image, and sees past coarser texture.",
        ge=1,
        le=6,
    )
    intensity_weight: float = parameter(
        12.0,
        CUES,
        "Weight of intensity",
        "How much a difference in brightness weakens a link (α_int).",
        ge=0,
        le=1000,
    )
    colour_weight: float = parameter(
        90.0,
        CUES,
        "Weight of colour",
        "How much a difference in hue or saturation weakens a link (α_col).",
        ge=0,
        le=1000,
    )
    end_weight: float = parameter(
        1.3,
        Use("affinity", when=CUES.when),
        "Discount for busy surroundings",
        "How much of the energy around two pixels is taken off the contour between them; 1 is the paper's.",
        ge=0,
        le=2,
    )
    estimation_steps: int = parameter(
        3,
        Use("affinity", when=CUES.when),
        "Steps to fit the weights",
        "Each step shifts weight to the cue that cuts this image best. 0 keeps the weights as given.",
        ge=0,
        le=50,
    )
    sigma_ic: float = parameter(
        0.04,
        Use("affinity", main=True, when=SCALES.when),
        "Faintest contour",
        "Contours with less than this share of the strongest one's energy hardly weaken a link (σ_IC).",
        ge=0.001,
        le=10,
    )
    trivial: float = parameter(
        0.3,
        SCALES,
        "Trivial affinity",
        "A pixel's external scale ends where all of its links are weaker than this (ε).",
        gt=0,
        lt=1,
    )
    pullback: bool = parameter(
        True,
        SCALES,
        "Pull back",
        "Also link neighbours by their far links, which sharpens illusory contours.",
    )
    friend_steps: int = parameter(
        10,
        SCALES,
        "Steps to the interior",
        "How far a pixel moves inwards before a coarser scale speaks for it (n). 0 leaves it in place.",
        ge=0,
        le=20,
    )
    most_cuts: int = parameter(
        60,
        RECURSIVE,
        "Most cuts",
        "Cutting stops after this many; merging gives the finer levels.",
        ge=1,
        le=1000,
    )
    worst_cut: float = parameter(
        0.1, RECURSIVE, "Worst cut", "A segment whose best normalized cut is greater stays whole.", gt=0, le=2
    )
    thresholds: int = parameter(
        10, RECURSIVE, "Thresholds tried", "The places at which each eigenvector may be cut.", ge=1, le=100
    )
    most_segments: int = parameter(
        10,
        Use("cut", main=True, when={"cut_method": ("k-way",)}),
        "Most segments",
        "The boundary map sums the cuts into 2 to this many segments (k).",
        ge=2,
        le=64,
    )
    vote_weight: float = parameter(
        1.0,
        Use("cut", when={"cut_method": ("k-way",)}),
        "Weight of the boundary map",
        "How much the k-way cuts' boundaries count in the hierarchy, beside the energy on a border.",
        ge=0,
        le=1000,
    )


# A diameter of 100 pixels lets the lengths be read as hundreds of pixels, in which the papers give them.
PRESETS: dict[str, dict[str, Any]] = {
    "leung-malik": {
        "edge_method": "propagation",
        "link_method": "cues",
        "cut_method": "recursive",
        "diameter": 100.0,
        "boundary": "any",
        "width": 0.014,
        "elongation": 3.5,
        "orientations": 24,
        "gap": 0.6,
        "gap_decay": 1.7,
        "bend": 0.03,
        "fragment_size": 0.08,
        "radius": 5.0,
        "contour_weight": 20.0,
    },
    "yu": {
        "edge_method": "pyramid",
        "link_method": "scales",
        "cut_method": "k-way",
        "diameter": 100.0,
        "boundary": "step",
        "width": 0.01,
        "contrast_window": 0.06,
        "elongation": 2.5,
        "orientations": 8,
        "fragment_size": 0.04,
        "radius": 25.0,
        "affinity_weight": 0.0,
        "length_weight": 0.0,
        "size_weight": 0.3,
        "strength_weight": 3.0,
        "faintness_weight": 0.0,
        "depth_weight": 0.0,
        "unseen": 0.0,
        "adaptation": 0.0,
        "threshold": 0.9,
    },
}
