"""Movies and curved sheets: what time mends, the events, the surface, speed and memory.

python benchmarks/movies.py generated
python benchmarks/movies.py real DATA     # with movies/ and surfaces/, and microscopy/ for the dome
python benchmarks/movies.py speed         # needs laptrack
python benchmarks/movies.py memory [--frames 500]
"""

import argparse
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import tifffile
import zarr
from big_data import peak_memory
from metrics import close_drawn_lines, object_counts, object_f1
from scipy import sparse

import napari_curvseg as cs
from napari_curvseg.samples.movies import living_tissue
from napari_curvseg.samples.sheets import dome, draped

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from events import errors, event_scores

DEPTH = 3  # pixels between the planes of the generated dome


def both_ways(images, **options):
    alone = cs.segment(images, axes="TYX", **options)
    return alone, alone.read_out(alone.recipe.replace(track=True))


def generated():
    kinds = {"clear": {}, "noisy, fast, twice the fading": {"noise": 0.2, "drift": 0.5, "fading": 0.04}}
    for name, options in kinds.items():
        for seed in (11, 12, 13):
            movie = living_tissue(25, (300, 300), seed=seed, **options)
            alone, tracked = both_ways(movie.images, preset="bright-membranes")
            counts = [errors(movie.labels, result.labels) for result in (alone, tracked)]
            print(f"{name}: errors {counts[0]} -> {counts[1]};", event_scores(movie, tracked.tracks, 3.5))


def counted(truth, found):
    pairs = zip(truth, found, strict=True)
    return sum(object_counts(close_drawn_lines(a), b, zero_is_background=False) for a, b in pairs)


def keep_neighbours(tracks):
    """Of the cells that stay in view, the share linked to one with more than half of the same neighbours."""
    graph, kept = tracks.graph, []
    for (frame, following), step in zip(pairwise(graph.chain.frames), graph.chain.steps, strict=True):
        before, after = graph.chain.cells[frame], graph.chain.cells[following]
        source = graph.source[graph.of_frame(following)] - graph.starts[frame]
        rows = np.flatnonzero(source >= 0)
        becomes = sparse.csr_array((np.ones(len(rows)), (source[rows], rows)), (len(before), len(after)))
        had = before.adjacency > 0
        same = ((becomes @ (after.adjacency > 0) @ becomes.T) > 0).multiply(had).sum(1)
        goes, margin = before.centres + step.flow, before.pitch / 2
        stays = ~before.on_border & ((goes > margin) & (goes < after.extent - margin)).all(1)
        kept.extend((same > had.sum(1) / 2)[stays])
    return np.mean(kept)


def real(data):
    folder = data / "movies/epicure-epithelium"
    truth = tifffile.imread(folder / "labels.tif")
    for result in both_ways(tifffile.imread(folder / "images.tif")):
        matched, true, found, _ = counted(truth, result.labels)
        print(f"epicure, track={result.recipe.track}: {true + found - 2 * matched:.0f} errors of {true:.0f}")
    print(result.tracks.events.kind.value_counts().to_dict())
    result = cs.segment(tifffile.imread(data / "movies/ecad-unlabelled.tif"), axes="TYX", track=True)
    print(f"ecad: {keep_neighbours(result.tracks):.3f} keep their neighbours")

    folder = data / "surfaces/wing-disc"
    result = cs.segment(tifffile.imread(folder / "stack.tif"), axes="ZYX")
    score = object_f1(counted([tifffile.imread(folder / "labels.tif")], result.labels))
    off = abs(result.height[0] - tifffile.imread(folder / "height.tif"))
    print(f"wing disc: z={result.recipe.z}, F1 {score:.3f}, height off by {off.mean():.2f} planes on average")

    for path in sorted((data / "microscopy/drosophila-ecad/images").iterdir()):
        picture = cs.read_image(path).data
        truth = cs.read_image(next((path.parents[1] / "labels").glob(f"{path.stem}.*"))).data
        height = dome(picture.shape, 11, 16)
        stack = cs.Image(draped(picture, height, 32), "ZYX", (DEPTH, 1, 1))
        flat, curved = cs.segment(picture), cs.segment(stack)
        scores = [object_f1(counted([truth], labels)) for labels in ([flat.labels], curved.labels)]
        stretch = np.sqrt(1 + sum((DEPTH * slope) ** 2 for slope in np.gradient(height)))
        cells = cs.Project.of(cs.Corrections(curved)).measure()[0].set_index("label")
        true_areas = np.bincount(curved.labels.ravel(), stretch.ravel())[cells.index]
        print(
            f"dome: z={curved.recipe.z}, F1 {scores[1]:.3f} against {scores[0]:.3f} flat;"
            f" height off by {abs(curved.height - height).max():.2f} planes"
            f" and areas by {abs(cells.area_um2 / true_areas - 1).max():.1%} at most"
        )


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def speed():
    from laptrack import OverLapTrack

    overlap = (1.0, 0.0, 0.0, 0.0, -1.0)
    peer = OverLapTrack(
        cutoff=0.9,
        splitting_cutoff=0.9,
        gap_closing_cutoff=False,
        metric_coefs=overlap,
        splitting_metric_coefs=overlap,
    )
    cs.segment(living_tissue(3, (99, 99)).images, axes="TYX", track=True).tracks  # noqa: B018
    for frames, side in [(20, 256), (6, 1024)]:
        movie = living_tissue(frames, (side, side), 28)
        options = {"axes": "TYX", "preset": "bright-membranes", "diameter": 28}
        labels = np.asarray(cs.segment(movie.images, **options).labels)
        alone = seconds(lambda: np.asarray(cs.segment(movie.images, **options).labels))  # noqa: B023
        both = seconds(lambda: np.asarray(cs.segment(movie.images, track=True, **options).labels))  # noqa: B023
        ours = seconds(lambda: cs.track(labels).labels)  # noqa: B023
        theirs = seconds(lambda: peer.predict_overlap_dataframe(labels))  # noqa: B023
        print(
            f"{frames} frames of {side}²: tracking takes {ours / alone:.2f} of segmenting, with mending"
            f" {both / alone - 1:.2f}; it is {theirs / ours:.0f} times as fast as LapTrack"
        )


def memory(frames):
    clip = (500 + 2000 * living_tissue(8, (1024, 1024), 28).images).clip(0).astype(np.uint16)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "movie.zarr"
        movie = zarr.create_array(path, shape=(frames, 1024, 1024), chunks=(1, 1024, 1024), dtype="uint16")
        for frame, source in enumerate(np.pad(np.arange(len(clip)), (0, frames), "reflect")[:frames]):
            movie[frame] = clip[source]
        command = [sys.executable, "-m", "napari_curvseg", "segment", path, "--axes", "TYX", "--track"]
        print(f"{frames} frames: {peak_memory([*command, '-o', Path(folder) / 'out']) / 1e9:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["generated", "real", "speed", "memory"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--frames", type=int, default=500)
    options = parser.parse_args()
    arguments = {"real": [options.data], "memory": [options.frames]}.get(options.part, [])
    globals()[options.part](*arguments)
