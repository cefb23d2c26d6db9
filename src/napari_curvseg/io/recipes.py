"""Recipes as TOML, in a file of their own or recorded in an output."""

from collections.abc import Mapping
from typing import Any

import tomli_w

from napari_curvseg.engine.recipe import Recipe

FORMAT = 1


def recipe_text(recipe: Recipe | None, **tables: Mapping[str, Any]) -> str:
    """The recipe with the format's version, followed by tables of facts about one output."""
    return tomli_w.dumps(
        {"format": FORMAT, **(recipe.model_dump(exclude_none=True) if recipe else {}), **tables}
    )
