"""The network's weights: plain arrays by name, shipped in a file or taught and packed into a recipe."""

import base64
import lzma
from functools import lru_cache
from importlib.resources import files

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.errors import CurvsegError

Weights = dict[str, Floats]

LATEST = "contours-1"
STEP = 0.003  # taught changes are whole multiples of this, from -127 to 127


@lru_cache(4)
def _shipped(name: str) -> Weights:
    with files(__package__).joinpath(f"{name}.npz").open("rb") as file, np.load(file) as stored:
        return {key: stored[key].astype(np.float32) for key in sorted(stored)}


def packed_changes(name: str, weights: Weights) -> str:
    """How the weights differ from the shipped ones of this name: a byte for each, compressed, in Base64."""
    changes = np.concatenate([(weights[key] - old).ravel() for key, old in _shipped(name).items()])
    steps = np.rint(changes / STEP).clip(-127, 127).astype(np.int8)
    return base64.encodebytes(lzma.compress(steps.tobytes(), preset=1)).decode("ascii")


def load_weights(name: str, taught: str = "") -> Weights:
    """The shipped weights, with any `packed_changes` added."""
    shipped = _shipped(name)
    if not taught:
        return shipped
    ends, unpacker = (
        np.cumsum([array.size for array in shipped.values()]),
        lzma.LZMADecompressor(memlimit=1 << 26),
    )
    try:
        steps = np.frombuffer(unpacker.decompress(base64.b64decode(taught), int(ends[-1]) + 1), np.int8)
    except (ValueError, lzma.LZMAError):
        steps = np.zeros(0, np.int8)
    if len(steps) != ends[-1] or not unpacker.eof:
        raise CurvsegError("What the recipe was taught is damaged; use an earlier copy of it, or tune again.")
    changes = np.split(steps * np.float32(STEP), ends[:-1])
    return {
        key: old + new.reshape(old.shape) for (key, old), new in zip(shipped.items(), changes, strict=True)
    }
