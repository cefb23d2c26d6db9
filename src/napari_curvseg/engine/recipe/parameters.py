"""The parameters that all presets share. Lengths are in diameters unless they say otherwise."""

from typing import Literal

from napari_curvseg.engine.recipe.fields import Parameters, Use, parameter

INPUT, EDGES, AFFINITY, LABELS = Use("input"), Use("edges"), Use("affinity"), Use("labels")
CONTOURS = Use("edges", when={"edge_method": ("contours",)})
RIDGES = Use("edges", when={**CONTOURS.when, "boundary": ("bright-ridge", "dark-ridge")})
NUCLEI = Use("edges", when={"edge_method": ("nuclei",)})
COMPLETION = Use("edges", when={"edge_method": ("contours", "nuclei", "propagation")})
CUT = Use("cut", when={"cut_method": ("merge", "spectral", "k-way")})


class InputParameters(Parameters):
    diameter: float | None = parameter(
        None,
        Use("input", main=True),
        "Cell diameter",
        "The typical object's width along X. Left out, it is estimated.",
        gt=0,
    )
    diameter_unit: Literal["px", "um"] = parameter(
        "px", INPUT, "Diameter unit", "Pixels, or micrometres, which are converted for each file."
    )
    channel: int | None = parameter(
        None,
        Use("input", main=True),
        "Boundary channel",
        "The channel that shows the boundaries, counted from 0. Left out, the channels are combined.",
        ge=0,
    )
    nuclei_channel: int | None = parameter(
        None,
        Use("input", main=True),
        "Nuclei channel",
        "A channel of nuclei, counted from 0. Each nucleus then gets one cell.",
        ge=0,
    )
    variants: bool = parameter(
        True,
        Use("input", when={"preset": ("bright-membranes", "nuclei")}),
        "Recognise variants",
        "Use boundary-map for walls that are plainly a computed map, and dark-nuclei for dark nuclei.",
    )
    z: Literal["3d", "planes", "projection"] = parameter(
        "3d",
        Use("input", main=True),
        "Z stacks",
        "Segment a Z stack in 3D, plane by plane, or as its maximum projection.",
    )


class EdgeParameters(Parameters):
    boundary: Literal["bright-ridge", "dark-ridge", "step", "any", "map"] = parameter(
        "bright-ridge",
        Use("edges", main=True, when={"edge_method": ("contours", "propagation", "pyramid")}),
        "Boundaries are",
        "Bright lines, dark lines, steps in brightness, any of these, or a ready-made boundary map.",
    )
    gamma: float = parameter(
        0.5, CONTOURS, "Gamma", "Values below 1 lift faint walls towards bright ones.", ge=0.1, le=3
    )
    width: float = parameter(
        0.018,
        EDGES,
        "Filter width (diameters)",
        "Wider filters ignore finer detail (σ).",
        gt=0,
        le=0.5,
    )
    elongation: float = parameter(
        5.0, EDGES, "Filter elongation", "Longer filters find fainter, straighter contours (λ).", ge=1, le=8
    )
    orientations: int = parameter(
        12, EDGES, "Orientations", "How many directions the filters try in a plane.", ge=4, le=32
    )
    contrast_window: float = parameter(
        0.21,
        Use("edges", when={"edge_method": ("contours", "pyramid")}),
        "Even out contrast over (diameters)",
        "Faint contours count as much as strong ones further away than this. 0 turns it off.",
        ge=0,
        le=2,
    )
    contrast_floor: float = parameter(
        0.013,
        CONTOURS,
        "Ignore contrast below",
        "Filter responses under this share of the intensity range are not lifted to full strength.",
        gt=0,
        le=1,
    )
    gap: float = parameter(
        0.45,
        Use("edges", main=True, when=COMPLETION.when),
        "Close gaps up to (diameters)",
        "How far a broken contour is continued. 0 turns contour completion off.",
        ge=0,
        le=3,
    )
    gap_decay: float = parameter(
        2.0,
        COMPLETION,
        "Completion fades over (gaps)",
        "Larger values keep a completed contour strong for longer (σ_R).",
        gt=0,
        le=100,
    )
    bend: float = parameter(
        0.12,
        COMPLETION,
        "Completion may bend",
        "Larger values complete more curved contours (σ_β).",
        gt=0,
        le=1,
    )
    completion_weight: float = parameter(
        1.2,
        Use("edges", when={"edge_method": ("contours", "nuclei")}),
        "Weight of completion",
        "How much a completed contour counts beside a seen one.",
        ge=0,
        le=3,
    )
    line_weight: float = parameter(
        1.0, RIDGES, "Weight of thin lines", "How much the filters count beside brightness.", ge=0, le=3
    )
    brightness_weight: float = parameter(
        0.0,
        RIDGES,
        "Weight of brightness",
        "How much a wall's own brightness (or darkness) counts, however thick the wall is.",
        ge=0,
        le=3,
    )
    agreement_weight: float = parameter(
        0.55,
        RIDGES,
        "Weight of agreeing brightness",
        "How much brightness counts where it goes with the thin lines nearby. Nuclei and grains do not.",
        ge=0,
        le=3,
    )
    empty_width: float = parameter(
        3.0,
        CONTOURS,
        "Cell-free areas from (diameters)",
        "An area this wide without any wall is background. 0 turns it off.",
        ge=0,
        le=20,
    )
    faintest_nucleus: float = parameter(
        0.045,
        Use("edges", main=True, when=NUCLEI.when),
        "Faintest nucleus",
        "The least rise above the background, as a share of the intensity range.",
        gt=0,
        le=1,
    )
    dark_nuclei: bool = parameter(
        False, NUCLEI, "Nuclei are dark", "For a stain that is darker than its background."
    )


