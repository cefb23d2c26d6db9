"""An option for each of the recipe's parameters, generated from the model."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.markup import escape

from napari_curvseg.engine.recipe import Recipe, use
from napari_curvseg.engine.recipe.fields import Values
from napari_curvseg.engine.recipe.methods import CHOICES
from napari_curvseg.engine.recipe.presets import PRESETS
from napari_curvseg.io.recipes import parameter_help, schema, spelt_out
from napari_curvseg.io.records import Source, recipe_with_inputs

Command = Callable[..., None]
RecipeFile = Annotated[
    Path | None,
    typer.Option(
        "--recipe",
        metavar="FILE",
        help="A TOML recipe, or labels that were made with the recipe. The other options overrule it.",
        rich_help_panel="Recipe",
    ),
]
_PANELS = {"input": "Recipe", "labels": "Recipe"}
_METAVARS = {"number": "NUMBER", "integer": "N", "array": "A,B,..."}


def with_parameters(command: Command) -> Command:
    """Let Typer see the options in place of the command's `**parameters`."""
    signature = inspect.signature(command)
    names = [name for name in Recipe.model_fields if name != "taught"]  # which only a recipe file can hold
    own = list(signature.parameters.values())[:-1]
    command.__signature__ = signature.replace(parameters=[*own, *map(_option, names)])  # type: ignore[attr-defined]
    return command


def _option(name: str) -> inspect.Parameter:
    flag, kind, stage = name.replace("_", "-"), schema(name).get("type", ""), use(name).stage
    every = {choice.name: tuple(choice.methods) for choice in CHOICES.values()}
    always = use(name).methods.items() & every.items()
    conditions = [
        _only_with(values) for values in ({} if always else use(name).methods, use(name).when) if values
    ]
    option = typer.Option(
        f"--{flag}/--no-{flag}" if kind == "boolean" else f"--{flag}",
        help=escape(" ".join([parameter_help(name), *conditions, _default(name)])),
        metavar=None if kind == "boolean" else _METAVARS.get(kind, "NAME"),
        show_default=False,
        rich_help_panel=_PANELS.get(stage, f"Recipe: {stage}"),
    )
    annotation = Annotated[bool | None, option] if kind == "boolean" else Annotated[str | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _only_with(values: Values) -> str:
    options = [f"--{name.replace('_', '-')} {' or '.join(allowed)}" for name, allowed in values.items()]
    return f"Only with {', or '.join(options)}."


def _default(name: str) -> str:
    default = Recipe.model_fields[name].default
    if any(values.get(name, default) != default for values in PRESETS.values()):
        return "Default: the preset's."
    return "" if default is None else f"Default: {_typed(default)}."


def _typed(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value).lower()


def build_recipe(file: Path | None, parameters: dict[str, Any]) -> tuple[Recipe, tuple[Source, ...]]:
    """The file's recipe with the options that were given, and the inputs that the file records."""
    changes = {name: spelt_out(name, value) for name, value in parameters.items() if value is not None}
    for name, value in changes.items():
        if value and schema(name).get("type") == "array":
            changes[name] = value.split(",")
    if file is None:
        return Recipe(**changes), ()
    recipe, inputs = recipe_with_inputs(file)
    return recipe.replace(**changes), inputs
