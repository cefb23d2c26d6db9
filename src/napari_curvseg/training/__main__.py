"""Train the contour network on generated pictures: python -m napari_curvseg.training FOLDER"""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer

from napari_curvseg.training.lessons import Pool, contour_lesson, survey_lesson
from napari_curvseg.training.model import Parameters, contour_loss, first_parameters, survey_loss

KERNEL_RATE, OTHER_RATE, DECAY = 0.001, 0.001, 0.06  # Muon trains the kernels, and Adam the rest
WARM_UP, COOL_DOWN = 200, 0.35  # steps, and share of all steps
AVERAGING, AVERAGE_EVERY = (
    0.02,
    10,
)  # every so many steps, the kept weights move this share towards the latest
CONTOUR_BATCH, SURVEY_BATCH, SURVEY_WEIGHT = 8, 10, 0.035
SURVEY_EVERY, DRAW_EVERY, SAVE_EVERY = 2, 2, 1000  # steps
POOL, FIRST_LESSONS = 6000, 1000


def _optimisers(parameters: Parameters) -> list[Any]:
    kernels, others = (
        [v for v in parameters.values() if (v.ndim == 2) == wanted] for wanted in (True, False)
    )
    return [
        torch.optim.Muon(kernels, KERNEL_RATE, DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(others, OTHER_RATE, fused=True),
    ]


def train(
    folder: Path, steps: int = 120_000, seed: int = 0, bfloat16: bool = True, start: Path | None = None
) -> None:
    """Go on from FOLDER's checkpoint, if it has one, and leave weights.npz there.

    --start names weights to begin with, in place of random ones.
    Give --no-bfloat16 on a processor that does not compute in it.
    """
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    parameters, checkpoint = first_parameters(), folder / "checkpoint.pt"
    if start:
        with np.load(start) as given:
            parameters = {name: torch.tensor(given[name]).float().requires_grad_() for name in parameters}
    done, average, optimisers = (
        0,
        {k: v.detach().clone() for k, v in parameters.items()},
        _optimisers(parameters),
    )
    if checkpoint.exists():
        done, parameters, average, states = torch.load(checkpoint)
        for optimiser, state in zip(optimisers := _optimisers(parameters), states, strict=True):
            optimiser.load_state_dict(state)
    rng, precision = np.random.default_rng([seed, done]), torch.bfloat16 if bfloat16 else torch.float32
    contours, surveys = Pool(contour_lesson, rng, POOL), Pool(survey_lesson, rng, POOL)
    contours.add(min(FIRST_LESSONS, steps))
    surveys.add(min(FIRST_LESSONS, steps))
    losses, began = np.zeros(2), time.monotonic()
    for step in range(done + 1, steps + 1):
        contours.add(step % DRAW_EVERY == 0)
        planes, targets, kinds, _ = contours.batch(CONTOUR_BATCH)
        loss = contour_loss(parameters, planes, kinds, targets, precision)
        losses[0] += loss.item()
        if step % SURVEY_EVERY == 0:
            surveys.add(step % (SURVEY_EVERY * DRAW_EVERY) == 0)
            halves = (pool.batch(SURVEY_BATCH // 2)[::3] for pool in (surveys, contours))
            planes, answers = map(np.concatenate, zip(*halves, strict=True))
            loss = loss + SURVEY_WEIGHT * (surveyed := survey_loss(parameters, planes, answers, precision))
            losses[1] += surveyed.item() * SURVEY_EVERY
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(parameters.values(), 1, foreach=True)
        pace = min(step / WARM_UP, 1, (steps + 1 - step) / (COOL_DOWN * steps))
        for optimiser, rate in zip(optimisers, (KERNEL_RATE, OTHER_RATE), strict=True):
            optimiser.param_groups[0]["lr"] = rate * pace
            optimiser.step()
            optimiser.zero_grad()
        if step % AVERAGE_EVERY == 0:
            average = {
                name: value.lerp(parameters[name].detach(), AVERAGING) for name, value in average.items()
            }
        if step % SAVE_EVERY == 0 or step == steps:
            torch.save([step, parameters, average, [o.state_dict() for o in optimisers]], folder / "partial")
            (folder / "partial").replace(checkpoint)
            stored: dict[str, Any] = {name: value.half().numpy() for name, value in average.items()}
            np.savez(folder / "weights.npz", **stored)
            contour, survey = losses / SAVE_EVERY
            print(
                f"step {step}: contours {contour:.4f}, survey {survey:.3f}, {time.monotonic() - began:.0f} s",
                flush=True,
            )
            losses[:] = 0


if __name__ == "__main__":
    typer.run(train)
