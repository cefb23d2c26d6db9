"""Tracks as geff, and in the layout of the Cell Tracking Challenge."""

from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
import zarr
from geff_spec import Axis, GeffMetadata, PropMetadata

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import each
from napari_curvseg.io.atomic import PathLike, atomic_write
from napari_curvseg.io.tables import write_table
from napari_curvseg.tracking.cells import relabelled
from napari_curvseg.tracking.tracks import Tracks


def write_tracks(path: PathLike, tracks: Tracks, *, overwrite: bool = False) -> None:
    """Write tracks in the format that the name ends in.

    `.csv` has a row for each cell of each frame. `.geff` is the graph exchange format. `_RES` is a folder in
    the layout of the Cell Tracking Challenge.
    """
    path = Path(path)
    if path.suffix.lower() == ".csv":
        write_table(path, tracks.cells, overwrite=overwrite)
    elif path.suffix.lower() == ".geff" or path.name.endswith("_RES"):
        with atomic_write(path, overwrite) as draft:
            (_write_challenge if path.name.endswith("_RES") else _write_geff)(draft, tracks)
    else:
        raise CurvsegError(f"{path.name} is no name for tracks: end it in .csv, .geff or _RES.")


def _write_geff(path: Path, tracks: Tracks) -> None:
    """A node for each row of `tracks.cells`, and an edge from each cell to what it becomes."""
    source, columns = tracks.graph.source, tracks.cells.rename(columns={"frame": "t", "id": "tracklet_id"})
    later = np.flatnonzero(source >= 0)
    root = zarr.create_group(path, zarr_format=2)
    root.create_array("nodes/ids", data=np.arange(len(source), dtype=np.uint64))
    root.create_array("edges/ids", data=np.stack([source[later], later], 1).astype(np.uint64))
    root.create_group("edges/props")
    columns = columns.drop(columns="label")
    for name, column in columns.items():
        root.create_array(f"nodes/props/{name}/values", data=column.to_numpy())
    space = [Axis(name=name, type="space", unit=tracks.unit) for name in "zyx" if name in columns]
    metadata = GeffMetadata(
        directed=True,
        axes=[Axis(name="t", type="time", unit="frame"), *space],
        node_props_metadata={n: PropMetadata(identifier=n, dtype=t.name) for n, t in columns.dtypes.items()},
        edge_props_metadata={},
        track_node_props={"tracklet": "tracklet_id"},
    )
    root.attrs["geff"] = metadata.model_dump(mode="json")


def _write_challenge(folder: Path, tracks: Tracks) -> None:
    """16-bit masks and `res_track.txt`. It allows no gap, so after one a track goes on as its own child."""
    graph = tracks.graph
    source, frame = graph.source, graph.frame
    begins = (graph.founder == np.arange(len(source))) | (frame[source] != frame - 1)
    if begins.sum() >= 2**16:
        raise CurvsegError(
            f"The Challenge's masks hold 65,535 tracks, and there are {begins.sum():,}: use geff."
        )
    ids = (np.cumsum(begins) * begins).astype(np.uint16)
    folder.mkdir()
    length = tracks.source.shape[0]

    def write_mask(time: int) -> None:
        own = graph.of_frame(time)
        ids[own] = np.where(begins[own], ids[own], ids[source[own]])
        labels = relabelled(tracks.frame(time), graph.chain.cells[time], ids[own])
        name = f"mask{time:0{max(3, len(str(length - 1)))}d}.tif"
        tifffile.imwrite(folder / name, labels, photometric="minisblack", compression="zlib")

    each(write_mask, range(length))
    cells = pd.DataFrame({"id": ids, "frame": frame, "parent": np.where(source < 0, 0, ids[source])})
    table = cells.groupby("id").agg(first=("frame", "min"), last=("frame", "max"), parent=("parent", "first"))
    table.to_csv(folder / "res_track.txt", sep=" ", header=False, lineterminator="\n")
