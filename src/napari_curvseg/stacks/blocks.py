"""Walk over an array that may be larger than memory."""

import math
from collections.abc import Iterator
from itertools import product

from napari_curvseg.engine.progress import report

Block = tuple[slice, ...]

BLOCK_PIXELS = 4096**2


def blocks(
    shape: tuple[int, ...], chunks: tuple[int, ...] | None = None, *, whole_planes: bool = False
) -> Iterator[Block]:
    """Slices of about `BLOCK_PIXELS` that cover an array in order. Reports the progress.

    Their sides are multiples of `chunks` where those are smaller, so that no chunk is computed twice.
    """
    stacked = len(shape) > 2 and shape[-3] > 1
    side = math.isqrt(BLOCK_PIXELS) // (4 if stacked else 1)
    plane = [length if whole_planes else min(length, side) for length in shape[-2:]]
    wanted = [*[1] * len(shape), max(1, BLOCK_PIXELS // math.prod(plane)), *plane][-len(shape) :]
    sizes = [
        size - size % chunk if chunk <= size < length else size
        for size, chunk, length in zip(wanted, chunks or [1] * len(shape), shape, strict=True)
    ]
    spans = [
        [slice(start, min(start + size, length)) for start in range(0, length, size)]
        for size, length in zip(sizes, shape, strict=True)
    ]
    total = math.prod(map(len, spans))
    for done, block in enumerate(product(*spans)):
        report(done / total)
        yield block


def grown(block: Block, margin: int, shape: tuple[int, ...]) -> Block:
    """The block with a margin, as far as the array reaches."""
    return tuple(
        slice(max(span.start - margin, 0), min(span.stop + margin, length))
        for span, length in zip(block, shape, strict=True)
    )
