"""A project's container: a zip of two JSON texts and of the chunks of packed arrays."""

import hashlib
import json
import math
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import numpy as np

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io.atomic import PathLike, atomic_write
from napari_curvseg.project.header import FORMAT, SUFFIX, ArrayEntry, Contents, Header
from napari_curvseg.stacks.packed import Packed

HEADER, CONTENTS = "header.json", "contents.json"
LONGEST_TEXT = 2**28  # bytes
DENSEST = 2**15  # Zstandard packs at most so many bytes into one

# What zipfile, JSON, pydantic and NumPy raise on bytes that are not what they should be.
DAMAGE = (BadZipFile, EOFError, LookupError, TypeError, ValueError, RuntimeError, OverflowError, zlib.error)


def expect(holds: object) -> None:
    """Within `open_archive`, refuse the file as damaged unless something holds."""
    if not holds:
        raise ValueError("the project contradicts itself")


@contextmanager
def open_archive(path: Path) -> Iterator[ZipFile]:
    """Open a project. Whatever is wrong with it becomes one sentence."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise CurvsegError(f"{path.name} cannot be read ({error.strerror}); check its path.") from error
    try:
        with file, ZipFile(file) as archive:
            yield archive
    except CurvsegError:
        raise
    except (*DAMAGE, OSError) as error:
        raise CurvsegError(
            f"{path.name} is damaged or is no project; choose a {SUFFIX} file, or restore it from a copy."
        ) from error


def _text(archive: ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    expect(entry.file_size <= LONGEST_TEXT and entry.compress_type in (ZIP_STORED, ZIP_DEFLATED))
    return archive.read(name)


def header_of(archive: ZipFile) -> Header:
    fields = json.loads(_text(archive, HEADER))
    if fields["format"] > FORMAT:
        raise CurvsegError(
            f"{Path(archive.filename or '').name} has format {fields['format']}, and this version reads up to"
            f" {FORMAT}; upgrade napari-curvseg."
        )
    return Header(**fields)


def contents_of(archive: ZipFile) -> tuple[Contents, dict[str, Packed]]:
    """The arrays stay packed, so this takes no more memory than the file has bytes."""
    contents, arrays = Contents.model_validate_json(_text(archive, CONTENTS)), {}
    for name, entry in contents.arrays.items():
        count = math.prod(-(-length // side) for length, side in zip(entry.shape, entry.size, strict=True))
        parts = [archive.getinfo(f"{name}/{number}") for number in range(count)]
        expect(all(part.compress_type == ZIP_STORED for part in parts) and len(entry.offsets) in (0, count))
        chunks, dtype = [archive.read(part) for part in parts], np.dtype(entry.dtype)
        expect(math.prod(entry.shape) * dtype.itemsize <= DENSEST * sum(map(len, chunks)))
        arrays[name] = Packed(entry.shape, dtype, entry.size, chunks, entry.offsets)
    return contents, arrays


def write_archive(
    path: Path, header: Header, contents: Contents, arrays: Mapping[str, Packed], *, overwrite: bool
) -> None:
    """The file appears whole or not at all, also if the power fails."""
    entries = {
        name: ArrayEntry(shape=a.shape, dtype=a.dtype.str, size=a.size, offsets=list(a.offsets))
        for name, a in arrays.items()
    }
    texts = {HEADER: header, CONTENTS: contents.model_copy(update={"arrays": entries})}
    with atomic_write(path, overwrite) as draft, draft.open("wb") as file:
        with ZipFile(file, "w") as archive:
            for name, model in texts.items():
                archive.writestr(name, json.dumps(model.model_dump()), ZIP_DEFLATED)
            for name, array in arrays.items():
                for number, chunk in enumerate(array.chunks):
                    archive.writestr(f"{name}/{number}", chunk)
        file.flush()
        os.fsync(file.fileno())


def read_header(path: PathLike) -> Header:
    """A project's recipes, counts and notes. This reads neither its arrays nor its image."""
    with open_archive(Path(path)) as archive:
        return header_of(archive)


def fingerprint(path: Path) -> str:
    """Changes with all that a project's file holds, but for its notes."""
    with open_archive(path) as archive:
        parts = [(part.filename, part.CRC) for part in archive.infolist() if part.filename != HEADER]
        header = header_of(archive).model_dump(exclude={"notes"})
    return hashlib.sha256(repr((header, parts)).encode()).hexdigest()[:24]


def checked_notes(notes: Any) -> dict[str, Any]:
    """A copy of the notes, as they will be read back."""
    try:
        return dict(json.loads(json.dumps(notes)))
    except (TypeError, ValueError) as error:
        raise CurvsegError(f"The notes cannot be saved ({error}); keep to a dict of plain values.") from error


def write_notes(path: PathLike, notes: Mapping[str, Any]) -> None:
    """Replace a saved project's notes, and nothing else."""
    with open_archive(Path(path)) as archive:
        header, (contents, arrays) = header_of(archive), contents_of(archive)
    header = header.model_copy(update={"notes": checked_notes(notes)})
    write_archive(Path(path), header, contents, arrays, overwrite=True)