class AffinityParameters(Parameters):
    nucleus_size: float = parameter(
        0.45,
        Use("affinity", when=CONTOURS.when),
        "Nucleus diameter (diameters)",
        "The typical width of the nuclei in the nuclei channel.",
        gt=0,
        le=2,
    )
    fragment_size: float = parameter(
        0.3,
        AFFINITY,
        "Fragment size (diameters)",
        "The largest piece that a flat area starts as.",
        gt=0,
        le=2,
    )
    radius: float = parameter(
        1.0, Use("affinity", main=True), "Link radius (px)", "Pixels this near are linked (r).", ge=1, le=32
    )
    contour_weight: float = parameter(
        1.0,
        Use("affinity", main=True, when={"link_method": ("contours", "cues")}),
        "Weight of contours",
        "How much a contour between two pixels weakens their link (α_edg).",
        ge=0,
        le=1000,
    )


class CutParameters(Parameters):
    affinity_weight: float = parameter(
        1.0, CUT, "Weight of affinity", "Larger values keep weakly linked borders; 1 is Ncut's.", ge=0, le=10
    )
    size_weight: float = parameter(
        1.0, CUT, "Weight of size", "Larger values favour segments of one size; 1 is Ncut's.", ge=0, le=3
    )
    length_weight: float = parameter(
        0.7,
        CUT,
        "Weight of border length",
        "Larger values merge across long borders; 1 is Ncut's.",
        ge=0,
        le=3,
    )
    strength_weight: float = parameter(
        0.0, CUT, "Weight of border strength", "Larger values keep borders of high mean energy.", ge=0, le=100
    )
    faintness_weight: float = parameter(
        0.0, CUT, "Weight of faintness", "Larger values merge across blank borders at any size.", ge=0, le=10
    )
    depth_weight: float = parameter(
        0.0, CUT, "Weight of depth", "Larger values merge pieces whose inside looks like wall.", ge=0, le=100
    )
    unseen: float = parameter(
        0.0,
        CUT,
        "Beyond the image (diameters)",
        "How far a cell that the image's border cuts is taken to go on.",
        ge=0,
        le=1,
    )
    adaptation: float = parameter(
        0.0,
        CUT,
        "Follow the local cell size",
        "How far the threshold moves where the cells are larger or smaller than the diameter.",
        ge=0,
        le=10,
    )
    threshold: float = parameter(
        0.0,
        CUT,
        "Merge cost at level 0.5",
        "Larger values give larger segments at every level.",
        ge=-50,
        le=50,
    )
    level: float = parameter(
        0.5, Use("labels", main=True), "Granularity", "From 0, the finest, to 1, the coarsest.", ge=0, le=1
    )
    min_diameter: float = parameter(
        0.0,
        LABELS,
        "Drop objects narrower than",
        "In the diameter's unit, for a disc or ball of the object's size.",
        ge=0,
    )
    max_diameter: float | None = parameter(
        None,
        LABELS,
        "Drop objects wider than",
        "In the diameter's unit, for a disc or ball of the object's size.",
        gt=0,
    )
    drop_border: bool = parameter(
        False, LABELS, "Drop objects at the border", "Objects that the image's border cuts off become 0."
    )
