"""Pixel sizes and frame intervals, as the programs that write TIFF state them."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import tifffile
from tifffile import RESUNIT, TiffFile

from napari_curvseg.io.stored import Steps
from napari_curvseg.io.units import step_along, unit_size

PRINTED_PIXEL = 20.0  # µm. Bare resolution tags coarser than this (72 to 1,200 dpi) are meant for paper.
PRINTED_DPI = (1, 72, 75, 96, 100, 120, 144, 150, 180, 200, 220, 240, 300, 350, 400, 500, 600, 1200)
_TAG_UNITS = {
    RESUNIT.INCH: "inch",
    RESUNIT.CENTIMETER: "cm",
    RESUNIT.MILLIMETER: "mm",
    RESUNIT.MICROMETER: "um",
}


def stated_steps(file: TiffFile, page: Any) -> Steps:
    """The steps that the writing program states, and else those of the page's resolution tags."""
    tagged = _resolution(page, _TAG_UNITS.get(page.resolutionunit))
    steps: Steps = {axis: size for axis, size in tagged.items() if size and size < PRINTED_PIXEL}
    for flag, program in _PROGRAMS.items():
        if getattr(file, flag):
            with suppress(KeyError, TypeError, ValueError):  # notes that we cannot follow spoil no pixels
                steps |= {axis: size for axis, size in program(file).items() if size}
    return steps


def imagej_scale(file: TiffFile) -> Steps:
    """The pixel's proportions in an ImageJ file whose unit is none of length."""
    metadata = file.imagej_metadata or {}
    if not metadata or unit_size("X", metadata.get("unit")):
        return {}
    scale = _resolution(file.pages.first, "um") | {"Z": step_along("Z", metadata.get("spacing"), "um")}
    return {} if {*scale.values()} <= {1, None} else scale


def _resolution(page: Any, unit: Any) -> Steps:
    return {
        axis: step_along(axis, dots and 1 / dots, unit)
        for axis, dots in zip("XY", page.resolution, strict=True)
    }


def _shaped(file: Any) -> Steps:
    """tifffile's own description, which holds ImageJ's or OME's keys if a script asked for neither format."""
    stated, *others = file.shaped_metadata
    if others and any(other != stated for other in others):
        return {}
    steps = {
        axis: step_along(axis, stated.get(f"PhysicalSize{axis}"), stated.get(f"PhysicalSize{axis}Unit", "um"))
        for axis in "ZYX"
    }
    steps["T"] = step_along("T", stated.get("TimeIncrement"), stated.get("TimeIncrementUnit", "s"))
    if isinstance(stated.get("spacing", 0), int | float) and file.pages.first.resolution != (1, 1):
        steps |= {axis: size for axis, size in _imagej_keys(stated, file.pages.first).items() if size}
    return steps


def _imagej(file: Any) -> Steps:
    return _imagej_keys(file.imagej_metadata, file.pages.first)


def _imagej_keys(metadata: dict[str, Any], page: Any) -> Steps:
    unit = metadata.get("unit")
    depth, depth_unit = metadata.get("spacing"), metadata.get("zunit", unit)
    # Where ImageJ took its pixel size from another program's tags, it kept their description as Info.
    described = re.search(r'PhysicalSizeZ="([\d.eE+-]+)"(?: \w+ZUnit="(.+?)")?', str(metadata.get("Info")))
    if depth is None and described:
        depth, depth_unit = described[1], described[2] or "um"
    steps = _resolution(page, unit) | {"Y": _resolution(page, metadata.get("yunit", unit))["Y"]}
    if unit in ("inch", "cm") and np.isclose(25400 / (steps["X"] or np.inf), PRINTED_DPI, rtol=1e-3).any():
        steps = {}
    interval = step_along("T", metadata.get("finterval"), metadata.get("tunit", "s"))
    return steps | {"Z": step_along("Z", depth, depth_unit), "T": interval}


def _metaseries(file: Any) -> Steps:
    """MetaMorph's TIFF, in which each page states where and when it was taken."""
    first, last = (
        tifffile.tifffile.metaseries_description_metadata(file.pages.get(index).aspage().description)[
            "PlaneInfo"
        ]
        for index in (0, len(file.pages) - 1)
    )
    unit, gaps = (
        first.get("spatial-calibration-state") and first.get("spatial-calibration-units"),
        len(file.pages) - 1,
    )
    steps = {axis: step_along(axis, first.get(f"spatial-calibration-{axis.lower()}"), unit) for axis in "YX"}
    if gaps and "z-position" in first:
        steps["Z"] = step_along("Z", (last["z-position"] - first["z-position"]) / gaps, "um")
    if gaps and (time := "acquisition-time-local") in first:
        steps["T"] = step_along("T", (last[time] - first[time]).total_seconds() / gaps, "s")
    return steps


def _stk(file: Any) -> Steps:
    """MetaMorph's stack."""
    metadata = file.stk_metadata
    unit = metadata.get("SpatialCalibration") and metadata.get("CalibrationUnits")
    steps = {axis: step_along(axis, metadata.get(f"{axis}Calibration"), unit) for axis in "YX"}
    steps["Z"] = step_along("Z", np.median(metadata.get("ZDistance", 0)), "um")
    if len(times := metadata.get("TimeCreated", ())) > 1:  # in milliseconds since midnight
        steps["T"] = step_along("T", np.median(np.diff(times.astype(float))), "ms")
    return steps


def _micromanager(file: Any) -> Steps:
    tag = file.pages.first.tags.valueof("MicroManagerMetadata")
    summary = (file.micromanager_metadata or {}).get("Summary", {})
    size = (tag.get("PixelSizeUm") if isinstance(tag, dict) else None) or summary.get("PixelSize_um")
    steps = {axis: step_along(axis, size, "um") for axis in "YX"}
    return steps | {
        "Z": step_along("Z", summary.get("z-step_um"), "um"),
        "T": step_along("T", summary.get("Interval_ms"), "ms"),
    }


def _lsm(file: Any) -> Steps:
    steps = {axis: step_along(axis, file.lsm_metadata.get(f"VoxelSize{axis}"), "m") for axis in "ZYX"}
    return steps | {"T": step_along("T", file.lsm_metadata.get("TimeIntervall"), "s")}


def _fei(file: Any) -> Steps:
    scan = file.fei_metadata.get("Scan", {})
    return {
        "Y": step_along("Y", scan.get("PixelHeight"), "m"),
        "X": step_along("X", scan.get("PixelWidth"), "m"),
    }


def _zeiss_sem(file: Any) -> Steps:
    _, size, unit = file.sem_metadata.get("ap_image_pixel_size", ("", 0, ""))
    return {axis: step_along(axis, size, unit) for axis in "YX"}


def _aperio(file: Any) -> Steps:
    size = re.search(r"\|MPP = ([\d.]+)", file.pages.first.description)
    return {axis: step_along(axis, size and size[1], "um") for axis in "YX"}


_PROGRAMS = {  # later ones overrule earlier ones
    "is_shaped": _shaped,
    "is_svs": _aperio,
    "is_sem": _zeiss_sem,
    "is_fei": _fei,
    "is_lsm": _lsm,
    "is_stk": _stk,
    "is_metaseries": _metaseries,
    "is_micromanager": _micromanager,
    "is_imagej": _imagej,
}
