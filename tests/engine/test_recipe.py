from typing import get_type_hints

import numpy as np
import pytest

import napari_curvseg as cs
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.methods import CHOICES
from napari_curvseg.engine.recipe.presets import PRESETS
from napari_curvseg.io.recipes import schema
from napari_curvseg.samples.tissue import epithelium

METHODS = [method for choice in CHOICES.values() for method in choice.methods.values()]


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.path)
def test_a_method_takes_the_model_of_its_row_and_shares_each_names_meaning(method):
    assert get_type_hints(method.function)["parameters"] is method.parameters
    for name, field in method.parameters.model_fields.items():
        assert (field.title, field.default) == (schema(name)["title"], Recipe.model_fields[name].default)


def test_a_method_sees_only_its_own_parameters():
    recipe = Recipe(preset="regions", contour_weight=7)
    assert recipe.parameters("affinity").contour_weight == recipe.in_effect["contour_weight"] == 7
    assert not hasattr(recipe.parameters("edges"), "contour_weight")


@pytest.mark.parametrize(
    "values",
    [{"preset": preset} for preset in PRESETS if preset != "auto"]
    + [{"preset": "dark-membranes", "boundary": "step", "link_method": "traits", "cut_method": "k-way"}],
    ids=str,
)
def test_no_parameter_that_is_hidden_changes_the_result(values):
    image, recipe = epithelium((48, 48), 16)[0], Recipe(**values, diameter=16)
    numbers = [name for name, value in recipe if type(value) is float and name not in recipe.in_effect]
    valid = {
        name: np.clip(0.77, schema(name).get("minimum", 0), schema(name).get("maximum")) for name in numbers
    }
    other = recipe.replace(**valid, edge_method=recipe.edge_method)
    assert numbers and other.in_effect == recipe.in_effect
    first, second = (cs.segment(image, recipe=r).hierarchy for r in (recipe, other))
    assert all(np.array_equal(first.labels(level), second.labels(level)) for level in (0.1, 0.5, 0.9))
