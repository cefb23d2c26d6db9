"""The parameters of the cut methods."""

from napari_curvseg.engine.recipe.fields import Parameters, parameter


class CostParameters(Parameters):
    """The terms of the cost of merging two segments."""

    affinity_weight: float = parameter(
        1.0, "Weight of affinity", "Larger values keep weakly linked borders; 1 is Ncut's.", ge=0, le=10
    )
    size_weight: float = parameter(
        1.0, "Weight of size", "Larger values favour segments of one size; 1 is Ncut's.", ge=0, le=3
    )
    length_weight: float = parameter(
        0.7, "Weight of border length", "Larger values merge across long borders; 1 is Ncut's.", ge=0, le=3
    )
    strength_weight: float = parameter(
        0.0, "Weight of border strength", "Larger values keep borders of high mean energy.", ge=0, le=100
    )
    faintness_weight: float = parameter(
        0.0, "Weight of faintness", "Larger values merge across blank borders at any size.", ge=0, le=10
    )
    depth_weight: float = parameter(
        0.0, "Weight of depth", "Larger values merge pieces whose inside looks like wall.", ge=0, le=100
    )
    speck_weight: float = parameter(
        0.0, "Weight of specks", "Larger values absorb larger specks.", ge=0, le=10
    )
    unlikeness_weight: float = parameter(
        0.0,
        "Weight of unlikeness",
        "Larger values keep apart segments whose colours and textures differ by more than they vary."
        " It needs links from traits.",
        ge=0,
        le=10,
    )
    enclosure_weight: float = parameter(
        0.0, "Weight of enclosure", "Larger values merge a piece into one that surrounds it.", ge=0, le=10
    )
    unseen: float = parameter(
        0.0,
        "Beyond the image (diameters)",
        "How far a cell that the image's border cuts is taken to go on.",
        ge=0,
        le=1,
    )
    adaptation: float = parameter(
        0.0,
        "Follow the local cell size",
        "How far the threshold moves where the cells are larger or smaller than the diameter.",
        ge=0,
        le=10,
    )
    nuclei_pull: float | None = parameter(
        None,
        "Pull of the nuclei",
        "How much more readily a piece without a nucleus joins a neighbour. Left out, it always does.",
        ge=0,
        le=50,
    )
    threshold: float = parameter(
        0.0, "Merge cost at level 0.5", "Larger values give larger segments at every level.", ge=-50, le=50
    )


class MergeParameters(CostParameters):
    plateau_search: float = parameter(
        0.0,
        "Look for fainter regions",
        "How far the merge cost at level 0.5 may fall, to where faint regions stand clear of the noise."
        " 0 turns it off.",
        ge=0,
        le=5,
    )
    plateau_share: float = parameter(
        1.0,
        "Faint regions at most (share of fragments)",
        "If more of the fragments remain, they are taken for noise that has yet to merge.",
        gt=0,
        le=1,
    )


class SpectralParameters(MergeParameters):
    eigenvectors: int = parameter(
        16, "Eigenvectors", "More of them outline smaller regions, and take longer.", ge=1, le=64
    )
    spectral_weight: float = parameter(
        0.5,
        "Share of spectral contours",
        "How much of a border's strength comes from the eigenvectors. It acts through the weight of"
        " border strength.",
        ge=0,
        le=1,
    )


class RecursiveParameters(Parameters):
    most_cuts: int = parameter(
        60, "Most cuts", "Cutting stops after this many; merging gives the finer levels.", ge=1, le=1000
    )
    worst_cut: float = parameter(
        0.1, "Worst cut", "A segment whose best normalized cut is greater stays whole.", gt=0, le=2
    )
    thresholds: int = parameter(
        10, "Thresholds tried", "The places at which each eigenvector may be cut.", ge=1, le=100
    )


class KWayParameters(CostParameters):
    most_segments: int = parameter(
        10,
        "Most segments",
        "The boundary map sums the cuts into 2 to this many segments (k).",
        ge=2,
        le=64,
        main=True,
    )
    vote_weight: float = parameter(
        1.0,
        "Weight of the boundary map",
        "How much the k-way cuts' boundaries count in the hierarchy, beside the energy on a border.",
        ge=0,
        le=1000,
    )
