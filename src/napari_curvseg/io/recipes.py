"""Recipes as versioned TOML.

The user's own values stand at the top. The preset's follow in a table under its name, so that the
recipe outlives a retuned preset, and so that naming another preset by hand sets them aside.
"""

import textwrap
import tomllib
from collections.abc import Mapping
from functools import cache
from typing import Any

import tomli_w

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe, use
from napari_curvseg.engine.recipe.presets import PRESETS
from napari_curvseg.version import __version__

FORMAT = 1
FACTS = ("version", "inputs", "labels")
"""The keys that describe an output rather than the recipe."""

_BOUNDS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
}


def recipe_text(recipe: Recipe | None, *, commented: bool = False) -> str:
    """The whole recipe, less the parameters that do not apply."""
    parts = [tomli_w.dumps({"format": FORMAT, "version": __version__})]
    if recipe:
        own = {"preset": recipe.preset} | recipe.overrides
        rest = {name: value for name, value in recipe if name not in own and recipe.applies(name)}
        if recipe.preset != "auto":
            own |= {name: rest.pop(name) for name in list(rest) if _personal(name)}
        parts.append(_lines({name: own[name] for name, _ in recipe if name in own}, commented))
        if recipe.preset != "auto":
            note = "# The preset's values. They are set aside if you name another preset above.\n" * commented
            parts.append(f"{note}[presets.{recipe.preset}]\n" + "\n" * commented + _lines(rest, commented))
        elif commented:
            note = "# The preset that auto chooses sets the rest. To fix a value, remove the # before it.\n"
            parts += [note, _lines(rest, commented, prefix="# ")]
    return "\n".join(parts)


def _personal(name: str) -> bool:
    """Whether a parameter, such as the channel, stays the user's whichever preset is named."""
    return use(name).stage in ("input", "labels") and not any(name in values for values in PRESETS.values())


def _lines(values: Mapping[str, Any], commented: bool, prefix: str = "") -> str:
    def comment(name: str) -> str:
        text = f"{Recipe.model_fields[name].title}: {parameter_help(name)}"
        return textwrap.fill(text, 100, initial_indent="## ", subsequent_indent="## ") + "\n"

    def setting(name: str, value: Any) -> str:
        lines = tomli_w.dumps({name: "none" if value is None else value})
        return textwrap.indent(lines, prefix)

    return ("\n" * commented).join(
        (comment(name) if commented else "") + setting(name, value) for name, value in values.items()
    )


def parse_recipe(text: str) -> tuple[Recipe | None, dict[str, Any]]:
    """The recipe in a text, if it has one, and the `FACTS` beside it."""
    try:
        values = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise CurvsegError(
            f'It is not valid TOML: {error}; write name = 0.5 or name = "text", each name once, in UTF-8.'
        ) from None
    found = values.pop("format", FORMAT)
    if not isinstance(found, int):
        raise CurvsegError(f"Its format is {found!r}, which is no whole number; write format = {FORMAT}.")
    if found > FORMAT:
        raise CurvsegError(
            f"Its format is {found}, and this version reads up to {FORMAT}; upgrade napari-curvseg."
        )
    facts = {key: values.pop(key) for key in FACTS if key in values}
    presets = values.pop("presets", {})
    if not isinstance(presets, dict) or not all(isinstance(table, dict) for table in presets.values()):
        raise CurvsegError("There is no parameter 'presets'; did you mean 'preset'?")
    stored = presets.get(str(values.get("preset")), {})
    if twice := sorted(values.keys() & stored.keys()):
        raise CurvsegError(f"{twice[0]} is set twice; remove one of the two lines.")
    values = {name: spelt_out(name, value) for name, value in (stored | values).items()}
    return Recipe(**values) if values else None, facts


def spelt_out(name: str, value: Any) -> Any:
    """TOML and command lines have no None, so "none" or "auto" leaves an optional parameter out."""
    return None if str(value).lower() in ("none", "auto") and schema(name).get("optional") else value


@cache
def _schemas() -> Any:
    return Recipe.model_json_schema()["properties"]


def schema(name: str) -> dict[str, Any]:
    """A parameter's JSON schema, with `optional` in place of the alternative None."""
    field = _schemas().get(name, {})
    kinds = field.get("anyOf", [{}])
    return {**kinds[0], **field, "optional": {"type": "null"} in kinds}


def parameter_help(name: str) -> str:
    """What a parameter does, and the values that it takes."""
    field = schema(name)
    bounds = [f"{word} {field[key]:g}" for key, word in _BOUNDS.items() if key in field]
    allowed = ", ".join(map(str, field.get("enum", bounds)))
    return f"{field['description']} Values: {allowed}." if allowed else str(field["description"])
