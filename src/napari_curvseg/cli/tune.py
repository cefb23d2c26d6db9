"""`curvseg tune`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from napari_curvseg.cli.parameters import RecipeFile, build_recipe, with_parameters
from napari_curvseg.cli.terminal import plain_errors, progress_bar, say
from napari_curvseg.io.atomic import check_free
from napari_curvseg.io.images import read_image
from napari_curvseg.io.records import write_recipe


@with_parameters
def tune(
    image: Annotated[Path, Argument(metavar="IMAGE", readable=False, help="The image.")],
    labels: Annotated[
        Path, Argument(metavar="LABELS", readable=False, help="Some of its objects; 0 where unlabelled.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The TOML file for the fitted recipe.")],
    axes: Annotated[str | None, Option(help="The image's axes, where the file is silent or wrong.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing file.")] = False,
    recipe_file: RecipeFile = None,
    **parameters: Any,
) -> None:
    """Fit the cue weights, the gap length and the level to objects that you have labelled.

    curvseg tune image.tif labels.tif -o recipe.toml
    """
    with plain_errors():
        recipe, _ = build_recipe(recipe_file, parameters)
        check_free(output, overwrite)
        with progress_bar():
            from napari_curvseg import tuning  # the engine, which --help does without
            from napari_curvseg.io.labels import read_labels

            drawn = read_labels(labels, axes and axes.upper().replace("C", ""))
            tuned = tuning.tune(read_image(image, axes), drawn.data, recipe=recipe)
        write_recipe(output, tuned.recipe, overwrite=overwrite)
    say(f"{tuned.recipe.preset}: object F1 went from {tuned.before:.2f} to {tuned.after:.2f}.")
