"""Units of length and time, as microscopes and their programs spell them."""

import math
import re
from typing import Any

_MICROMETRES = {
    **dict.fromkeys(["pm", "picometer", "picometre"], 1e-6),
    **dict.fromkeys(["å", "angstrom", "ångström"], 1e-4),
    **dict.fromkeys(["nm", "nanometer", "nanometre"], 1e-3),
    **dict.fromkeys(["μm", "âμm", "um", "μ", "micron", "micrometer", "micrometre"], 1.0),
    **dict.fromkeys(["mm", "millimeter", "millimetre"], 1e3),
    **dict.fromkeys(["cm", "centimeter", "centimetre"], 1e4),
    **dict.fromkeys(["in", "inch", "inche"], 25400.0),
    **dict.fromkeys(["dm", "decimeter", "decimetre"], 1e5),
    **dict.fromkeys(["m", "meter", "metre"], 1e6),
}
_SECONDS = {
    **dict.fromkeys(["ns", "nanosecond"], 1e-9),
    **dict.fromkeys(["μs", "us", "usec", "μsec", "microsecond"], 1e-6),
    **dict.fromkeys(["ms", "msec", "millisecond"], 1e-3),
    **dict.fromkeys(["s", "sec", "second"], 1.0),
    **dict.fromkeys(["min", "minute"], 60.0),
    **dict.fromkeys(["h", "hr", "hour"], 3600.0),
    **dict.fromkeys(["d", "day"], 86400.0),
}


def unit_size(axis: str, unit: Any) -> float:
    """The unit in seconds along T and in micrometres otherwise; 0 if it is no such unit."""
    factors = _SECONDS if axis == "T" else _MICROMETRES
    name = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(unit))  # ImageJ's escapes
    name = name.strip().casefold()
    return factors.get(name, factors.get(name.removesuffix("s"), 0))


def step_along(axis: str, size: Any, unit: Any) -> float | None:
    """A step in seconds along T and in micrometres otherwise; None if it has no physical meaning."""
    step = abs(float(size or 0)) * unit_size(axis, unit)
    return float(f"{step:.12g}") if 0 < step < math.inf else None
