"""Scores the presets on the labelled microscopy sets, beside the tuned peers.

The product gets the preset, the diameter and which channel shows what. The score is object F1 at IoU > 0.5,
averaged over a set's images. "Errors" is (1 - F1) summed over the sets, as a share of the best peers'.
With --errors, the matched outlines must also fit within 0.02 IoU of the best peer's on every set.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from sets import load
from skimage.measure import label

import napari_curvseg as cs


def score(case, options):
    hints = (
        {}
        if options.unaided
        else {"preset": case.preset, "diameter": case.diameter * options.scale, **case.hints}
    )
    changes = {name: json.loads(value) for name, value in (item.split("=") for item in options.set)}
    found = cs.segment(case.image, axes=case.axes, spacing=case.spacing, **hints, **changes).labels
    if label(found).max() != len(np.unique(found[found > 0])):
        raise ValueError("a segment is not connected")
    return case.scores(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the groups")
    parser.add_argument("--group", default="microscopy", help="or variety, or volumes")
    parser.add_argument("sets", nargs="*", help="default: all")
    parser.add_argument("--unaided", action="store_true", help="give neither preset nor diameter")
    parser.add_argument("--scale", type=float, default=1, help="multiply the diameter by this")
    parser.add_argument("--set", action="append", default=[], help="a parameter, such as gap=0")
    parser.add_argument("--errors", type=float, default=np.inf, help="fail above this share")
    parser.add_argument("--behind", type=float, default=1, help="fail if a set trails by more")
    options = parser.parse_args()

    root = options.data / options.group
    peers = json.loads((root / "peers.json").read_text())
    ours, theirs, loose = {}, {}, []
    for name in options.sets or peers:
        ours[name], fit = np.mean([score(case, options) for case in load(root / name)], 0)
        peer, (theirs[name], their_fit) = max(peers[name].items(), key=lambda item: item[1])
        print(f"{name:22} F1 {ours[name]:.3f} IoU {fit:.3f} | {theirs[name]:.3f} {their_fit:.3f} {peer}")
        if fit < their_fit - 0.02:
            loose.append(name)
    errors = sum(1 - f1 for f1 in ours.values()) / sum(1 - f1 for f1 in theirs.values())
    lead, worst = min((ours[name] - theirs[name], name) for name in ours)
    print(f"errors {errors:.2f} of the best peers'; smallest lead {lead:+.3f} on {worst}; loose: {loose}")
    return int(errors > options.errors or -lead > options.behind or bool(loose and options.errors < np.inf))


if __name__ == "__main__":
    sys.exit(main())
