"""Errors, for a reader who has no use for a traceback."""

from napari_curvseg.engine.errors import CurvsegError


def sentence(error: Exception) -> str:
    if isinstance(error, CurvsegError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The memory ran out: close other programs, or convert the image to OME-Zarr to have it tiled."
    detail = " ".join(str(error).split())
    return f"Unexpected {type(error).__name__} ({detail}): if the file opens elsewhere, please report this."
