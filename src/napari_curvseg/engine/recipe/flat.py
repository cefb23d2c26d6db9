"""Gather the methods' parameters under one set of flat names, and work out where each is used."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from pydantic import create_model
from pydantic.fields import FieldInfo

from napari_curvseg.engine.recipe.common import InputParameters, LabelParameters, SeedParameters
from napari_curvseg.engine.recipe.fields import STAGES, Parameters, Stage, Use, parameter
from napari_curvseg.engine.recipe.methods import CHOICES, Choice

COMMON: dict[Stage, type[Parameters]] = {
    "input": InputParameters,
    "affinity": SeedParameters,
    "labels": LabelParameters,
}


def _choice_model(choice: Choice) -> type[Parameters]:
    summaries = " ".join(f"{name}: {method.summary}." for name, method in choice.methods.items())
    names = tuple(choice.methods)
    fields: dict[str, Any] = {choice.name: (Literal[names], parameter(names[0], choice.title, summaries))}
    return create_model(choice.name, __base__=Parameters, **fields)


def _models(stage: Stage) -> Iterator[type[Parameters]]:
    if choice := CHOICES.get(stage):
        yield _choice_model(choice)
        yield from (method.parameters for method in choice.methods.values())
    if stage in COMMON:
        yield COMMON[stage]


def _use(name: str, field: FieldInfo, stage: Stage) -> Use:
    readers = {
        choice.name: tuple(
            k for k, method in choice.methods.items() if name in method.parameters.model_fields
        )
        for choice in CHOICES.values()
    }
    declared = next(item for item in field.metadata if isinstance(item, Use))
    return replace(
        declared, stage=stage, methods={choice: names for choice, names in readers.items() if names}
    )


def _gather() -> tuple[type[Parameters], dict[str, Use]]:
    fields: dict[str, Any] = {}
    uses = {}
    for stage in STAGES:
        for model in _models(stage):
            for name, field in model.model_fields.items():
                if name not in fields:
                    fields[name], uses[name] = (field.annotation, field), _use(name, field, stage)
    return create_model("FlatParameters", __base__=Parameters, **fields), uses


FlatParameters, USES = _gather()
