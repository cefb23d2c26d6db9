"""Labels as a zip of ImageJ ROIs."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from roifile import ROI_TYPE, ImagejRoi
from scipy import ndimage
from skimage.measure import find_contours

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import report
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.images import PathLike
from napari_curvseg.io.labels import as_image
from napari_curvseg.io.recipes import recipe_text
from napari_curvseg.io.whole import whole
from napari_curvseg.stacks.image import Image

MAX_SIDE = 16_384
_MOVE, _LINE, _CLOSE = 0, 1, 4  # the steps of a composite ROI's path


def write_rois(
    path: PathLike, labels: Any, image: Image, recipe: Recipe | None = None, *, overwrite: bool = False
) -> None:
    """Write one ROI for each cell in each plane, named by its label, for ImageJ's ROI Manager.

    The ROIs follow the pixels' edges, so ImageJ measures exactly the labelled pixels.
    """
    stack = as_image(labels, image)
    if max(stack.data.shape[-2:]) > MAX_SIDE:
        raise CurvsegError(
            f"ROIs are written for planes of up to {MAX_SIDE:,} pixels a side: use the labels."
        )
    planes = list(np.ndindex(stack.data.shape[:-2]))
    with whole(Path(path), overwrite) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = recipe_text(recipe).encode()
        for done, index in enumerate(planes):
            lengths = zip(stack.axes, index, stack.data.shape, strict=False)
            place = {axis: at + 1 for axis, at, length in lengths if length > 1}
            for label, roi in _rois(np.asarray(stack.data[index])):
                report(done / len(planes))
                roi.name = "-".join([str(label), *(f"{axis.lower()}{at}" for axis, at in place.items())])
                if len(place) == 1 and "C" not in image.axes:  # a plain stack, not a hyperstack
                    (roi.position,) = place.values()
                else:
                    roi.z_position, roi.t_position = place.get("Z", 0), place.get("T", 0)
                archive.writestr(f"{roi.name}.roi", roi.tobytes())


def _rois(plane: np.ndarray) -> Iterator[tuple[int, ImagejRoi]]:
    ids = np.union1d(np.unique(plane), np.zeros(1, plane.dtype))
    for label, box in zip(ids[1:], ndimage.find_objects(np.searchsorted(ids, plane)), strict=True):
        rows, columns = box
        roi = ImagejRoi(top=rows.start, bottom=rows.stop, left=columns.start, right=columns.stop)
        rings = [_corners(ring) for ring in find_contours(np.pad(plane[box] == label, 1), 0.5)]
        if len(rings) == 1:
            roi.roitype, roi.integer_coordinates, roi.n_coordinates = ROI_TYPE.TRACED, rings[0], len(rings[0])
        else:  # holes, or several pieces
            steps = np.concatenate([_path(ring + np.array([roi.left, roi.top])) for ring in rings])
            roi.roitype, roi.multi_coordinates, roi.shape_roi_size = ROI_TYPE.RECT, steps, len(steps)
        yield label, roi


def _corners(ring: np.ndarray) -> np.ndarray:
    """From a closed contour through the middles of pixel edges, the (x, y) of the corners where it turns."""
    corners = np.floor((ring[:-1] + ring[1:]) / 2).astype(np.int32)[:, ::-1]
    turns = (np.roll(corners, 1, axis=0) != np.roll(corners, -1, axis=0)).all(axis=1)
    return np.asarray(corners[turns])


def _path(corners: np.ndarray) -> np.ndarray:
    steps = np.column_stack([[_MOVE] + [_LINE] * (len(corners) - 1), corners])
    return np.append(steps, _CLOSE).astype(np.float32)
