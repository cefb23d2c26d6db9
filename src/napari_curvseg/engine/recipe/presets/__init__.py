"""Presets: named sets of values that differ from the parameters' defaults. The TOML files here hold them."""

import tomllib
from importlib.resources import files
from typing import Any


def _tables(name: str) -> dict[str, dict[str, Any]]:
    return tomllib.loads(files(__name__).joinpath(f"{name}.toml").read_text("utf-8"))


PRESETS = _tables("latest")
NUCLEI_METHODS = _tables("nuclei_methods")
_FIRST_RELEASE = _tables("0.1")


def preset_values(preset: str, release: object = "latest") -> dict[str, Any]:
    """What a preset sets in a release. One that is newer than the release has its latest values."""
    if release == "0.1" and preset in _FIRST_RELEASE:
        return _FIRST_RELEASE["defaults"] | _FIRST_RELEASE[preset]
    return PRESETS[preset]
