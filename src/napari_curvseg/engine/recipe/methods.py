"""The table of methods. A new method is a model of its parameters, a function, and a row here."""

from collections.abc import Callable
from math import inf
from pkgutil import resolve_name
from typing import Any, NamedTuple

from napari_curvseg.engine.recipe import cuts, edges, links
from napari_curvseg.engine.recipe.fields import Parameters, Stage


class Demands(NamedTuple):
    """A method's peak memory, the largest frame it takes, and whether it works in 3D and in tiles."""

    bytes_per_pixel: int = 100
    most_pixels: float = inf
    volumes: bool = True
    tiles: bool = True


WHOLE_FRAME = Demands(200, 2048 * 2048, tiles=False)
WHOLE_PLANE = WHOLE_FRAME._replace(volumes=False)
PIXEL_GRAPH = WHOLE_PLANE._replace(bytes_per_pixel=8000, most_pixels=400 * 400)


class Method(NamedTuple):
    """`path` names a function in the engine, which is imported on first use.

    It is called with the result of the stage before, the diameter in pixels, and an instance of
    `parameters`. A link method also gets the seeds.
    """

    parameters: type[Parameters]
    path: str
    summary: str
    demands: Demands = Demands()

    @property
    def function(self) -> Callable[..., Any]:
        function: Callable[..., Any] = resolve_name(f"napari_curvseg.engine.{self.path}")
        return function


EDGE_METHODS = {
    "contours": Method(edges.ContourParameters, "edges.contours:find_contours", "oriented filters"),
    "network": Method(edges.NetworkParameters, "edges.network:find_network_contours", "the contour network"),
    "both": Method(
        edges.MixedParameters,
        "edges.network:find_mixed_contours",
        "the network and the filters",
        Demands(150),
    ),
    "nuclei": Method(edges.NucleiParameters, "edges.nuclei:find_nuclei", "bright objects and their necks"),
    "regions": Method(
        edges.RegionParameters,
        "edges.regions:find_region_edges",
        "changes of colour and texture",
        Demands(380),
    ),
    "propagation": Method(
        edges.PropagationParameters,
        "edges.propagation:propagated_edges",
        "Leung and Malik's propagated energy",
        WHOLE_PLANE,
    ),
    "pyramid": Method(
        edges.PyramidParameters, "edges.pyramid:pyramid_edges", "Yu's pyramid of scales", WHOLE_PLANE
    ),
}
LINK_METHODS = {
    "contours": Method(
        links.ContourLinkParameters, "affinity.graph:contour_affinity", "intervening contours"
    ),
    "traits": Method(
        links.StatisticsParameters,
        "affinity.region_statistics:affinity_with_statistics",
        "those, with each fragment's statistics of colour and texture",
    ),
    "cues": Method(
        links.CueParameters,
        "affinity.cues:cue_affinity",
        "contour, intensity and colour (Leung and Malik)",
        WHOLE_PLANE,
    ),
    "scales": Method(
        links.ScaleParameters,
        "affinity.scales:scale_affinity",
        "contours across scales (Yu)",
        WHOLE_PLANE._replace(bytes_per_pixel=700),
    ),
}
CUT_METHODS = {
    "merge": Method(cuts.MergeParameters, "cut.levels:merge_cut", "merging"),
    "consensus": Method(cuts.CostParameters, "cut.consensus:consensus_cut", "the mean of three mergings"),
    "spectral": Method(
        cuts.SpectralParameters,
        "cut.spectral:spectral_cut",
        "merging along spectral contours",
        Demands(300, tiles=False),
    ),
    "recursive": Method(cuts.RecursiveParameters, "cut.recursive:recursive_cut", "two-way cuts", WHOLE_FRAME),
    "k-way": Method(
        cuts.KWayParameters,
        "cut.kway:k_way_cut",
        "Yu's k-way cuts",
        WHOLE_FRAME._replace(bytes_per_pixel=300),
    ),
}


class Choice(NamedTuple):
    """The parameter that names a stage's method, its label, and the methods. The first is the default."""

    name: str
    title: str
    methods: dict[str, Method]


CHOICES: dict[Stage, Choice] = {
    "edges": Choice("edge_method", "Edges from", EDGE_METHODS),
    "affinity": Choice("link_method", "Links from", LINK_METHODS),
    "cut": Choice("cut_method", "Cut by", CUT_METHODS),
}
