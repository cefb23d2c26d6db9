"""Statistics of a plane's detail, block by block, and where that detail is a texture."""

from collections.abc import Iterator

import numpy as np

from napari_curvseg.engine.arrays import Floats, Mask
from napari_curvseg.engine.edges.appearance import slopes
from napari_curvseg.engine.progress import report
from napari_curvseg.engine.smoothing import blur, shrink

BLOCK, OCTAVES = 4, 3  # pixels along a block's side, and the octaves of detail that fit in it
FINEST = 9  # so many statistics come from the pixels themselves and the first octave
FINE, DETAIL, NEARBY = 0.6, 1.2, 1.8  # pixels of an octave (σ): its blur, its detail, and its surroundings
FLAT_SLOPE, FLAT_DETAIL = 0.004, 0.002  # of the intensity range; below these, the statistics level off
ELEMENTS, SHAPES = 2, 4  # blocks (σ): what is finer than the first is texture, and up to the second, shape
FAINTEST_TEXTURE = 0.02  # standard deviation, of the intensity range
MOST_SHAPE = 0.08  # the variance of the shapes in a texture, over that of its elements


def _statistics(picture: Floats) -> Iterator[Floats]:
    yield shrink(picture, (BLOCK, BLOCK))
    for octave in range(OCTAVES):
        report(0)
        fine = blur(picture, FINE)
        dy, dx = slopes(fine, (1, 1))
        squared = dy * dy + dx * dx + FLAT_SLOPE**2
        upright, slanted, slope = dy * dy - dx * dx, 2 * dy * dx, np.sqrt(squared)
        detail, usual = fine - blur(fine, DETAIL), blur(slope, NEARBY)
        size = abs(detail) + FLAT_DETAIL
        coherence = np.sqrt(blur(upright, NEARBY) ** 2 + blur(slanted, NEARBY) ** 2) / blur(squared, NEARBY)
        parts = np.log(slope), np.log(size), upright / squared, slanted / squared, coherence
        for part in (*parts, detail / size, np.maximum(detail, 0) / usual, slope / usual):
            yield shrink(part, [BLOCK >> octave] * 2)
        picture = shrink(fine, (2, 2))


def block_statistics(picture: Floats) -> Floats:
    """Lightness, then for each octave the detail's contrast, direction, coherence, sign and sparseness.

    The statistics lie along the last axis.
    """
    return np.stack(list(_statistics(picture)), -1)


def is_textured(channels: Floats) -> Mask:
    """The blocks around which the channels vary at a fine scale, and hardly at a coarser one."""
    means, squares = (shrink(part, (1, BLOCK, BLOCK)) for part in (channels, channels**2))
    smooth, smoother = (blur(means, sigma, (np.inf, 1, 1)) for sigma in (ELEMENTS, SHAPES))
    elements = blur((squares - means**2 + (means - smooth) ** 2).sum(0), SHAPES)
    shapes = blur(np.square(smooth - smoother).sum(0), SHAPES)
    return np.asarray((elements > FAINTEST_TEXTURE**2) & (shapes < MOST_SHAPE * elements))
