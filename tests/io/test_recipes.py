import tomllib

import numpy as np
import pytest

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.presets import PRESETS
from napari_curvseg.io.export import write_outputs
from napari_curvseg.io.outputs import paths_beside
from napari_curvseg.io.records import Source, read_recipe, read_record, write_recipe
from napari_curvseg.stacks.image import Image
from napari_curvseg.version import __version__


@pytest.fixture
def toml(tmp_path):
    return tmp_path / "ma recette é.toml"


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("values", [{}, {"diameter": 1 / 3, "channel": 1, "drop_border": True, "gap": 0}])
def test_every_preset_comes_back(toml, preset, values):
    recipe = Recipe(preset=preset, **values)
    write_recipe(toml, recipe)
    back = read_recipe(toml)
    assert (dict(back), back.overrides) == (dict(recipe), recipe.overrides)


def test_auto_keeps_a_value_that_equals_the_default(toml):
    write_recipe(toml, Recipe(boundary=Recipe().boundary))
    assert read_recipe(toml).replace(preset="dark-membranes").boundary == Recipe().boundary


def test_a_stored_recipe_outlives_a_retuned_preset(toml, monkeypatch):
    recipe = Recipe(preset="dark-membranes", diameter=20)
    write_recipe(toml, recipe)
    monkeypatch.setitem(
        PRESETS, "dark-membranes", PRESETS["dark-membranes"] | {"gap": 2.5, "max_diameter": 90}
    )
    assert dict(read_recipe(toml)) == dict(recipe)


def test_none_overrules_the_preset(toml, monkeypatch):
    monkeypatch.setitem(PRESETS, "dark-membranes", {"max_diameter": 90})
    write_recipe(toml, Recipe(preset="dark-membranes", max_diameter=None))
    assert read_recipe(toml).max_diameter is None


def test_naming_another_preset_by_hand_takes_effect(toml):
    write_recipe(toml, Recipe(preset="dark-membranes", diameter=20))
    text = toml.read_text("utf-8").replace('preset = "dark-membranes"', 'preset = "bright-membranes"')
    toml.write_text(text.replace('\nchannel = "none"', "\nchannel = 1"), "utf-8")
    assert dict(read_recipe(toml)) == dict(Recipe(preset="bright-membranes", diameter=20, channel=1))


def test_the_lines_that_auto_leaves_open_can_be_switched_on(toml):
    write_recipe(toml, Recipe())
    toml.write_text(toml.read_text("utf-8").replace("\n# gap =", "\ngap ="), "utf-8")
    assert read_recipe(toml).overrides == {"gap": Recipe().gap}


@pytest.mark.parametrize("preset", list(PRESETS)[1:])
def test_a_file_holds_all_the_parameters_that_apply(toml, preset):
    write_recipe(toml, recipe := Recipe(preset=preset))
    stored = tomllib.loads(toml.read_text("utf-8"))
    names = {*stored.pop("presets")[preset], *stored} - {"format", "version"}
    assert names == set(filter(recipe.applies, Recipe.model_fields))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_format_1_as_written_by_hand_opens(toml, encoding):
    """Later releases must go on reading this text."""
    text = """
        format = 1  # in µm
        preset = "dark-membranes"
        diameter = 12
        diameter_unit = "um"
        [presets.dark-membranes]
        gap = 0.25
        channel = "none"
        [[inputs]]
        file = "a.tif"
        spacing = [2, 0.5, 0.5]
    """
    toml.write_text(text, encoding, newline="\r\n")
    record = read_record(toml)
    assert dict(record.recipe) == dict(
        Recipe(preset="dark-membranes", diameter=12, diameter_unit="um", gap=0.25)
    )
    assert record.inputs == (Source(file="a.tif", spacing=(2, 0.5, 0.5)),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("diamter = 3", "'diamter'.*'diameter'"),
        ('preset = "dark-membranes"\n[presets.dark-membranes]\ngapp = 1', "'gapp'.*'gap'"),
        ('preset = "dark-membranes"\ngap = 1\n[presets.dark-membranes]\ngap = 2', "gap is set twice"),
        ('presets = "dark-membranes"', "'preset'"),
        ('gap = 1\n[[inputs]]\nfile = "a"\nlevel = 1', "level is not understood"),
        ("format = 2\nnovelty = 1", "format is 2.*upgrade"),
        ("gap = 1\ndiameter = 3,5", "line 2"),
        ('format = "1"', "write format = 1"),
        ("level = 7", "level is 7"),
        ("", "no recipe"),
    ],
)
def test_mistakes_are_named(toml, text, message):
    toml.write_text(text)
    with pytest.raises(CurvsegError, match=f"{toml.name}.*{message}"):
        read_recipe(toml)


@pytest.mark.parametrize("name", ["a.ome.tif", "a.ome.zarr"])
def test_each_output_records_its_making(tmp_path, name):
    labels, recipe = np.ones((5, 6), np.int32), Recipe(preset="dark-membranes", diameter=9, gap=0.1)
    inputs = (Source(file='C:\\là & "<bas>"\\細胞.tif', axes="YX"),)
    paths = paths_beside(tmp_path / name, ["rois", "outlines", "recipe"])
    write_outputs(paths, labels, Image(labels, "YX"), recipe, inputs=inputs)
    for record in map(read_record, paths.values()):
        assert (dict(record.recipe), record.version, record.inputs) == (dict(recipe), __version__, inputs)
