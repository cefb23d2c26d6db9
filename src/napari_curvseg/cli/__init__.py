"""The `curvseg` command. The engine loads only once a command runs, so that --help is quick."""

import atexit
import gc
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_curvseg.cli.demo import demo
from napari_curvseg.cli.parameters import RecipeFile, build_recipe, with_parameters
from napari_curvseg.cli.projects import export, update
from napari_curvseg.cli.segment import segment
from napari_curvseg.cli.terminal import exit_on_error, say, tolerate_any_text
from napari_curvseg.cli.tune import tune
from napari_curvseg.io.records import record_text, write_recipe
from napari_curvseg.version import __version__

OBJECTS_BETWEEN_COLLECTIONS = 20_000

app = typer.Typer(
    no_args_is_help=True, add_completion=False, context_settings={"help_option_names": ["-h", "--help"]}
)


def _version(asked: bool) -> None:
    if asked:
        say(f"napari-curvseg {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Segment images whose boundaries are faint, broken or made of texture."""
    tolerate_any_text()
    # The libraries' objects all stay, and searching them for garbage takes a fifth of a short run.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


app.command()(segment)
app.command()(update)
app.command()(export)


@app.command()
@with_parameters
def recipe(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The TOML file. Left out, the recipe is printed.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an existing file.")] = False,
    recipe_file: RecipeFile = None,
    **parameters: Any,
) -> None:
    """Write a recipe to edit, with a comment on each parameter.

    curvseg recipe --preset dark-membranes -o recipe.toml
    """
    with exit_on_error():
        built, _ = build_recipe(recipe_file, parameters)
        if output:
            write_recipe(output, built, overwrite=overwrite)
        else:
            typer.echo(record_text(built, commented=True).encode(), nl=False)


app.command()(tune)
app.command()(demo)
