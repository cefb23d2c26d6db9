"""Presets: named sets of values that differ from the parameters' defaults. The TOML files here hold them."""

import tomllib
from importlib.resources import files
from typing import Any


def _tables(name: str) -> dict[str, dict[str, Any]]:
    return tomllib.loads(files(__name__).joinpath(f"{name}.toml").read_text("utf-8"))


WITH_NETWORK = "network", "both"  # the edge methods that run it
_NETWORK = _tables("network")["network"]
_FIRST_RELEASE = _tables("0.1")
PRESETS = {name: _NETWORK | own if "network_kind" in own else own for name, own in _tables("latest").items()}
NUCLEI_METHODS = _tables("nuclei_methods")


def filter_values(preset: str) -> dict[str, Any]:
    """What a preset sets when its edges come from the oriented filters. Empty if they never do."""
    return _FIRST_RELEASE["defaults"] | _FIRST_RELEASE[preset] if preset in _FIRST_RELEASE else {}


def preset_values(preset: str, release: object = "latest", edge_method: object = None) -> dict[str, Any]:
    """What a preset sets in a release, for its own edge method or for another.

    The network's contours and the filters' need different cuts, so the values follow that choice.
    """
    latest = PRESETS[preset]
    if edge_method in WITH_NETWORK:
        return latest if "network_kind" in latest or preset == "auto" else latest | _NETWORK
    if release == "0.1":
        return filter_values(preset) or latest
    if edge_method is not None and "network_kind" in latest and preset in _FIRST_RELEASE:
        return _FIRST_RELEASE[preset] | {"network_kind": latest["network_kind"]}
    return latest
