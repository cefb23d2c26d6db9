"""The parameters that all presets share. Lengths are in diameters unless they say otherwise."""

from typing import Literal

from napari_curvseg.engine.recipe.fields import Parameters, Use, parameter

INPUT, EDGES, AFFINITY, CUT, LABELS = Use("input"), Use("edges"), Use("affinity"), Use("cut"), Use("labels")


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
    z: Literal["3d", "planes", "projection"] = parameter(
        "3d",
        Use("input", main=True),
        "Z stacks",
        "Segment a Z stack in 3D, plane by plane, or as its maximum projection.",
    )


class EdgeParameters(Parameters):
    boundary: Literal["bright-ridge", "dark-ridge", "step", "any", "map"] = parameter(
        "bright-ridge",
        Use("edges", main=True),
        "Boundaries are",
        "Bright lines, dark lines, steps in brightness, any of these, or a ready-made boundary map.",
    )
    width: float = parameter(
        0.03,
        EDGES,
        "Filter width (diameters)",
        "Wider filters ignore finer detail (σ).",
        gt=0,
        le=0.5,
    )
    elongation: float = parameter(
        3.5, EDGES, "Filter elongation", "Longer filters find fainter, straighter contours (λ).", ge=1, le=8
    )
    orientations: int = parameter(
        12, EDGES, "Orientations", "How many directions the filters try in a plane.", ge=4, le=32
    )
    contrast_window: float = parameter(
        0.45,
        EDGES,
        "Even out contrast over (diameters)",
        "Faint contours count as much as strong ones further away than this. 0 turns it off.",
        ge=0,
        le=2,
    )
    gap: float = parameter(
        0.47,
        Use("edges", main=True),
        "Close gaps up to (diameters)",
        "How far a broken contour is continued. 0 turns contour completion off.",
        ge=0,
        le=3,
    )
    gap_decay: float = parameter(
        2.0,
        EDGES,
        "Completion fades over (gaps)",
        "Larger values keep a completed contour strong for longer (σ_R).",
        gt=0,
        le=100,
    )
    bend: float = parameter(
        0.1, EDGES, "Completion may bend", "Larger values complete more curved contours (σ_β).", gt=0, le=1
    )
    completion_weight: float = parameter(
        1.1,
        EDGES,
        "Weight of completion",
        "How much a completed contour counts beside a seen one.",
        ge=0,
        le=3,
    )


class AffinityParameters(Parameters):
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
        2.4,
        Use("affinity", main=True),
        "Weight of contours",
        "How much a contour between two pixels weakens their link (α_edg).",
        ge=0,
        le=1000,
    )


class CutParameters(Parameters):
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
    threshold: float = parameter(
        -0.25,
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
