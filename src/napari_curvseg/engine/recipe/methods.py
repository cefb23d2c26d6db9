"""The choice of method for each stage, and what each method can take on."""

from math import inf
from typing import Literal, NamedTuple

from napari_curvseg.engine.recipe.fields import Parameters, Use, parameter


class Demands(NamedTuple):
    """A method's peak memory, the largest frame it takes, and whether it works in 3D and in tiles."""

    bytes_per_pixel: int = 100
    most_pixels: float = inf
    volumes: bool = True
    tiles: bool = True


WHOLE_PLANE = Demands(200, 2048 * 2048, volumes=False, tiles=False)

# Methods that are not listed make the default demands.
DEMANDS = {
    ("edge_method", "regions"): Demands(220),
    ("edge_method", "propagation"): WHOLE_PLANE,
    ("edge_method", "pyramid"): WHOLE_PLANE,
    ("link_method", "cues"): WHOLE_PLANE,
    ("link_method", "scales"): WHOLE_PLANE._replace(bytes_per_pixel=700),
    ("nodes", "pixels"): WHOLE_PLANE._replace(bytes_per_pixel=8000, most_pixels=400 * 400),
    ("cut_method", "recursive"): Demands(200, 2048 * 2048, tiles=False),
    ("cut_method", "k-way"): Demands(300, 2048 * 2048, tiles=False),
    ("cut_method", "spectral"): Demands(300, tiles=False),
}


class MethodParameters(Parameters):
    edge_method: Literal["contours", "nuclei", "regions", "propagation", "pyramid"] = parameter(
        "contours",
        Use("edges"),
        "Edges from",
        "Contours of even contrast, nuclei, regions of colour and texture, Leung and Malik's propagated"
        " energy, or Yu's pyramid of scales.",
    )
    link_method: Literal["contours", "traits", "cues", "scales"] = parameter(
        "contours",
        Use("affinity"),
        "Links from",
        "Intervening contours: alone, with each fragment's colour traits, with intensity and colour (Leung"
        " and Malik), or across scales (Yu).",
    )
    nodes: Literal["fragments", "pixels"] = parameter(
        "fragments",
        Use("affinity", when={"link_method": ("cues", "scales")}),
        "Graph of",
        "Fragments, or single pixels: the papers' exact problem, which is far slower.",
    )
    cut_method: Literal["merge", "spectral", "recursive", "k-way"] = parameter(
        "merge",
        Use("cut"),
        "Cut by",
        "Merging, merging along spectral contours, recursive two-way cuts, or k-way cuts.",
    )
    eigenvectors: int = parameter(
        16,
        Use("cut", when={"cut_method": ("spectral",)}),
        "Eigenvectors",
        "More of them outline smaller regions, and take longer.",
        ge=1,
        le=64,
    )
    spectral_weight: float = parameter(
        0.5,
        Use("cut", when={"cut_method": ("spectral",)}),
        "Share of spectral contours",
        "How much of a border's strength comes from the eigenvectors. It acts through the weight of"
        " border strength.",
        ge=0,
        le=1,
    )
