"""What tracking keeps of one frame: a row for each cell, and which cells touch."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from napari_curvseg.engine.affinity.pairs import sum_pairs
from napari_curvseg.engine.arrays import Array, Floats, Ints, Mask, Spacing
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.errors import CurvsegError

WIDEST_LINE = 4  # pixels along X: cells with no more background between them touch, as across a drawn outline
ENCLOSED = 0.8  # a cell with this share of its outline against other cells lies inside a tissue
SAMPLES = {2: 8, 3: 5}  # across a cell, by which overlaps are counted
LONE_PITCH = 3  # diameters that stand for the distance between neighbours where there are none


def elongations(moments: Floats) -> Floats:
    """The direction and amount of elongation, as a vector that is 0 for a round cell."""
    ndim = moments.shape[-1]
    scaled = moments / np.einsum("nii->n", moments)[:, None, None] - np.eye(ndim) / ndim
    return np.asarray(scaled.reshape(len(moments), ndim * ndim))


@dataclass(frozen=True, eq=False)
class Cells:
    """One frame's cells in the order of their `ids`, with lengths in the units of the spacing.

    `moments` holds each cell's covariance matrix. `contacts` has the two rows of each pair that touches,
    and `contact_sizes` the end-to-end length of their junction, or in 3D its area. `covered` is the share of
    a cell's outline that other cells touch. `extent` is the size of the field of view.
    """

    ids: Ints
    sizes: Floats
    centres: Floats
    moments: Floats
    brightness: Floats | None
    on_border: Mask
    covered: Floats
    contacts: Ints
    contact_sizes: Floats
    extent: Floats

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def ndim(self) -> int:
        return len(self.extent)

    @property
    def diameters(self) -> Floats:
        """Those of the discs or balls of the cells' sizes."""
        return np.asarray((self.sizes * 2 * self.ndim / np.pi) ** (1 / self.ndim))

    @property
    def shapes(self) -> Floats:
        return elongations(self.moments)

    @cached_property
    def typical_size(self) -> float:
        """The median size, counting cells by their diameter so that specks do not decide it."""
        if not len(self):
            return 1
        return float(np.quantile(self.sizes, 0.5, weights=self.diameters, method="inverted_cdf"))

    @cached_property
    def pitch(self) -> float:
        """The usual distance between neighbours."""
        diameter = float((self.typical_size * 2 * self.ndim / np.pi) ** (1 / self.ndim))
        if len(self) < 3:
            return LONE_PITCH * diameter
        return max(diameter, float(np.median(self.nearest(self.centres, 3)[0][:, 1:])))

    @property
    def enclosed(self) -> Mask:
        return (self.covered >= ENCLOSED) & ~self.on_border

    @cached_property
    def is_tissue(self) -> bool:
        """Whether the cells are packed, as against separate objects."""
        return bool(len(self) and np.median(self.covered) > 0.5)

    @property
    def at_rim(self) -> Mask:
        """The cells at the edge of the view or of the labelled tissue, where cells come and go."""
        return self.on_border | (self.is_tissue & ~self.enclosed)

    def beyond(self, points: Floats) -> Mask:
        """Which points lie outside the view."""
        return np.asarray(((points < 0) | (points > self.extent)).any(1))

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """The symmetric matrix of `contact_sizes`."""
        upper = sparse.coo_array((self.contact_sizes, tuple(self.contacts.T)), (len(self), len(self)))
        return (upper + upper.T).tocsr()

    @cached_property
    def flanks(self) -> Ints:
        """The rows of the cells at the ends of each contact's junction; -1 unless there are two."""
        touches, (first, second) = self.adjacency > 0, self.contacts.T
        common = touches[first].multiply(touches[second]).tocsr()
        flanks, two = np.full(self.contacts.shape, -1, np.int32), np.diff(common.indptr) == 2
        flanks[two] = common.indices[common.indptr[:-1][two, None] + [0, 1]]
        return flanks

    def nearest(self, points: Floats, count: int) -> tuple[Floats, Ints]:
        """The distances and rows of the `count` cells nearest to each point, or of all if there are fewer."""
        distances, rows = KDTree(self.centres).query(points, np.arange(min(count, len(self))) + 1)
        return distances, rows

    def rows(self, ids: Array) -> Ints:
        """The row of each id, and -1 for any that is not here."""
        rows = np.searchsorted(self.ids, ids)
        return np.where((np.append(self.ids, 0)[rows] == ids) & (rows < len(self)), rows, -1)


