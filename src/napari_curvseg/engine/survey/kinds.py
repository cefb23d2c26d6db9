"""Which kind of image a patch shows, from a few measures that do not depend on its gain."""

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Floats, Mask
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.smoothing import blur, shrink

SIDE = 448  # pixels that a measure looks at
VARIANTS = {"bright-membranes": "boundary-map", "nuclei": "dark-nuclei"}


def blobs(grey: Floats, height: float) -> tuple[Mask, Floats, Floats]:
    """What lies above a share of the way from dark to bright, and its pieces' areas and perimeters."""
    dark, bright = np.percentile(grey[::3, ::3], [5, 99.7])
    if bright - dark < 0.2:  # nearly all was noise, which blurring has flattened: the pieces are few
        bright = grey.max()
    above = grey > dark + height * (bright - dark)
    pieces, count = ndi.label(np.pad(above, 1))
    faces = [
        np.maximum(a, b)[a != b] for a, b in ((pieces[1:], pieces[:-1]), (pieces[:, 1:], pieces[:, :-1]))
    ]
    areas, perimeters = (
        np.bincount(x, minlength=count + 1)[1:] for x in (pieces.ravel(), np.concatenate(faces))
    )
    return above, areas.astype(float), perimeters * np.pi / 4


def _shows_nuclei(grey: Floats) -> bool:
    """Bright, round pieces on a background that is mostly level."""
    smooth = blur(grey, 2)
    for height, most, least in ((0.12, 0.6, 0.12), (0.3, 0.5, 0.28)):
        above, areas, perimeters = blobs(smooth, height)
        if (
            not 0 < above.mean() < most
            or np.average(4 * np.pi * areas / perimeters**2, weights=areas) < least
        ):
            return False
    return True


def _lines(grey: Floats) -> tuple[float, float]:
    """The skew of the fine detail (bright lines: positive, dark ones: negative), and its amplitude."""
    blurs = [blur(grey, sigma) for sigma in (1, 2, 4)]
    bands = [blurs[0] - blurs[1], blurs[1] - blurs[2]]
    even = np.stack([band / (blur(abs(band), 12) + 0.3 * abs(band).mean() + 1e-9) for band in bands])
    return float(np.mean(even * abs(even)) / (np.mean(even**2) + 1e-9)), float(abs(bands[0]).mean())


def _colourfulness(patch: Frame) -> float:
    """How much the hue varies, beside the brightness. A single dye, of any colour, gives 0."""
    if not patch.rgb:
        return 0
    channels = [shrink(patch.channel(index), (2, 2)) for index in range(3)]
    detail = np.stack([(channel - blur(channel, 8)).ravel() for channel in channels])
    powers = np.linalg.eigvalsh(detail @ detail.T).clip(0)
    return float(np.sqrt(powers[:2].sum() / (powers[2] + 1e-9)))


def choose_preset(patch: Frame) -> str:
    grey = patch.middle(2 * SIDE).grey()
    if _shows_nuclei(grey):
        return "nuclei"
    if _shows_nuclei(-grey):
        return "dark-nuclei"
    near = patch.middle(SIDE)
    (skew, amplitude), colour = _lines(near.grey()), _colourfulness(near)
    if min(patch.shape) >= SIDE:  # the lines of a much magnified image show only from afar
        skew = max(skew, _lines(shrink(patch.grey(), (4, 4)))[0], key=abs)
    if colour > 0.03:  # photographs and grains have lines too, so it takes clearer ones
        lined = skew > 0.2 or (skew < -0.055 and colour < 0.12 - skew)
    else:
        if (-0.11 if amplitude > 0.028 else -0.08) < skew < -0.012:  # membranes, all but drowned in texture
            return "electron-microscopy"
        lined = abs(skew) > 0.08 or (skew > 0 and _is_smooth(patch))
    return ("bright-membranes" if skew > 0 else "dark-membranes") if lined else "regions"


def _roughness(patch: Frame, diameter: float) -> float:
    """The detail as fine as a thin wall, beside all that is finer than a cell."""
    factor = max(int(diameter / 26), 1)
    grey, diameter = shrink(patch.grey(), (factor, factor)), diameter / factor
    fine, coarse = (
        abs(grey - blur(grey, sigma)).mean() for sigma in (max(0.027 * diameter, 0.7), 0.6 * diameter)
    )
    return float(fine / coarse) if coarse > 1e-4 else np.inf


def _is_smooth(patch: Frame) -> bool:
    """Whether it has no noise, down to single pixels."""
    return _roughness(patch.middle(SIDE), 26) < 0.025


def variant(patch: Frame, preset: str, diameter: float) -> str:
    """The preset, or its variant if the patch plainly shows that.

    Walls with no noise and no thin lines are a computed map, in which the filters would find nothing.
    """
    if preset == "bright-membranes" and _is_smooth(patch) and _roughness(patch, diameter) < 0.09:
        return VARIANTS[preset]
    if preset == "nuclei" and _shows_nuclei(-patch.grey()) and not _shows_nuclei(patch.grey()):
        return VARIANTS[preset]
    return preset
