"""Trains the contour network further on a user's examples, with JAX."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from napari_curvseg.engine.network import layers
from napari_curvseg.engine.network.layers import CEILING, KINDS, MAPS, PLANES
from napari_curvseg.engine.network.weights import load_weights, packed_changes
from napari_curvseg.engine.parallel import in_background
from napari_curvseg.engine.progress import report
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.training.lessons import MAP_WEIGHTS, contour_lesson, random_crop
from napari_curvseg.tuning.examples import Example
from napari_curvseg.tuning.lessons import CROP, Lessons

STEPS, RATE = 320, 5e-4
WARM_UP = 0.1  # share of the steps over which the rate rises; it then falls to 0
SHARES = 1, 0.6  # of the way to the learned weights; stopping short often carries over better
OWN, GENERATED = 4, 1  # crops in a step; the generated ones keep the network from forgetting
GENERATED_WEIGHT = 0.5
PICTURES = 16  # that the generated crops are taken from

OPTIMISER = optax.scale_by_adam()


@dataclass
class _Model:
    """A `layers.Builder` of arrays with their channels last."""

    weights: dict[str, Array]
    kind: Array

    def _convolved(self, name: str, x: Array, channels: int, side: int = 1, stride: int = 1) -> Array:
        gain, offset = self.weights[f"{name}.kinds"][self.kind]
        kernel = (self.weights[f"{name}.kernel"] * (1 + gain)).reshape(side, side, -1, channels)
        padding, order = [((side - stride) // 2,) * 2] * 2, ("NHWC", "HWIO", "NHWC")
        y = jax.lax.conv_general_dilated(x, kernel, (stride, stride), padding, dimension_numbers=order)
        return jnp.asarray(y + (self.weights[f"{name}.bias"] + offset))

    def conv(
        self, name: str, x: Array, channels: int, side: int = 3, stride: int = 1, plus: Array | None = None
    ) -> Array:
        y = self._convolved(name, x, channels, side, stride)
        return jnp.clip(y if plus is None else y + plus, 0, CEILING)

    def linear(self, name: str, x: Array, channels: int, limit: float = CEILING) -> Array:
        return self._convolved(name, x, channels)

    def doubled(self, x: Array) -> Array:
        return x.repeat(2, 1).repeat(2, 2)

    def unfolded(self, x: Array) -> Array:
        count, height, width, _ = x.shape
        return (
            x.reshape(count, height, width, 2, 2, -1).swapaxes(2, 3).reshape(count, 2 * height, 2 * width, -1)
        )


def logits(weights: dict[str, Array], kind: Array, planes: Array) -> Array:
    model = _Model(weights, kind)
    return layers.decode(model, layers.encode(model, planes))


@jax.jit
def _learn(
    weights: dict[str, Array], momenta: Any, kind: Array, crops: Array, rate: float
) -> tuple[dict[str, Array], Any]:
    """One step down the cross-entropy, whose gradient is the chance less the truth."""
    planes, truth, counts = jnp.split(crops, [PLANES, PLANES + len(MAPS)], -1)
    found, pull_back = jax.vjp(partial(logits, kind=kind, planes=planes), weights)
    errors = (0.5 + 0.5 * jnp.tanh(found / 2) - truth) * counts * np.array([*MAP_WEIGHTS[: MAPS.size], 0])
    updates, momenta = OPTIMISER.update(*pull_back(errors / counts.sum()), momenta)
    return jax.tree.map(lambda weight, update: weight - rate * update, weights, updates), momenta


def teach(examples: list[Example], recipe: Recipe) -> list[Recipe]:
    """The recipe with a network that has learned from the examples, for each of the `SHARES` of that.

    The same examples give the same result.
    """
    rng, weights = np.random.default_rng(0), load_weights(recipe.weights, recipe.taught)
    report(0, "Preparing the lessons")
    lessons = in_background(Lessons, examples, recipe)
    pictures = [
        in_background(contour_lesson, rng, recipe.network_kind).pixels.astype(np.float32)
        for _ in range(PICTURES)
    ]
    for picture in pictures:
        picture[..., -len(MAPS) :] *= GENERATED_WEIGHT
    state, kind = (weights, OPTIMISER.init(weights)), KINDS.index(recipe.network_kind)
    for done in range(STEPS):
        report(done / STEPS, "Learning")
        crops = [lessons.view(rng) for _ in range(OWN)]
        crops += [random_crop(rng, pictures[i], CROP) for i in rng.integers(PICTURES, size=GENERATED)]
        rate = RATE * min((done + 1) / (WARM_UP * STEPS), (1 - done / STEPS) / (1 - WARM_UP))
        state = in_background(
            lambda *step: jax.block_until_ready(_learn(*step)), *state, kind, np.stack(crops), rate
        )
    blends = (
        {name: old + share * (np.asarray(state[0][name]) - old) for name, old in weights.items()}
        for share in SHARES
    )
    return [recipe.replace(taught=in_background(packed_changes, recipe.weights, blend)) for blend in blends]
