"""A small picture of a project's outlines, for the review list and the report."""

import io

from napari_curvseg.io.outlines import outlined
from napari_curvseg.project import Project

SIDE = 480  # pixels
MOST_CELLS = 40  # along a side; a larger image shows its centre
LARGEST_WINDOW = 4096  # pixels a side that are read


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
    picture = outlined(frame, labels, SIDE).convert("RGB")
    picture.save(content := io.BytesIO(), "JPEG", quality=70, subsampling=0)
    return content.getvalue()
