"""How much one press loses when the images are changed, and whether the confidence notices a collapse."""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage as ndi
from sets import load
from skimage.measure import label
from skimage.transform import rescale

import napari_curvseg as cs
from napari_curvseg.engine.network.layers import KINDS

MOST_LOST, SMALLEST, SIDE = 0.05, 8, 2048


def scaled(case, factor):
    colour = 2 if case.image.ndim == 3 else None
    image = rescale(case.image, factor, preserve_range=True, channel_axis=colour).astype(np.float32)
    truth = rescale(case.truth, factor, order=0, preserve_range=True, anti_aliasing=False)
    return replace(case, image=image, truth=truth) if case.diameter * factor >= SMALLEST else case


def lit(case, light):
    y, x = np.indices(case.truth.shape)
    return replace(case, image=(case.image.T * light(y / len(y), x / case.diameter).T).T.astype(np.float32))


def mirrored(case):
    """Only the image grows. Its original corner is scored."""
    widths = [(0, SIDE - n) for n in case.truth.shape] + [(0, 0)] * (case.image.ndim - 2)
    return replace(case, image=np.pad(case.image, widths, "symmetric"))


def turned(case):
    return replace(case, image=ndi.rotate(case.image, 10, order=1), truth=ndi.rotate(case.truth, 10, order=0))


CHANGES = {
    "halved": lambda case: scaled(case, 0.5),
    "doubled": lambda case: scaled(case, 2),
    "shaded": lambda case: lit(case, lambda y, x: 0.3 + 0.7 * y),
    "striped": lambda case: lit(case, lambda y, x: 0.75 + 0.25 * np.sin(2 * np.pi * x / 5)),
    "mirrored": mirrored,
    "turned": turned,
}


def one_press(cases):
    found = (
        cs.segment(case.image, axes=case.axes).labels[tuple(map(slice, case.truth.shape))] for case in cases
    )
    return np.mean([case.scores(label(labels))[0] for case, labels in zip(cases, found, strict=True)])


def collapses_caught(sets, peers):
    """The share of the collapsed results whose confidence is below that of nine in ten of the good ones."""
    rng, good, collapsed = np.random.default_rng(0), [], []
    for name, cases in sets.items():
        for case in (case for case in cases if case.preset != "regions"):
            wrong = rng.choice([kind for kind in KINDS[:-1] if kind != case.preset])
            for preset, factor in ((case.preset, 1), (wrong, 1), (case.preset, 3), (case.preset, 1 / 3)):
                size = max(factor * case.diameter, 3)
                result = cs.segment(case.image, str(preset), size, axes=case.axes, **case.hints)
                share = case.scores(result.labels)[0] / peers[name]
                (good if share > 0.9 else collapsed if share < 0.5 else []).append(result.confidence)
    return np.mean(np.less(collapsed, np.percentile(good, 10))), len(collapsed), len(good)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds microscopy/ and variety/")
    parser.add_argument("sets", nargs="*", help="default: all in 2D")
    parser.add_argument("--images", type=int, default=4, help="at most so many of each set")
    parser.add_argument(
        "--only", nargs="+", default=[*CHANGES, "confidence"], choices=[*CHANGES, "confidence"]
    )
    options = parser.parse_args()
    sets, peers, short = {}, {}, []
    for group in (options.data / "microscopy", options.data / "variety"):
        for name, scores in json.loads((group / "peers.json").read_text()).items():
            if name in (options.sets or [name]) and (cases := load(group / name))[0].truth.ndim == 2:
                sets[name], peers[name] = cases[:: -(-len(cases) // options.images)], max(scores.values())[0]
    changes = [name for name in CHANGES if name in options.only]
    print(f"{'':22} plain", *(f"{name:>8}" for name in changes))
    for name, cases in sets.items() if changes else ():
        plain = one_press(cases)
        gains = [one_press(list(map(CHANGES[change], cases))) - plain for change in changes]
        print(f"{name:22} {plain:.3f}", *(f"{gain:+8.3f}" for gain in gains), flush=True)
        short += [
            f"{name} {change}" for change, gain in zip(changes, gains, strict=True) if gain < -MOST_LOST
        ]
    if "confidence" in options.only:
        caught, *counts = collapses_caught(sets, peers)
        print("caught {:.2f} of {} collapsed results, beside {} good ones".format(caught, *counts))
        short += ["confidence"] * bool(caught < 0.9)
    print("short: " + ", ".join(short) if short else "all targets hold")
    return int(bool(short))


if __name__ == "__main__":
    sys.exit(main())
