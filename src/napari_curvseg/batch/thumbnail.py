"""A small picture of a project's outlines, for the review list and the report."""

import io

import numpy as np
import PIL.Image

from napari_curvseg.project import Project

SIDE = 480  # pixels, at most
MOST_CELLS = 40  # along a side; a larger image shows its centre
LARGEST_WINDOW = 4096  # pixels a side that are read
ON_GREY, ON_COLOUR = (255, 0, 160), (0, 255, 0)


def thumbnail(project: Project) -> bytes:
    """A JPEG of the middle plane of the middle frame."""
    layout = project.result.layout
    index = layout.indices[len(layout.indices) // 2]
    side = min(int(MOST_CELLS * layout.recipe.diameter_in_pixels(layout.pixel_size)), LARGEST_WINDOW)
    sides = (1, side, side)[-len(layout.space) :]
    window = [
        slice(max(n - s, 0) // 2, min((n + s) // 2, n))
        for n, s in zip(layout.frame_shape, sides, strict=True)
    ]
    frame, labels = (
        layout.frame(index, window),
        layout.annotation(project.labels, "label image", index, window),
    )
    shape = labels.shape[-2:]
    counts = [max(round(n * SIDE / max(shape)), 1) for n in shape]
    shown = frame.colour().reshape(*shape, 3) if frame.rgb else frame.grey().clip(0, 1).reshape(shape)
    resized = PIL.Image.fromarray((255 * shown).astype(np.uint8)).resize(
        (counts[1], counts[0]), PIL.Image.Resampling.BOX
    )
    picture, colour = np.array(resized.convert("RGB")), ON_COLOUR if frame.rgb else ON_GREY
    rows, columns = (
        ((np.arange(count) + 0.5) * n / count).astype(int) for n, count in zip(shape, counts, strict=True)
    )
    labels = labels.reshape(shape)[rows][:, columns]
    picture[:-1][labels[:-1] != labels[1:]] = colour
    picture[:, :-1][labels[:, :-1] != labels[:, 1:]] = colour
    PIL.Image.fromarray(picture).save(content := io.BytesIO(), "JPEG", quality=70, subsampling=0)
    return content.getvalue()
