"""Labels as a zip of ImageJ ROIs."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy
import skimage
from roifile import ROI_TYPE, ImagejRoi

from napari_curvseg.engine.arrays import Ints, Mask
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import report, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.atomic import PathLike, atomic_write
from napari_curvseg.io.labels import label_stack
from napari_curvseg.io.records import ZIP_MEMBER, Source, record_text
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.blocks import read_blocks

MAX_SIDE = 2**15 - 1  # ROI files hold 16-bit coordinates
LONGEST_COMMENT = 2**16 - 1  # bytes, in a zip
_MOVE, _LINE, _CLOSE = 0, 1, 4  # the steps of a composite ROI's path


def write_rois(
    path: PathLike,
    labels: Any,
    image: Any,
    recipe: Recipe | None = None,
    *,
    inputs: Sequence[Source] = (),
    overwrite: bool = False,
) -> None:
    """Write one ROI for each cell in each plane, named by its label, for ImageJ's ROI Manager.

    The ROIs follow the pixels' edges, so ImageJ measures exactly the labelled pixels.
    """
    image = as_image(image)
    stack = label_stack(labels, image)
    if max(stack.data.shape[-2:]) > MAX_SIDE:
        raise CurvsegError(
            f"ROIs are written for planes of up to {MAX_SIDE:,} pixels a side: use the labels."
        )
    planes = list(np.ndindex(stack.data.shape[:-2]))
    with (
        atomic_write(Path(path), overwrite) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        record = record_text(recipe, inputs).encode()
        if len(record) > LONGEST_COMMENT:  # as with a taught network's weights
            archive.writestr(ZIP_MEMBER, record)
        else:
            archive.comment = record
        for done, index in enumerate(planes):
            lengths = zip(stack.axes, index, stack.data.shape, strict=False)
            place = {axis: at + 1 for axis, at, length in lengths if length > 1}
            for label, roi in _rois(stack.data[index]):
                report(done / len(planes))
                roi.name = "-".join([str(label), *(f"{axis.lower()}{at}" for axis, at in place.items())])
                if len(place) == 1 and "C" not in image.axes:  # a plain stack, not a hyperstack
                    (roi.position,) = place.values()
                else:
                    roi.z_position, roi.t_position = place.get("Z", 0), place.get("T", 0)
                archive.writestr(f"{roi.name}.roi", roi.tobytes())


def _rois(plane: Any) -> Iterator[tuple[int, ImagejRoi]]:
    """Trace the cells that begin in one block of the plane, and then those of the next."""
    boxes: dict[int, Ints] = {}  # top, left, bottom and right
    groups = []
    with step(0, 0):
        for window, block in read_blocks(plane):
            ids = np.union1d(block[:, 1:][block[:, 1:] != block[:, :-1]], np.pad(block[:, 0], 1))
            groups.append([label for label in map(int, ids[1:]) if label not in boxes])
            origin = np.array([part.start for part in window] * 2)
            for label, (y, x) in zip(
                ids[1:], scipy.ndimage.find_objects(np.searchsorted(ids, block)), strict=True
            ):
                box = np.add(origin, (y.start, x.start, y.stop, x.stop))
                boxes[int(label)] = _around([box, boxes[label]]) if label in boxes else box
    for group in filter(None, groups):
        y0, x0, y1, x1 = _around([boxes[label] for label in group])
        block = np.asarray(plane[y0:y1, x0:x1])
        for label in group:
            top, left, bottom, right = boxes[label].tolist()
            yield label, _traced(block[top - y0 : bottom - y0, left - x0 : right - x0] == label, top, left)


def _around(boxes: list[Ints]) -> Ints:
    return np.concatenate([np.min(boxes, 0)[:2], np.max(boxes, 0)[2:]])


def _traced(cell: Mask, top: int, left: int) -> ImagejRoi:
    roi = ImagejRoi(top=top, left=left, bottom=top + cell.shape[0], right=left + cell.shape[1])
    rings = [_corners(ring) for ring in skimage.measure.find_contours(np.pad(cell, 1), 0.5)]
    if len(rings) == 1:
        roi.roitype, roi.integer_coordinates, roi.n_coordinates = ROI_TYPE.TRACED, rings[0], len(rings[0])
    else:  # holes, or several pieces
        steps = np.concatenate([_path(np.add(ring, (left, top))) for ring in rings])
        roi.roitype, roi.multi_coordinates, roi.shape_roi_size = ROI_TYPE.RECT, steps, len(steps)
    return roi


def _corners(ring: np.ndarray) -> np.ndarray:
    """From a closed contour through the middles of pixel edges, the (x, y) of the corners where it turns."""
    corners = np.floor((ring[:-1] + ring[1:]) / 2).astype(np.int32)[:, ::-1]
    turns = (np.roll(corners, 1, axis=0) != np.roll(corners, -1, axis=0)).all(axis=1)
    return np.asarray(corners[turns])


def _path(corners: np.ndarray) -> np.ndarray:
    steps = np.column_stack([[_MOVE] + [_LINE] * (len(corners) - 1), corners])
    return np.append(steps, _CLOSE).astype(np.float32)
