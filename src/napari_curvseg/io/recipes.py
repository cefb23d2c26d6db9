"""Recipes as versioned TOML.

The user's own values stand at the top. The preset's follow in a table under its name, so that the
recipe outlives a retuned preset, and so that naming another preset by hand sets them aside.

Format 1 has the same layout. Whatever it leaves out comes from the presets of release 0.1.
"""

import textwrap
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any

import tomli_w
from pydantic import PlainSerializer, PlainValidator

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe, use
from napari_curvseg.engine.recipe.presets import PRESETS
from napari_curvseg.version import __version__

FORMAT = 2
LONGEST_NAME = 10_000  # characters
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
        rest = {name: value for name, value in recipe.in_effect.items() if name not in own}
        taught = own.pop("taught", "") or rest.pop("taught", "")
        if recipe.preset != "auto":
            own |= {name: rest.pop(name) for name in list(rest) if _personal(name)}
        parts.append(_lines({name: own[name] for name, _ in recipe if name in own}, commented))
        if taught:  # a literal string, which tomllib reads in one step
            parts.append(f"taught = '''\n{taught}'''\n")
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
    values = {name: "none" if value is None else value for name, value in values.items()}
    if not commented:
        return tomli_w.dumps(values)

    def comment(name: str) -> str:
        text = f"{Recipe.model_fields[name].title}: {parameter_help(name)}"
        return textwrap.fill(text, 100, initial_indent="## ", subsequent_indent="## ") + "\n"

    return "\n".join(
        comment(name) + textwrap.indent(tomli_w.dumps({name: v}), prefix) for name, v in values.items()
    )


def parse_recipe(text: str) -> tuple[Recipe | None, dict[str, Any]]:
    """The recipe in a text, if it has one, and the `FACTS` beside it."""
    if max(len(line.partition("=")[0]) for line in text.split("\n")) > LONGEST_NAME:
        raise CurvsegError(f"It has a name of over {LONGEST_NAME:,} characters; give a recipe file.")
    try:
        return _interpret(_toml(text))
    except RecursionError:
        raise CurvsegError("Its values are nested too deeply for a recipe; write name = value.") from None


def recipe_from(value: Recipe | str) -> Recipe:
    return value if isinstance(value, Recipe) else parse_recipe(str(value))[0] or Recipe()


RecipeAsText = Annotated[Recipe, PlainValidator(recipe_from), PlainSerializer(lambda r: recipe_text(r))]
"""A field of a pydantic model that is stored as TOML."""


def _toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        if "overwrite a value" in str(error):
            place = str(error).partition("(")[2].rstrip(")")
            raise CurvsegError(f"A name is set twice ({place}); remove one of the two lines.") from None
        raise CurvsegError(
            f'It is not valid TOML: {error}; write name = 0.5 or name = "text", each name once, in UTF-8.'
        ) from None


def _interpret(values: dict[str, Any]) -> tuple[Recipe | None, dict[str, Any]]:
    found = values.pop("format", FORMAT)
    if type(found) is not int or found < 1:
        raise CurvsegError(f"Its format is {found!r}, which is no format's number; write format = {FORMAT}.")
    if found > FORMAT:
        raise CurvsegError(
            f"Its format is {found}, and this version reads up to {FORMAT}; upgrade napari-curvseg."
        )
    facts = {key: values.pop(key) for key in FACTS if key in values}
    tables = values.pop("presets", {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise CurvsegError("There is no parameter 'presets'; did you mean 'preset'?")
    for preset, table in tables.items():
        kept = _kept_from_table(preset, table, values)
        if twice := sorted(
            name for name in values.keys() & kept.keys() if not _as_written(name, values[name])
        ):
            raise CurvsegError(f"{twice[0]} is set twice; remove one of the two lines.")
        values |= kept
    if not values:
        return None, facts
    return _recipe({"presets_of": "0.1"} | values if found == 1 else values), facts


def _as_written(name: str, value: Any) -> bool:
    """Whether a line at the top only lists a default, so that one added at the end may overrule it."""
    field = Recipe.model_fields.get(name)
    return field is not None and _personal(name) and spelt_out(name, value) == field.default


def _recipe(values: Mapping[str, Any]) -> Recipe:
    return Recipe(**{name: spelt_out(name, value) for name, value in values.items()})


def _kept_from_table(preset: str, table: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """All of the named preset's table. Of another's, the lines that a user added at the end of the file."""
    if preset not in PRESETS:
        (nearest,) = get_close_matches(preset, PRESETS, 1, cutoff=0)
        raise CurvsegError(f"There is no preset {preset!r}; did you mean [presets.{nearest}]?")
    if "preset" not in own:
        raise CurvsegError(f'It has a table for {preset}, but no preset; add preset = "{preset}" at the top.')
    if preset == own["preset"]:
        return table
    written_for = _recipe({**own, **table, "preset": preset})
    return {name: v for name, v in table.items() if _personal(name) or not written_for.applies(name)}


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
