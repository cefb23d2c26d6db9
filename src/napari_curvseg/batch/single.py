"""One file in, and labels under a name of the user's choice."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from napari_curvseg.batch.choices import choice_text, with_choices
from napari_curvseg.batch.inputs import find_images
from napari_curvseg.batch.sources import segment_source, sources_in
from napari_curvseg.batch.summary import Outcome
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.export import write_result
from napari_curvseg.io.labels import label_format
from napari_curvseg.io.outputs import paths_beside
from napari_curvseg.io.records import Source, read_record
from napari_curvseg.io.whole import check_apart, check_free, check_writable


def segment_file(
    inputs: Sequence[Path],
    output: Path,
    recipe: Recipe,
    given: Source,
    *,
    recorded: Sequence[Source] = (),
    save: Iterable[str] = (),
    overwrite: bool = False,
    tell: Callable[[str], object],
) -> None:
    """Check everything that can be checked, then segment and save. See `run_batch` for the arguments."""
    label_format(output)
    with step(0, 0.02, "Reading"):
        file, *more = find_images(inputs, mask=given.mask)
        if more:
            raise CurvsegError(
                f"{output.name} can take the labels of one image: give a folder as the output."
            )
        sources = sources_in(file, given, recorded)
    again = [s for s in sources if any((s.checksum, s.series) == (r.checksum, r.series) for r in recorded)]
    source, *others = again or sources
    if others:
        raise CurvsegError(
            f"{file.name} holds {len(sources)} series: choose one with --series, or write to a folder."
        )
    paths = paths_beside(output, save)
    check_apart(paths.values(), filter(None, [source.file, source.mask]))
    for path in paths.values():
        check_free(path, overwrite)
    check_writable(output.parent)
    with step(0.02, 0.85):
        result = segment_source(source, recipe)
    source = with_choices(source, recipe, result, alone=True)
    with step(0.85, 1):
        write_result(paths, result, inputs=[source], overwrite=overwrite)
    if choice := choice_text(recipe, result.recipe):
        tell(f"Chose {choice}.")
    tell(str(Outcome.recorded(source, "done", "", read_record(output))))
    tell(f"Saved {', '.join(map(str, paths.values()))}")
