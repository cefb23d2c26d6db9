"""One file in, and labels or a project under a name of the user's choice."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from napari_curvseg.batch.choices import choice_text, with_choices
from napari_curvseg.batch.flags import advice_for
from napari_curvseg.batch.inputs import find_images
from napari_curvseg.batch.sources import new_project, read_source, run_again, sources_in
from napari_curvseg.batch.summary import Outcome
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.atomic import check_apart, check_free, check_writable
from napari_curvseg.io.export import write_result
from napari_curvseg.io.labels import label_format
from napari_curvseg.io.outputs import ENDINGS, paths_beside
from napari_curvseg.io.records import Source, record_in
from napari_curvseg.project import SUFFIX, Project


def with_existing(labels: Path, kinds: Iterable[str]) -> list[str]:
    """The kinds, and those that lie beside earlier labels, which would go stale if these were replaced."""
    beside = paths_beside(labels, ENDINGS) if labels.exists() else {}
    found = [kind for kind, path in beside.items() if kind in ENDINGS and path.exists()]
    if "recipe" in found and not record_in(beside["recipe"]).inputs:  # the user's own, and no output
        found.remove("recipe")
    return list(dict.fromkeys([*kinds, *found]))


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
    as_project = output.suffix.lower() == SUFFIX
    labels = output.with_name(f"{output.stem}_labels.ome.tif") if as_project else output
    label_format(labels)
    with step(0, 0.02, "Reading"):
        source = _only_source(inputs, output, given, recorded)
    paths = paths_beside(labels, with_existing(labels, save) if overwrite else save)
    if as_project and not (save or (overwrite and labels.exists())):
        paths = {}
    check_apart([output, *paths.values()], filter(None, [source.file, source.mask]))
    for path in [output, *paths.values()]:
        check_free(path, overwrite)
    check_writable(output.parent)
    with step(0.02, 0.85):
        image, mask = read_source(source)
        steering = {} if mask is None else {"mask": mask}
        if as_project and output.exists():  # its corrections and drawings stay
            project = run_again(Project.open(output, source.file), source, image, recipe, **steering)
        else:
            project = new_project(source, image, recipe, **steering)
    source = with_choices(source, recipe, project.result.recipe, project.result, alone=True)
    with step(0.85, 1):
        written = [project.save(output, overwrite=overwrite)] if as_project else []
        written += write_result(paths, project.corrections, inputs=[source], overwrite=overwrite).values()
    if choice := choice_text(recipe, project.result.recipe):
        tell(f"Chose {choice}.")
    objects, confidence = project.corrections.n_cells, project.result.confidence
    tell(str(Outcome(source, "done", objects=objects, confidence=confidence, flag=advice_for(project))))
    tell(f"Saved {', '.join(map(str, written))}")


def _only_source(inputs: Sequence[Path], output: Path, given: Source, recorded: Sequence[Source]) -> Source:
    file, *more = find_images(inputs, mask=given.mask)
    if more:
        raise CurvsegError(f"{output.name} can take the labels of one image: give a folder as the output.")
    sources = sources_in(file, given, recorded)
    again = [s for s in sources if any((s.checksum, s.series) == (r.checksum, r.series) for r in recorded)]
    source, *others = again or sources
    if others:
        raise CurvsegError(
            f"{file.name} holds {len(sources)} series: choose one with --series, or write to a folder."
        )
    return source