@kernel
def _facing(lines: Ints, widest: int, pairs: Ints) -> int:
    """List the labels that follow each other along the middle axis, with at most `widest` zeros between."""
    count = 0
    for i in range(lines.shape[0]):
        for j in range(1, lines.shape[1]):
            for k in range(lines.shape[2]):
                here = lines[i, j, k]
                if here != lines[i, j - 1, k] and here != 0:
                    back = j - 1
                    while back > max(j - 1 - widest, 0) and lines[i, back, k] == 0:
                        back -= 1
                    pairs[count, 0], pairs[count, 1] = lines[i, back, k], here
                    count += 1
    return count


def _contacts(numbered: Ints, count: int, spacing: Floats) -> tuple[Ints, Floats, Floats]:
    """The touching pairs, their junctions' sizes and each cell's covered share, for labels 1 to `count`."""
    found, faces, outline = [], [], np.zeros(count + 1)
    room = np.empty((numbered.size, 2), np.int32)
    for axis, step in enumerate(spacing):
        lines = numbered.reshape(int(np.prod(numbered.shape[:axis])), numbered.shape[axis], -1)
        pairs = room[: _facing(lines, int(WIDEST_LINE * spacing[-1] / step), room)]
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        face = np.zeros((len(pairs), len(spacing)), np.float32)
        face[:, axis] = spacing.prod() / step
        entries = np.bincount(np.r_[pairs[:, 1], lines[:, 0].ravel()], minlength=count + 1)
        outline += 2 * entries * spacing.prod() / step  # a line leaves a cell as often as it enters
        found.append(pairs)
        faces.append(face)
    first, second = np.concatenate(found).T
    touching, shadows = sum_pairs(first, second, np.concatenate(faces))
    covered = np.bincount(touching.ravel(), np.repeat(shadows.sum(1), 2), count + 1)
    return touching - 1, np.linalg.norm(shadows, axis=1), covered[1:] / outline[1:]


class Samples(NamedTuple):
    """The `rows` of the cells at a coarse grid of pixels, with -1 for background. `steps` is its spacing."""

    rows: Ints
    steps: Floats

    def inside(self) -> tuple[Floats, Ints]:
        """The place and the row of each sample that lies in a cell."""
        return np.argwhere(self.rows >= 0) * self.steps, self.rows[self.rows >= 0]

    def outlines(self) -> tuple[Floats, Ints]:
        """The points midway between samples that differ, and the row of a cell at each."""
        points, rows = [], []
        for axis, half_step in enumerate(np.eye(self.rows.ndim) / 2):
            lower, upper = (self.rows[(slice(None),) * axis + (part,)] for part in (np.s_[:-1], np.s_[1:]))
            differ = lower != upper
            points.append((np.argwhere(differ) + half_step) * self.steps)
            rows.append(np.maximum(lower[differ], upper[differ]))
        return np.concatenate(points), np.concatenate(rows)

    def at(self, points: Floats) -> Ints:
        """The row at each point, and -2 beyond the view."""
        found = np.empty(len(points), np.int32)
        _rows_at(self.rows.ravel(), np.array(self.rows.shape), self.steps, points, found)
        return found


@kernel
def _rows_at(rows: Ints, shape: Ints, steps: Floats, points: Floats, found: Ints) -> None:
    for i in range(len(points)):
        flat, seen = 0, True
        for axis in range(len(shape)):
            index = int(np.floor(points[i, axis] / steps[axis] + 0.5))
            flat, seen = flat * shape[axis] + index, seen and 0 <= index < shape[axis]
        found[i] = rows[flat] if seen else -2


