"""What a picture of regions shows: a mosaic of textures, a photograph, or grains of some typical size."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from skimage.util import view_as_blocks

from napari_curvseg.engine.arrays import Array, Floats
from napari_curvseg.engine.edges.appearance import SHADE, colours, slopes
from napari_curvseg.engine.edges.texture_areas import LEAST_DIAMETER, WORKING_DIAMETER, texture_areas
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.network.impression import impression
from napari_curvseg.engine.network.shown import Shown
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.smoothing import blur
from napari_curvseg.engine.survey.trials import SMALLEST, Trial, segment_widths, settled, trial_cut

REGION_KINDS = "regions", "photographs"
USUAL = 27  # pixels; suits pictures whose boundaries are a few pixels wide
ACROSS, LEAST_SIDE = 12, 200  # diameters along a trial's side, and its least side in pixels
TEXTURE_SIDE = 640  # pixels
MOSAIC = 0.85  # share of a picture; if textures that meet fill more, they are its regions
JUDGED_SIDE, BLOCK = 640, 32  # pixels of a picture that may be a photograph, and of its parts
DETAIL, PATCHES = 0.7, 3  # pixels (σ): the steps in lightness and those in hue
NO_DETAIL, NO_HUE = 0.001, 0.01  # slopes below these level off

# Fitted to labelled images:
START = 1.25  # times the network's diameter, which follows the smaller grains
SKEW = 0.4  # how far a trial's mean width exceeds the true median, for each unit of the widths' variation
PHOTOGRAPH = 14.5  # diameters along the side of a square as large as a photograph
UNEVEN = 0.22  # the least spread of the log of a photograph's finest detail, from block to block
SHARPER = 0.47, 4  # the range of a colour photograph's steepest slopes of lightness over those of hue

# Those of release 0.1:
DOMINANT = 0.35  # share of a trial; beside a region so large, no width is typical
MISFIT = 0.65, 1.6  # of USUAL: the least width of the smaller regions, and the greatest of the median


def _steepness(channels: Floats, sigma: float) -> Floats:
    parts = slopes(blur(channels, sigma, (np.inf, 1, 1)), (1, 1))
    return np.asarray(sigma * np.sqrt(np.square(parts).sum((0, 1))))


def _blocks(plane: Array) -> Array:
    """The pixels of each whole block in a row."""
    whole = plane[: len(plane) // BLOCK * BLOCK, : plane.shape[1] // BLOCK * BLOCK]
    return np.asarray(view_as_blocks(whole, (BLOCK, BLOCK))).reshape(-1, BLOCK * BLOCK)


def is_photograph(patch: Frame) -> bool:
    """Whether a picture in colour has light and shade, and finer detail in some parts than in others.

    A polished specimen lies in one plane, so its detail is even, and its grains differ mostly in hue.
    """
    if not patch.rgb or min(patch.shape) < 2 * BLOCK:
        return False
    thinned = (slice(None, None, -(-min(patch.shape) // JUDGED_SIDE)),) * 2
    mask = None if patch.mask is None else patch.mask[thinned]
    patch = replace(patch, pixels=patch.pixels[:, *thinned], mask=mask)
    picture = colours(patch)
    detail, hue = (
        _blocks(_steepness(np.log(picture[:1] + SHADE), DETAIL)),
        _blocks(_steepness(picture[1:], PATCHES)),
    )
    if patch.valid is not None:
        detail, hue = (rows[_blocks(patch.valid).all(1)] for rows in (detail, hue))
    if not len(detail):
        return False
    uneven = np.log(np.percentile(detail, 25, axis=1) + NO_DETAIL).std() > UNEVEN
    return bool(
        uneven and SHARPER[0] < np.percentile(detail, 98) / (np.percentile(hue, 98) + NO_HUE) < SHARPER[1]
    )


def _mosaic_diameter(patch: Frame) -> float | None:
    """That of the areas, if the picture is made of a few textures."""
    textures = texture_areas(patch.middle(TEXTURE_SIDE), LEAST_DIAMETER, MOSAIC)
    if textures and np.mean(textures.labels > 0) > MOSAIC:
        return float(np.clip(textures.diameter, LEAST_DIAMETER, WORKING_DIAMETER))
    return None


def _widths(patch: Frame, diameter: float, across: int = ACROSS, presets_of: str = "latest") -> Floats:
    recipe = Recipe(preset="regions", presets_of=presets_of, diameter=max(diameter, SMALLEST))
    return segment_widths(trial_cut(patch.middle(max(int(across * diameter), LEAST_SIDE)), recipe))


def _grain_diameter(patch: Frame) -> float:
    """The network's estimate, corrected by trials. Their mean width is steadier than their median."""

    def measure(diameter: float) -> Trial:
        if len(widths := _widths(patch, diameter)) < 2:
            return Trial(diameter)
        return Trial(float(widths.mean() / (1 + SKEW * widths.std() / widths.mean())))

    return settled(measure, START * impression(Shown.of(patch)).diameter).diameter


def _first_release_diameter(patch: Frame) -> float:
    """`USUAL`, unless a trial's regions are plainly smaller or larger."""
    if len(first := _widths(patch, USUAL, 9, "0.1")) < 2:
        return USUAL
    median, smaller = (
        float(np.median(first)),
        np.percentile(first, 30, weights=first**2, method="inverted_cdf"),
    )
    uneven = first.max() ** 2 > DOMINANT * np.sum(first**2)
    if smaller > MISFIT[0] * USUAL and (uneven or median < MISFIT[1] * USUAL):
        return USUAL
    second = _widths(patch, median, 12, "0.1")
    return max(float(np.median(second)), SMALLEST) if len(second) > 1 else median


def choose_regions(
    patches: Sequence[Frame], kinds: Sequence[str], presets_of: str
) -> tuple[str, list[float]]:
    """One of some `REGION_KINDS`, and each patch's diameter."""
    if "regions" in kinds and presets_of == "0.1":
        return "regions", list(map(_first_release_diameter, patches))
    if "regions" not in kinds or (
        "photographs" in kinds and np.mean(list(map(is_photograph, patches))) > 0.5
    ):
        sides = [float(np.prod(patch.shape)) ** 0.5 for patch in patches]
        return "photographs", [max(side / PHOTOGRAPH, USUAL) for side in sides]
    return "regions", [_mosaic_diameter(patch) or _grain_diameter(patch) for patch in patches]
