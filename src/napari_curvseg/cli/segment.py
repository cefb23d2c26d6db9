"""`curvseg segment`."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from napari_curvseg.cli.parameters import RecipeFile, build_recipe, with_parameters
from napari_curvseg.cli.terminal import exit_on_error, progress_bar, say
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io.images import FORMATS
from napari_curvseg.io.outputs import BATCH_KINDS, ENDINGS
from napari_curvseg.io.records import Source


def _option(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


@with_parameters
def segment(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT", readable=False, help="Images, or folders of images.")
    ],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            readable=False,
            help="A folder, or for one image a name: .tif or .zarr for labels, .curvseg for a project.",
        ),
    ],
    axes: Annotated[
        str | None,
        _option(
            "Input",
            "AXES",
            "One of T, C, Z, Y, X for each axis, such as ZYX, where the file is silent or wrong.",
        ),
    ] = None,
    spacing: Annotated[
        str | None, _option("Input", "Z,Y,X", "The pixel size in micrometres, in place of the file's.")
    ] = None,
    series: Annotated[
        int | None, _option("Input", "N", "Only this image, from 0, of a file that holds several.")
    ] = None,
    mask: Annotated[
        Path | None,
        _option(
            "Input",
            "PATH",
            "An image that is 0 where labels must be 0, or a folder of them named like the inputs.",
        ),
    ] = None,
    recursive: Annotated[bool, _option("Input", None, "Look in subfolders too.", "--recursive")] = False,
    save: Annotated[
        str | None,
        _option(
            "Output",
            "KIND,...",
            f"What to save beside the labels, from {', '.join(ENDINGS)}, or all. A folder gets"
            f" {', '.join(BATCH_KINDS)} by default, and a named file nothing more.",
        ),
    ] = None,
    label_format: Annotated[
        Literal["tiff", "zarr"] | None,
        _option(
            "Output", None, "The labels' format in a folder: by default zarr for zarr inputs, else tiff."
        ),
    ] = None,
    overwrite: Annotated[
        bool,
        _option(
            "Output", None, "Replace results of another recipe or input. Corrections stay.", "--overwrite"
        ),
    ] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="The Dask scheduler that runs the tiles of big images.")
    ] = None,
    tile: Annotated[
        int | None,
        Option(metavar="N", help="Work in tiles of this many pixels a side. Big images are tiled anyway."),
    ] = None,
    recipe_file: RecipeFile = None,
    per_file: Annotated[
        bool,
        _option("Recipe", None, "Choose preset and diameter for each file, not once for all.", "--per-file"),
    ] = False,
    n_segments: Annotated[
        int | None, _option("Recipe", "N", "How many segments each frame gets, in place of --level.")
    ] = None,
    **parameters: Any,
) -> None:
    """Segment images, and save their labels, measurements and outlines.

    curvseg segment image.tif -o labels.tif

    curvseg segment images/ -o results/ --preset dark-membranes --diameter 30

    To resume an interrupted batch, give the same command again.
    """
    single = output.suffix.lower() in (*FORMATS, ".csv", ".zip", ".toml", ".npy", ".curvseg")
    with exit_on_error("Stopped." if single else "Stopped. The same command resumes the batch."):
        recipe, recorded = build_recipe(recipe_file, parameters)
        settings: dict[str, Any] = {
            "axes": axes,
            "spacing": _sizes(spacing),
            "series": series,
            "mask": mask,
            "n_segments": n_segments,
            "tile": tile,
        }
        kinds = None if save is None else kinds_in(save)
        with progress_bar(), _cluster(scheduler):
            from napari_curvseg.batch import run_batch  # the engine, which --help does without
            from napari_curvseg.batch.single import segment_file

            if single:
                given = Source.given(**settings)
                segment_file(
                    inputs,
                    output,
                    recipe,
                    given,
                    recorded=recorded,
                    save=kinds or (),
                    overwrite=overwrite,
                    tell=say,
                )
                return
            summary = run_batch(
                inputs,
                output,
                recipe,
                **settings,
                recorded=recorded,
                per_file=per_file,
                recursive=recursive,
                save=BATCH_KINDS if kinds is None else kinds,
                label_format=label_format,
                overwrite=overwrite,
                tell=say,
            )
    if len(summary.outcomes) > 10:  # they have scrolled away
        for outcome in [*summary.flagged, *summary.failed]:
            say(str(outcome), error=True)
    say(str(summary))
    raise typer.Exit(1 if summary.failed else 0)


def kinds_in(text: str) -> list[str]:
    return text.replace("all", ",".join(ENDINGS)).replace(",", " ").split()


def _sizes(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(size) for size in text.split(",")]
    except ValueError:
        raise CurvsegError(
            f"The spacing is {text!r}; give micrometres as Y,X or Z,Y,X, such as 2,0.5,0.5."
        ) from None


def _cluster(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client

        client: AbstractContextManager[Any] = Client(address, timeout=10)
    except ImportError:
        raise CurvsegError(
            '--scheduler needs the "cluster" extra: pip install "napari-curvseg[cluster]".'
        ) from None
    except (OSError, ValueError):
        raise CurvsegError(
            f"No Dask scheduler answers at {address}: start it, or check the address."
        ) from None
    return client
