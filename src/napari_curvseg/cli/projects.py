"""`curvseg update` and `curvseg export`: outputs from saved projects, with their corrections."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from napari_curvseg.cli.segment import kinds_in
from napari_curvseg.cli.terminal import exit_on_error, progress_bar, say
from napari_curvseg.io.outputs import ENDINGS


def update(
    folder: Annotated[Path, Argument(help="A batch's folder of results.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace joined tables that you edited.")] = False,
) -> None:
    """Bring a batch's tables, labels and report up to date with its projects.

    curvseg update results/
    """
    with exit_on_error(), progress_bar():
        from napari_curvseg.batch import update_batch  # the engine, which --help does without
        from napari_curvseg.batch.rows import tally

        rows = update_batch(folder, overwrite=overwrite, tell=say)
    for row in rows:
        if row.status in ("flagged", "failed"):
            say(f"{'Check' if row.status == 'flagged' else 'Failed:'} {row.name}: {row.error or row.flag}")
    say(f"{tally(rows)}; see report.html in {folder}")
    raise typer.Exit(int(any(row.status == "failed" for row in rows)))


def export(
    project: Annotated[Path, Argument(help="A .curvseg file.")],
    output: Annotated[Path, Option("--output", "-o", help="The labels: a name ending in .tif or .zarr.")],
    save: Annotated[
        str, Option(metavar="KIND,...", help=f"What to save beside them, from {', '.join(ENDINGS)}, or all.")
    ] = "cells,junctions",
    image: Annotated[Path | None, Option(help="Where the project's image is, if it has moved.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace existing files.")] = False,
) -> None:
    """Save a project's corrected labels and tables, without segmenting again.

    curvseg export wing.curvseg -o wing_labels.ome.tif
    """
    with exit_on_error(), progress_bar():
        from napari_curvseg.batch.single import with_existing
        from napari_curvseg.project import Project

        kinds = with_existing(output, kinds_in(save)) if overwrite else kinds_in(save)
        paths = Project.open(project, image).export(output, save=kinds, overwrite=overwrite)
    say(f"Saved {', '.join(map(str, paths.values()))}")
