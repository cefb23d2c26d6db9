"""Errors, for a reader who has no use for a traceback."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_curvseg.engine.errors import Cancelled, CurvsegError


class Unreadable(CurvsegError):
    """Why a file cannot be read, worded to follow its name."""


@contextmanager
def plain_errors(path: Path) -> Iterator[None]:
    """Turn whatever a library raises while it reads a file into a sentence about that file."""
    try:
        yield
    except Unreadable as error:
        raise CurvsegError(f"{path.name} {error}") from error
    except (CurvsegError, Cancelled):
        raise
    except PermissionError as error:
        raise CurvsegError(f"{path.name} may not be read: check its permissions.") from error
    except MemoryError as error:
        raise CurvsegError(f"{path.name} needs more memory than is free: convert it to OME-Zarr.") from error
    except Exception as error:
        # The readers raise these for what they do not know, and the others for bytes that are wrong.
        unknown = NotImplementedError, LookupError, AttributeError, TypeError, AssertionError, ImportError
        if isinstance(error, unknown) or re.search("(not |un)supported|requires", str(error)):
            problem = f"cannot be read ({error}): copy or export it again, as OME-TIFF if you can."
        else:
            problem = f"is damaged or incomplete ({error}): copy or export it again."
        raise CurvsegError(f"{path.name} {problem}") from error


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def sentence(error: Exception) -> str:
    if isinstance(error, CurvsegError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The memory ran out: close other programs, or convert the image to OME-Zarr to have it tiled."
    detail = " ".join(str(error).split())
    return f"Unexpected {type(error).__name__} ({detail}): please report this."
