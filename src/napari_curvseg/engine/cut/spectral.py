"""Spectral contours: a border is strong where the eigenvectors jump across it."""

import numpy as np

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.affinity.borders import Borders
from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.levels import merge_hierarchy
from napari_curvseg.engine.cut.plateau import on_plateau
from napari_curvseg.engine.cut.solver import Spectrum, eigenvectors
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe.cuts import SpectralParameters

SLOWEST = 1e-4  # added to each eigenvalue, so that one all but detached speck does not drown the rest


def spectral_strength(spectrum: Spectrum, borders: Borders) -> Floats:
    """Each border's Σ |Δy| / √λ, scaled to the same mean as the borders' own strengths."""
    jumps = abs(spectrum.vectors[borders.pairs[:, 0]] - spectrum.vectors[borders.pairs[:, 1]])
    strength = jumps @ (spectrum.values + SLOWEST) ** -0.5
    return np.asarray(strength * (borders.length @ borders.strength) / (borders.length @ strength or 1))


def spectral_cut(affinity: Affinity, diameter: float, parameters: SpectralParameters) -> Segmentation:
    """Merge, with a share of each border's strength taken from the eigenvectors."""
    borders, share = affinity.borders, parameters.spectral_weight
    with step(0, 0.8, "Finding eigenvectors"):
        spectrum = eigenvectors(affinity.weights, parameters.eigenvectors)
    strength = (1 - share) * borders.strength + share * spectral_strength(spectrum, borders)
    with step(0.8, 1, "Merging"):
        hierarchy = merge_hierarchy(
            affinity, diameter, parameters, borders._replace(strength=strength.astype(np.float32))
        )
    hierarchy = on_plateau(hierarchy, affinity.edges.frame, diameter, parameters)
    return Segmentation(affinity, hierarchy, hierarchy.parent, spectrum)
