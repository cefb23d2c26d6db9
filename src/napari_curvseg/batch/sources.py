"""From a file and the user's settings to a `Source`, and from that to a result."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from napari_curvseg import api
from napari_curvseg.batch.inputs import checksum, mask_for
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.images import count_series, read_image, read_stored, reading
from napari_curvseg.io.records import Source
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.stacks.result import Result


def sources_in(file: Path, given: Source, recorded: Sequence[Source] = ()) -> list[Source]:
    """A source for each series of the file, or for the one that is `given`.

    Other settings come from a `recorded` use of the very same file, or of no file in particular.
    """
    count = count_series(file)
    numbers = [given.series] if given.series is not None or count < 2 else list(range(count))
    digest, sources = _checksum(file), []
    for series in numbers:
        series = None if count == 1 and series == 0 else series
        earlier = next(
            (s for s in recorded if (s.checksum or digest, s.series) == (digest, series)), Source()
        )
        settings = earlier.settings | given.settings
        if "mask" in settings:
            mask = mask_for(file, Path(settings["mask"])).absolute()
            settings |= {"mask": str(mask), "mask_checksum": _checksum(mask)}
        sources.append(Source(file=str(file), checksum=digest, series=series, **settings))
    return sources


def _checksum(path: Path) -> str:
    with reading(path), step(0, 0):
        return checksum(path)


def read_source(source: Source, recipe: Recipe) -> tuple[Image, Any]:
    """The image and its mask."""
    image = read_image(source.file, source.axes, spacing=source.spacing, series=source.series)
    if source.mask is None:
        return image, None
    stored, shape = read_stored(source.mask), Layout(image, recipe).shape
    mask = stored.data
    if stored.rgb:  # painted in any colour
        mask = np.moveaxis(mask, stored.axes.index("C"), 0)[:3].any(0)
    mask = mask.squeeze()  # files differ in which axes of length 1 they keep
    return image, mask.reshape(shape) if mask.shape == tuple(n for n in shape if n > 1) else mask


def segment_source(source: Source, recipe: Recipe) -> Result:
    with step(0, 0.03, "Reading"):
        image, mask = read_source(source, recipe)
    with step(0.03, 1):
        return api.segment(image, recipe=recipe, mask=mask, n_segments=source.n_segments, tile=source.tile)
