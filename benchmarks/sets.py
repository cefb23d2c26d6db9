"""Reads the labelled microscopy sets."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from metrics import close_drawn_lines, object_counts, object_f1


@dataclass(frozen=True)
class Case:
    """One image, its truth, and what a user would know about it."""

    image: np.ndarray
    truth: np.ndarray
    preset: str
    zero_is_background: bool
    spacing: tuple[float, ...] | None
    hints: dict[str, int]  # which channel shows what

    @property
    def axes(self) -> str:
        return "ZYX"[-self.truth.ndim :] + "C" * (self.image.ndim - self.truth.ndim)

    @property
    def diameter(self) -> float:
        """Median object diameter, in pixels along X."""
        sizes = np.bincount(self.truth.ravel())[1:]
        size = np.median(sizes[sizes > 0])
        if self.spacing is None:
            return float(2 * np.sqrt(size / np.pi))
        return float(np.cbrt(6 / np.pi * size * np.prod(self.spacing)) / self.spacing[-1])

    def scores(self, found: np.ndarray) -> tuple[float, float]:
        """Object F1, and the mean IoU of the matches: how well their outlines fit."""
        if found.shape != self.truth.shape or found.dtype.kind not in "iu":
            raise ValueError(f"expected integer labels of shape {self.truth.shape}")
        counts = object_counts(self.truth, found, zero_is_background=self.zero_is_background)
        return float(object_f1(counts)), float(counts[3] / max(counts[0], 1))


def load(folder: Path) -> list[Case]:
    about = json.loads((folder / "set.json").read_text())
    spacing = tuple(about["spacing"]) if "spacing" in about else None
    cases = []
    for path in sorted((folder / "images").iterdir()):
        truth = iio.imread(next((folder / "labels").glob(f"{path.stem}.*")))
        if not about["zero_is_background"]:
            truth = close_drawn_lines(truth)
        facts = about["preset"], about["zero_is_background"], spacing, about.get("hints", {})
        cases.append(Case(iio.imread(path), truth, *facts))
    return cases
