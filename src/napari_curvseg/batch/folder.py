"""A batch's folder of results. The records in its labels are all that a later run needs to resume."""

import itertools
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from napari_curvseg.batch.inputs import record_in
from napari_curvseg.engine.progress import each
from napari_curvseg.io.images import image_stem
from napari_curvseg.io.outputs import ENDINGS
from napari_curvseg.io.records import Source
from napari_curvseg.io.whole import writing

LABEL_ENDINGS = {"tiff": "_labels.ome.tif", "zarr": "_labels.ome.zarr"}


class Folder:
    """One subfolder for each kind of output. `records` holds those of the earlier results, by stem."""

    def __init__(self, path: Path) -> None:
        self.path = path
        files = {
            file.name.removesuffix(ending): file
            for ending in LABEL_ENDINGS.values()
            for file in sorted((path / "labels").glob(f"*{ending}"))
        }
        records = zip(files, each(record_in, list(files.values())), strict=True)
        self.records = {
            stem: record
            for stem, record in records
            if record.labels and any(s.checksum and s.asked for s in record.inputs)  # not the viewer's
        }

    def paths(self, stem: str, kinds: Sequence[str], label_format: str = "tiff") -> dict[str, Path]:
        endings = ENDINGS | {"labels": LABEL_ENDINGS[label_format]}
        return {kind: self.path / kind / (stem + endings[kind]) for kind in kinds}

    def existing(self, stem: str) -> list[Path]:
        """All the outputs that there are under a stem, the labels last."""
        paths = [*self.paths(stem, list(ENDINGS)).values()]
        paths += [self.paths(stem, ["labels"], name)["labels"] for name in LABEL_ENDINGS]
        return [path for path in paths if path.exists()]

    def stems(self, sources: Sequence[Source]) -> list[str]:
        """A stem for each source: that of its earlier results, or one that no other input has."""
        found: dict[int, str] = {}
        for key in ("file", "checksum"):  # a file that was changed, and one that was moved
            owners: dict[object, list[str]] = {}
            for stem in sorted(self.records.keys() - found.values()):
                earlier = self.records[stem].inputs[0]
                owners.setdefault(_identity(earlier, key), []).append(stem)
            for index, source in enumerate(sources):
                if index not in found and (stems := owners.get(_identity(source, key))):
                    found[index] = stems.pop(0)
        taken = {stem.casefold() for stem in self.records}
        rivals = Counter(next(_candidates(source)).casefold() for source in sources)
        for index, source in enumerate(sources):
            if index not in found:
                candidates = _candidates(source)
                plain = next(candidates)
                alone = rivals[plain.casefold()] == 1
                found[index] = next(
                    s for s in itertools.chain([plain] * alone, candidates) if s.casefold() not in taken
                )
                taken.add(found[index].casefold())
        return [found[index] for index in range(len(sources))]


def _identity(source: Source, key: str) -> object:
    return getattr(source, key), Path(source.file).name, source.series


def _candidates(source: Source) -> Iterator[str]:
    """a, control_a, control_a_tif, control_a_tif_2, ..."""
    file = Path(source.file)
    stem = image_stem(file) + ("" if source.series is None else f"_s{source.series}")
    yield stem
    yield f"{file.parent.name}_{stem}"
    yield (stem := f"{file.parent.name}_{stem}_{file.suffix[1:]}")
    yield from (f"{stem}_{number}" for number in itertools.count(2))


def remove(path: Path) -> None:
    """Take an output away in one step, even a zarr."""
    with writing(path):
        if path.is_dir():
            with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as away:
                path.rename(Path(away, "old"))
        else:
            path.unlink(missing_ok=True)
