"""Recognise the images that a folder has results for, also after they were moved or renamed."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from napari_curvseg.batch.entries import Entry
from napari_curvseg.io.images import image_stem
from napari_curvseg.io.records import Source

LONGEST_STEM = 190  # bytes; file systems allow 255, and endings and drafts need some


class Match(NamedTuple):
    """An input, the stem for its outputs, and its earlier results."""

    source: Source
    stem: str
    entry: Entry | None


def _name(source: Source) -> str:
    return PureWindowsPath(source.file).name  # which knows both kinds of slash


def match(sources: Sequence[Source], entries: Mapping[str, Entry]) -> list[Match]:
    """Each source keeps the stem of its results, unless it was renamed. The others get one that is free."""
    found: dict[int, Entry] = {}

    def pair(key: Callable[[Source], object], among: Iterable[Entry]) -> None:
        claimed, owners = {entry.stem for entry in found.values()}, defaultdict(list)
        for entry in among:
            if entry.stem not in claimed:
                owners[key(entry.source), entry.source.series].append(entry)
        for index, source in enumerate(sources):
            if index not in found and (earlier := owners[key(source), source.series]):
                found[index] = earlier.pop(0)

    files = {source.file for source in sources}
    pair(lambda source: (source.file, source.checksum), entries.values())
    pair(lambda source: (_name(source), source.checksum), entries.values())  # moved
    vacated = [entry for entry in entries.values() if not entry.present or entry.source.file in files]
    pair(lambda source: source.checksum, vacated)  # renamed
    pair(lambda source: source.file, entries.values())  # changed

    taken = {stem.casefold() for stem in entries}
    rivals = Counter(next(_candidates(source)).casefold() for source in sources)
    matches = []
    for index, source in enumerate(sources):
        entry, plain = found.get(index), next(_candidates(source))
        if entry and (_name(entry.source) == _name(source) or entry.stem == plain):
            stem = entry.stem
        else:
            candidates = itertools.islice(_candidates(source), int(rivals[plain.casefold()] > 1), None)
            stem = next(name for name in candidates if name.casefold() not in taken)
            taken.add(stem.casefold())
        matches.append(Match(source, stem, entry))
    return matches


def _candidates(source: Source) -> Iterator[str]:
    """a, control_a, control_a_tif, control_a_tif_2, ..."""

    def short(text: str) -> str:
        whole = text.encode(errors="replace")
        return text if len(whole) <= LONGEST_STEM else whole[:LONGEST_STEM].decode(errors="ignore")

    file = Path(source.file)
    stem = short(image_stem(file)) + ("" if source.series is None else f"_s{source.series}")
    yield stem
    yield short(f"{file.parent.name}_{stem}")
    yield (stem := short(f"{file.parent.name}_{stem}_{file.suffix[1:]}"))
    yield from (f"{stem}_{number}" for number in itertools.count(2))
