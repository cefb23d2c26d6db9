"""The presets for cells."""

from typing import Any

_MEMBRANES = {
    "length_weight": 0.57,
    "strength_weight": 0.65,
    "faintness_weight": 1.1,
    "unseen": 0.1,
    "adaptation": 2.7,
}

_NUCLEI = {
    "edge_method": "nuclei",
    "width": 0.06,
    "elongation": 2.0,
    "gap": 0.6,
    "bend": 0.15,
    "completion_weight": 0.3,
    "contour_weight": 10.0,
    "depth_weight": 15.0,
    "size_weight": 0.4,
    "length_weight": 0.5,
    "threshold": 0.95,
}

# A border counts by how far its lowest pass rises above the two basins, whatever their size.
_BY_DEPTH = {"size_weight": 0.0, "empty_width": 0.0, "agreement_weight": 0.0, "gamma": 1.0}

PRESETS: dict[str, dict[str, Any]] = {
    "bright-membranes": {**_MEMBRANES, "boundary": "bright-ridge"},
    "dark-membranes": {**_MEMBRANES, "boundary": "dark-ridge"},
    "electron-microscopy": {
        **_BY_DEPTH,
        "boundary": "dark-ridge",
        "width": 0.07,
        "elongation": 2.8,
        "contrast_window": 0.6,
        "contrast_floor": 0.02,
        "gap": 0.3,
        "line_weight": 0.08,
        "brightness_weight": 1.0,
        "contour_weight": 50.0,
        "affinity_weight": 0.2,
        "depth_weight": 6.6,
        "strength_weight": 2.4,
        "length_weight": 0.25,
        "threshold": 6.1,
    },
    "nuclei": _NUCLEI,
    "dark-nuclei": {**_NUCLEI, "dark_nuclei": True},
    "boundary-map": {
        **_BY_DEPTH,
        "boundary": "map",
        "gap": 0.4,
        "completion_weight": 1.0,
        "contour_weight": 50.0,
        "affinity_weight": 0.2,
        "depth_weight": 10.0,
        "length_weight": 0.0,
        "threshold": 1.18,
    },
}