class Seen(NamedTuple):
    """A frame while it is being linked. Only its `cells` are kept afterwards."""

    cells: Cells
    samples: Samples


def overlaps(before: Seen, after: Seen, flow: Floats) -> sparse.csr_array:
    """The size that each earlier cell shares with each later one, once it has taken its step of the flow."""
    points, rows = before.samples.inside()
    found = after.samples.at(points + flow.take(rows, 0))
    weights = before.cells.sizes / np.bincount(rows, minlength=len(flow)).clip(1)
    pairs, sums = sum_pairs(rows + 1, np.where(found < 0, 0, found + len(flow) + 1), weights[rows, None])
    return sparse.csr_array(
        (sums[:, 0], tuple((pairs - [1, len(flow) + 1]).T)), (len(flow), len(after.cells))
    )


def _runs(labels: Array) -> tuple[Ints, Ints]:
    """The flat start and the length of each run of equal labels along the last axis."""
    is_start = np.ones(labels.shape, bool)
    np.not_equal(labels[..., 1:], labels[..., :-1], out=is_start[..., 1:])
    starts = np.flatnonzero(is_start)
    return starts, np.diff(starts, append=labels.size)


def relabelled(labels: Array, cells: Cells, values: Ints) -> Ints:
    """A label image, or a window on it, with each cell's value in place of its id."""
    starts, lengths = _runs(labels)
    rows = cells.rows(labels[np.unravel_index(starts, labels.shape)])
    return np.repeat(np.append(values, values.dtype.type(0))[rows], lengths).reshape(labels.shape)


def describe(labels: Array, spacing: Spacing, image: Array | None = None) -> Seen:
    """Measure the cells of a label image with any ids. `image` has the same shape."""
    steps, (starts, lengths) = np.array(spacing, float), _runs(labels)
    place = np.unravel_index(starts, labels.shape)
    values = labels[place]
    if not ((values >= 0) & (values < 2**63) & (values == np.floor(values))).all():
        raise CurvsegError("The labels must be whole numbers, with 0 for background and none below it.")
    ids, number = np.unique(np.r_[0, values.astype(np.int64)], return_inverse=True)
    numbered = np.repeat(number[1:].astype(np.int32), lengths).reshape(labels.shape)

    def total(of_runs: Array) -> Floats:
        return np.bincount(number[1:], of_runs, len(ids))[1:].astype(float)

    pixels, middles = total(lengths), [*place[:-1], place[-1] + (lengths - 1) / 2]
    centres = np.stack([total(lengths * middle) / pixels for middle in middles], 1)
    moments = np.zeros((len(pixels), labels.ndim, labels.ndim))
    for a, b in combinations_with_replacement(range(labels.ndim), 2):
        within_run = (a == b) * (lengths**2 if a == labels.ndim - 1 else 1) / 12
        product = total(lengths * (middles[a] * middles[b] + within_run)) / pixels
        moments[:, a, b] = moments[:, b, a] = (product - centres[:, a] * centres[:, b]) * steps[a] * steps[b]
    brightness = None
    if image is not None:
        brightness = total(np.nan_to_num(np.add.reduceat(image.ravel(), starts, dtype=float))) / pixels
    on_border = np.zeros(len(ids), bool)
    for axis in range(labels.ndim):
        on_border[numbered.take([0, -1], axis)] = True
    contacts, contact_sizes, covered = _contacts(numbered, len(pixels), steps)
    cells = Cells(
        ids=ids[1:],
        sizes=pixels * steps.prod(),
        centres=centres * steps,
        moments=moments,
        brightness=brightness,
        on_border=on_border[1:],
        covered=covered,
        contacts=contacts,
        contact_sizes=contact_sizes,
        extent=steps * labels.shape,
    )
    across = np.median(cells.diameters) / SAMPLES[labels.ndim] if len(cells) else np.inf
    strides = np.rint(across / steps).clip(1, labels.shape).astype(int)
    return Seen(cells, Samples(numbered[tuple(slice(None, None, n) for n in strides)] - 1, strides * steps))
