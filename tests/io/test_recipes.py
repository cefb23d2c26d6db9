import tomllib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_curvseg.api import segment
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.presets import PRESETS
from napari_curvseg.io.export import write_result
from napari_curvseg.io.outputs import paths_beside
from napari_curvseg.io.records import Source, read_recipe, read_record, record_text, write_recipe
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


def test_taught_weights_come_back(toml):
    recipe = Recipe(preset="bright-membranes", taught="QUJD+/==\n" * 20_000)
    write_recipe(toml, recipe)
    assert read_recipe(toml) == recipe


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
    assert names == set(filter(recipe.applies, Recipe.model_fields)) - {"taught"}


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
        Recipe(preset="dark-membranes", presets_of="0.1", diameter=12, diameter_unit="um", gap=0.25)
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
        ("format = 3\nnovelty = 1", "format is 3.*upgrade"),
        ("gap = 1\ndiameter = 3,5", "line 2"),
        ('format = "1"', "write format = 2"),
        (
            'preset = "dark-membranes"\n[presets.dark_membranes]\ngap = 2',
            r"did you mean \[presets.dark-membranes",
        ),
        ('preset = "nuclei"\n[presets.dark-nuclei]\ngapp = 2', "'gapp'.*'gap'"),
        ("[presets.nuclei]\ngap = 2", 'add preset = "nuclei"'),
        ("gap = 1\ngap = 2\n", "set twice.*line 2"),
        pytest.param("a = " + "[\n" * 5000 + "]\n" * 5000, "nested too deeply", id="nested lists"),
        pytest.param("gap" + ".a" * 2000 + " = 1", "(nested too deeply|valid)", id="nested tables"),
        pytest.param("a" + ".a" * 50_000 + " = 1", "name of over", id="long line"),
        pytest.param("gap = " + "9" * 5000, "not valid TOML", id="long number"),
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
    inputs = (Source(file='là & "<bas>" 細胞.tif', axes="YX"),)
    paths = paths_beside(tmp_path / name, ["rois", "outlines", "recipe"])
    write_result(paths, segment(labels, recipe=recipe), inputs=inputs, recorded=recipe)
    for record in map(read_record, paths.values()):
        assert (dict(record.recipe), record.version, record.inputs) == (dict(recipe), __version__, inputs)


@pytest.mark.parametrize("unit", ["UM", "\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m", "microns"])
def test_micrometres_may_be_spelt_in_any_usual_way(toml, unit):
    toml.write_text(f'preset = "yu"\ndiameter_unit = "{unit}"', "utf-8")
    assert read_recipe(toml) == Recipe(preset="yu", diameter_unit="um")


@pytest.mark.parametrize("preset", ["nuclei", "bright-membranes"])
def test_a_line_added_at_the_end_counts_or_is_named(toml, preset):
    write_recipe(toml, Recipe(preset="nuclei", presets_of="0.1"))
    text = toml.read_text("utf-8").replace('preset = "nuclei"', f'preset = "{preset}"')
    toml.write_text(text + "gamma = 0.9\n", "utf-8")
    assert read_recipe(toml) == Recipe(preset=preset, presets_of="0.1", gamma=0.9)
    toml.write_text(text + "drop_border = true\n", "utf-8")
    assert read_recipe(toml) == Recipe(preset=preset, presets_of="0.1", drop_border=True)
    for line in ('presets_of = "latest"\n', "gap = 1\n"):
        toml.write_text(text + line, "utf-8")
        with pytest.raises(CurvsegError, match="set twice"):
            read_recipe(toml)


def test_format_1_takes_what_it_leaves_out_from_release_0_1(toml, monkeypatch):
    for preset in ("regions", "boundary-map", "bright-membranes"):
        monkeypatch.setitem(PRESETS, preset, {"edge_method": "nuclei", "contour_weight": 2.0, "width": 0.2})
    toml.write_text('format = 1\npreset = "regions"\n[presets.regions]\nthreshold = 5.0')
    old = read_recipe(toml)
    assert (old.edge_method, old.contour_weight, old.width, old.threshold) == ("regions", 18, 0.04, 5)
    assert old.replace(preset="boundary-map").contour_weight == 50
    assert old.replace(presets_of="latest") == Recipe(preset="regions", threshold=5)
    write_recipe(toml, old, overwrite=True)
    assert "format = 2" in toml.read_text("utf-8") and read_recipe(toml) == old
    toml.write_text('format = 1\npreset = "auto"')
    assert read_recipe(toml).replace(preset="bright-membranes").width == 0.018


LINES = record_text(Recipe(preset="nuclei", diameter=9), [Source(file="a.tif", spacing=(1, 1))]).splitlines()
KEYS = st.sampled_from([*Recipe.model_fields, "format", "version", "inputs", "labels", "presets", "self"])
VALUES = st.sampled_from(["nan", "-1", "1e999", "9" * 400, "true", '""', "[]", "[[1]]", "{a={}}", "07:32:00"])
LINE = st.builds("{} = {}".format, KEYS, VALUES) | st.builds("[{}]".format, KEYS) | st.text(max_size=12)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.dictionaries(st.integers(0, len(LINES) - 1), LINE, min_size=1, max_size=2))
def test_a_mangled_file_is_read_or_refused(tmp_path_factory, changes):
    path = tmp_path_factory.getbasetemp() / "mangled.toml"
    path.write_text("\n".join(changes.get(i, line) for i, line in enumerate(LINES)), "utf-8")
    try:
        assert isinstance(read_recipe(path), Recipe)
    except CurvsegError as error:
        assert str(error).startswith("mangled.toml")
