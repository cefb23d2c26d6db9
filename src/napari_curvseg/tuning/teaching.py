"""Trains the contour network further on a user's examples, with JAX."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.network import layers
from napari_curvseg.engine.network.layers import CEILING, KINDS, MAPS, PLANES
from napari_curvseg.engine.network.weights import Weights, load_weights, packed_changes
from napari_curvseg.engine.parallel import in_background, quietly
from napari_curvseg.engine.progress import report
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.training.lessons import MAP_WEIGHTS, contour_lesson, random_crop
from napari_curvseg.tuning.examples import Example
from napari_curvseg.tuning.lessons import CROP, Lessons

STEPS, RATE = 320, 1.3e-3
COARSE_PACE = 0.2  # share of the rate, for the kernels at 1/8 and 1/16 of the resolution
WARM_UP = 0.1  # share of the steps over which the rate rises; it then falls to 0
FRESH, REPEATED, REMEMBERED = 2, 2, 100  # views in a step: new ones, and some of the latest, turned anew
REMINDER_WEIGHT = 0.5  # one more crop keeps the network from forgetting: a generated one, or an anchor's
PICTURES, ANCHOR_VIEWS = 12, 80  # that those crops are taken from

OPTIMISER = optax.scale_by_adam()


@dataclass
class _Model:
    """A `layers.Builder` of arrays with their channels last."""

    weights: dict[str, Array]
    kind: Array

    def _convolved(self, name: str, x: Array, channels: int, side: int = 1, stride: int = 1) -> Array:
        gain, offset = self.weights[f"{name}.kinds"][self.kind]
        kernel, bias = self.weights[f"{name}.kernel"] * (1 + gain), self.weights[f"{name}.bias"] + offset
        if side == stride:  # as a product of matrices, it takes far less time
            count, height, width, _ = x.shape
            squares = x.reshape(count, height // side, side, width // side, side, -1).swapaxes(2, 3)
            return jnp.asarray(squares.reshape(count, height // side, width // side, -1) @ kernel + bias)
        kernel = kernel.reshape(side, side, -1, channels)
        padding, order = [((side - stride) // 2,) * 2] * 2, ("NHWC", "HWIO", "NHWC")
        y = jax.lax.conv_general_dilated(x, kernel, (stride, stride), padding, dimension_numbers=order)
        return jnp.asarray(y + bias)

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


def _pace(name: str) -> float:
    """The fine levels learn the stain. The coarse ones know shapes, of which a few cells teach little."""
    return COARSE_PACE if re.fullmatch(r"[a-z]+(8|16)[ab]?\.kernel", name) else 1


@jax.jit
def _learn(
    weights: dict[str, Array], momenta: Any, kind: Array, crops: Array, rate: float
) -> tuple[dict[str, Array], Any]:
    """One step down the cross-entropy, whose gradient is the chance less the truth."""
    planes, truth, counts = jnp.split(crops, [PLANES, PLANES + len(MAPS)], -1)
    found, pull_back = jax.vjp(partial(logits, kind=kind, planes=planes), weights)
    errors = (0.5 + 0.5 * jnp.tanh(found / 2) - truth) * counts * np.array([*MAP_WEIGHTS[: MAPS.size], 0])
    updates, momenta = OPTIMISER.update(*pull_back(errors / counts.sum()), momenta)
    return {name: weights[name] - rate * _pace(name) * updates[name] for name in weights}, momenta


def _compiled(weights: Weights) -> Any:
    """`_learn`, ready to run. Compiling takes seconds, during which the lessons can be prepared."""
    crops = jax.ShapeDtypeStruct((FRESH + REPEATED + 1, CROP, CROP, PLANES + 2 * len(MAPS)), np.float32)
    return _learn.lower(weights, jax.eval_shape(OPTIMISER.init, weights), 0, crops, 0.0).compile()


class _Pupil:
    """One network while it learns."""

    def __init__(self, seed: int, examples: list[Example], anchors: list[Example], recipe: Recipe) -> None:
        self.rng, self.kind = np.random.default_rng(seed), KINDS.index(recipe.network_kind)
        self.lessons, self.views = Lessons(examples, recipe), deque[Floats](maxlen=REMEMBERED)
        self.reminders = [[contour_lesson(self.rng, recipe.network_kind).pixels for _ in range(PICTURES)]]
        if anchors:
            elsewhere = Lessons(anchors, recipe)
            self.reminders.append([elsewhere.view(self.rng) for _ in range(ANCHOR_VIEWS)])
        for picture in chain(*self.reminders):
            picture[..., -len(MAPS) :] *= REMINDER_WEIGHT
        self.weights: Any = load_weights(recipe.weights, recipe.taught)
        self.momenta = jax.tree.map(
            lambda s: np.zeros(s.shape, s.dtype), jax.eval_shape(OPTIMISER.init, self.weights)
        )

    def learn(self, step: Callable[..., Any], rate: float) -> None:
        self.views.extend(self.lessons.view(self.rng) for _ in range(FRESH))
        chosen = [*range(-FRESH, 0), *self.rng.integers(len(self.views), size=REPEATED)]
        crops = [random_crop(self.rng, self.views[k], CROP) for k in chosen]
        pictures = self.reminders[self.rng.integers(len(self.reminders))]
        crops.append(random_crop(self.rng, pictures[self.rng.integers(len(pictures))], CROP))
        learned = step(self.weights, self.momenta, self.kind, np.stack(crops, dtype=np.float32), rate)
        self.weights, self.momenta = jax.block_until_ready(learned)


def teach(courses: list[list[Example]], anchors: list[Example], recipe: Recipe) -> list[Weights]:
    """The recipe's network after each course of examples, side by side. The same give the same result."""
    report(0, "Preparing the lessons")
    compiling = partial(_compiled, load_weights(recipe.weights, recipe.taught))
    jobs = [compiling, *(partial(_Pupil, *course, anchors, recipe) for course in enumerate(courses))]
    learn, *pupils = quietly(lambda job: job(), jobs)
    for done in range(STEPS):
        report(done / STEPS, "Learning")
        rate = RATE * min((done + 1) / (WARM_UP * STEPS), (1 - done / STEPS) / (1 - WARM_UP))
        quietly(partial(_Pupil.learn, step=learn, rate=rate), pupils)
    return [{name: np.asarray(array) for name, array in pupil.weights.items()} for pupil in pupils]


def blended(recipe: Recipe, networks: list[Weights], share: float) -> str:
    """A value for `taught`: this share of the way from the recipe's weights to the networks' mean."""
    blend = {
        name: old + share * (np.mean([network[name] for network in networks], 0) - old)
        for name, old in load_weights(recipe.weights, recipe.taught).items()
    }
    return in_background(packed_changes, recipe.weights, blend)
