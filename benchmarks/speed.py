"""Times the installed product beside scikit-image in one run, warm, and checks each ratio."""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path

import dask.array as da
import imageio.v3 as iio
import numpy as np
from scipy import ndimage as ndi
from sets import load
from skimage import filters, graph, morphology, segmentation

import napari_curvseg as cs
from napari_curvseg.samples.tissue import epithelium, nuclei

IN_3D = {"preset": "bright-membranes", "diameter": 30, "axes": "ZYX", "spacing": (2, 1, 1)}
Job = Callable[[int], object]  # takes the round, so that no round repeats an input


def ratio(first: Job, second: Job, rounds: int = 3) -> float:
    """Median of some time ratios, after one round to warm up."""

    def seconds(job: Job, turn: int) -> float:
        start = time.perf_counter()
        job(turn)
        return time.perf_counter() - start

    return float(np.median([seconds(first, turn) / seconds(second, turn) for turn in range(rounds + 1)][1:]))


def whole_job(image: np.ndarray, least: float, **options: object) -> None:
    """Labels and a second level, with at least as many segments as an honest result has."""
    result = cs.segment(image, **options)
    finer = np.asarray(result.hierarchy.labels(level=0.3))
    if np.asarray(result.labels).max() < least or finer.max() < 2:
        raise ValueError("too few segments")


def sato_watershed(image: np.ndarray, diameter: float) -> np.ndarray:
    """The quickest ridge watershed that scikit-image offers: no merging, one scale."""
    relief = filters.sato(image.astype(np.float32), [0.04 * diameter], black_ridges=False)
    seeds = morphology.local_minima(ndi.gaussian_filter(relief, 0.2 * diameter))
    return segmentation.watershed(relief, ndi.label(seeds)[0])


def minima_watershed(volume: np.ndarray) -> np.ndarray:
    relief = ndi.gaussian_filter(volume, (0.6, 1.2, 1.2))
    return segmentation.watershed(relief, ndi.label(morphology.h_minima(relief, 0.05))[0])


def volumes() -> list[np.ndarray]:
    """A small one to warm up on, and one that takes the peer half a minute."""
    small = epithelium((32, 128, 128), 30, spacing=(2, 1, 1))[0]
    return [small, np.pad(small, [(0, 32), (0, 256), (0, 256)], "symmetric")]


def volume_ratio() -> float:
    both = volumes()
    return ratio(lambda k: minima_watershed(both[k]), lambda k: whole_job(both[k], 20, **IN_3D), rounds=1)


def tiles_ratio() -> float:
    """A lazy volume that is cut into tiles along all three axes, over the same in memory."""
    small = volumes()[0]
    both = [small, np.pad(small, [(0, 188), (0, 512), (0, 512)], "symmetric")]
    return ratio(
        lambda k: whole_job(da.from_array(both[k], 128), 20, **IN_3D),
        lambda k: whole_job(both[k], 20, **IN_3D),
        rounds=1,
    )


def slic_ncut(image: np.ndarray) -> np.ndarray:
    """The normalized cut of scikit-image's own example."""
    pieces = segmentation.slic(image, compactness=30, n_segments=400)
    return graph.cut_normalized(pieces, graph.rag_mean_color(image, pieces, mode="similarity"), rng=0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds microscopy/, variety/ and bsds500/")
    parser.add_argument("only", nargs="*", help="words in the names of the rows to measure; default: all")
    data, only = (given := parser.parse_args()).data, given.only
    case = load(data / "microscopy" / "endothelium-junctions")[0]
    photos = [iio.imread(path) for path in sorted((data / "bsds500").glob("*.jpg"))[:12]]
    tissue = np.pad(case.image, (0, 4500), mode="symmetric")
    options = {"preset": "bright-membranes", "diameter": case.diameter}

    def field(side: int, turn: int) -> np.ndarray:
        return tissue[37 * turn :, 53 * turn :][:side, :side].copy()

    def cells(side: int) -> Job:
        return lambda turn: whole_job(field(side, turn), 0.3 * (side / case.diameter) ** 2, **options)

    def faster_than_ncut(preset: str) -> float:
        return ratio(
            lambda turn: [slic_ncut(photo) for photo in photos[turn::4]],
            lambda turn: [whole_job(photo, 1, preset=preset, axes="YXC") for photo in photos[turn::4]],
        )

    def other_preset(preset: str, image: np.ndarray, diameter: float) -> float:
        wide = np.pad(image, (0, 2200), "symmetric")
        fields = [wide[37 * turn :, 53 * turn :][:2048, :2048].copy() for turn in range(4)]
        return ratio(
            lambda turn: sato_watershed(fields[turn], diameter),
            lambda turn: whole_job(fields[turn], 100, preset=preset, diameter=diameter),
        )

    def faster_than_watershed(side: int, ours: Job) -> float:
        return ratio(lambda turn: sato_watershed(field(side, turn), case.diameter), ours)

    def no_hint(side: int) -> Job:
        return lambda turn: whole_job(field(side, turn), 10)

    def slider() -> float:
        hierarchy = cs.segment(field(2048, 0), **options).hierarchy
        finest = np.asarray(hierarchy.labels(level=0))
        table = np.arange(finest.max() + 1, dtype=np.int32)
        return ratio(
            lambda turn: np.asarray(hierarchy.labels(level=0.31 + turn / 9)), lambda _: table[finest]
        )

    def on_set(name: str) -> float:
        first = load(data / name)[0]
        return other_preset(first.preset, first.image, first.diameter)

    rows = [  # what, how, least, most
        ("cells vs Sato watershed", lambda: faster_than_watershed(2048, cells(2048)), 4, np.inf),
        ("no hint, 2048", lambda: faster_than_watershed(2048, no_hint(2048)), 3, np.inf),
        ("no hint, 512", lambda: faster_than_watershed(512, no_hint(512)), 1, np.inf),
        ("other preset: EM", lambda: on_set("microscopy/isbi2012-em"), 1, np.inf),
        ("other preset: transmitted light", lambda: on_set("variety/cultured-phase"), 1, np.inf),
        (
            "other preset: nuclei",
            lambda: other_preset("nuclei", nuclei(epithelium()[1], 20)[0], 20),
            1,
            np.inf,
        ),
        ("volume vs h-minima watershed", volume_ratio, 4, np.inf),
        ("tiles over the whole", tiles_ratio, 0, 2),
        ("regions vs SLIC ncut", lambda: faster_than_ncut("regions"), 4, np.inf),
        ("leung-malik vs SLIC ncut", lambda: faster_than_ncut("leung-malik"), 2, np.inf),
        ("yu vs SLIC ncut", lambda: faster_than_ncut("yu"), 1, np.inf),
        ("time for 10x pixels", lambda: ratio(cells(4110), cells(1300)), 0, 12),
        ("new level over one look-up", slider, 0, 1),
    ]
    short = []
    for what, measure, least, most in rows:
        if not only or any(word in what for word in only):
            figure = measure()
            print(f"{what:32} {figure:6.2f}x   target {f'>= {least}' if least else f'<= {most}'}", flush=True)
            short += [what] * (not least <= figure <= most)
    print("short: " + "; ".join(short) if short else "all targets hold")
    return int(bool(short))


if __name__ == "__main__":
    sys.exit(main())
