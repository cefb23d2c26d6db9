"""`curvseg tune`."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from napari_curvseg.cli.parameters import RecipeFile, build_recipe, with_parameters
from napari_curvseg.cli.terminal import exit_on_error, progress_bar, say
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.atomic import check_free
from napari_curvseg.io.images import read_image
from napari_curvseg.io.records import write_recipe

if TYPE_CHECKING:
    from napari_curvseg.tuning import Tuning


def _tuned(paths: list[Path], backgrounds: list[Path], axes: str | None, recipe: Recipe) -> "Tuning":
    from napari_curvseg import tuning  # the engine, which --help does without
    from napari_curvseg.io.labels import read_labels, read_mask
    from napari_curvseg.project.edited import edited_projects, project_files
    from napari_curvseg.tuning.corrected import tune_corrected

    if all(map(project_files, paths)):
        edits = [project.corrections for path in paths for project in edited_projects(path)]
        if edits and recipe.preset == "auto":
            recipe = edits[0].result.recipe.replace(**recipe.overrides)
        return tune_corrected(edits, recipe)
    if len(paths) % 2:
        raise CurvsegError("Give each image with its labels after it; or give projects, or a batch's folder.")
    images = [read_image(path, axes) for path in paths[::2]]
    labels = [read_labels(path, axes and axes.upper().replace("C", "")).data for path in paths[1::2]]
    return tuning.tune(images, labels, background=list(map(read_mask, backgrounds)) or None, recipe=recipe)


@with_parameters
def tune(
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="INPUT...",
            readable=False,
            help="Each image, followed by some of its objects, with 0 where unlabelled. Or corrected"
            " projects, or a batch's folder.",
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", help="The TOML file for the fitted recipe.")],
    background: Annotated[
        list[Path] | None, Option(help="A mask of places without objects; once for each image.")
    ] = None,
    axes: Annotated[str | None, Option(help="The image's axes, where the file is silent or wrong.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing file.")] = False,
    recipe_file: RecipeFile = None,
    **parameters: Any,
) -> None:
    """Learn from objects that you have labelled or corrected, and write the new recipe.

    curvseg tune image.tif labels.tif -o recipe.toml
    """
    with exit_on_error():
        recipe, _ = build_recipe(recipe_file, parameters)
        check_free(output, overwrite)
        with progress_bar(), warnings.catch_warnings(record=True) as notes:
            tuned = _tuned(inputs, background or [], axes, recipe)
        write_recipe(output, tuned.recipe, overwrite=overwrite)
    say(f"{tuned.recipe.preset}: held-out object F1 went from {tuned.before:.2f} to {tuned.after:.2f}.")
    for note in notes:
        say(str(note.message))
