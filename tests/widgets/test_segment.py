import subprocess
import sys
import threading

import napari
import npe2
import numpy as np
import pytest
from qtpy.QtCore import Qt
from widgets.user import User, centre, pause

import napari_curvseg as cs
from napari_curvseg.engine import stages
from napari_curvseg.engine.inspection import affinity_field
from napari_curvseg.engine.progress import report
from napari_curvseg.engine.recipe.presets import PRESETS
from napari_curvseg.samples import PRESET
from napari_curvseg.widgets.panels.segment import OTHERS


@pytest.fixture
def calls(monkeypatch):
    """The stages that ran, in order."""
    ran = []
    for name in ("detect_edges", "build_affinity", "cut"):

        def spy(*arguments, name=name, stage=getattr(stages, name), **options):  # noqa: B008
            ran.append(name)
            return stage(*arguments, **options)

        monkeypatch.setattr(stages, name, spy)
    return ran


@pytest.fixture
def gate(monkeypatch):
    """Holds the edge stage, which goes on reporting, until it is set."""
    opened, detect = threading.Event(), stages.detect_edges

    def held(*arguments):
        while not opened.wait(0.005):
            report(0.5, "Held")
        return detect(*arguments)

    monkeypatch.setattr(stages, "detect_edges", held)
    yield opened
    opened.set()


def test_one_press_on_the_sample_gives_what_python_gives_and_says_what_auto_chose(user):
    assert "Open an image" in user.widget("Segment").status.text()
    assert not user.control("Segment", "run").enabled
    (image,) = user.viewer.open_sample("napari-curvseg", "epithelium")
    user.run()
    result = cs.segment(image.data)
    assert user.names == ["epithelium", "epithelium cells"]
    np.testing.assert_array_equal(user["epithelium cells"], result.labels)
    assert user.status.startswith(f"{result.labels.max()} cells in ")
    assert f"Confidence {result.confidence:.2f}." in user.status
    assert user.control("Segment", "preset").native.currentText() == "auto: bright-membranes"
    assert user.control("Segment", "diameter").native.text() == f"auto: {result.recipe.diameter:g} px"
    user.control("Segment", "diameter").native.stepUp()
    assert user.session.recipe.diameter == result.recipe.diameter


def test_the_stages_share_their_work_and_redo_only_what_is_stale(user, tissue, calls):
    user.viewer.add_image(tissue[0], name="a")
    user.set("Segment", preset="bright-membranes", diameter=24)
    user.run("Affinity")
    assert (calls, user.names) == (
        ["detect_edges", "build_affinity"],
        ["a", "a border strength"],
    )
    user.run("Edges")
    user.run("Cut")
    user.run("Segment")
    assert calls[2:] == ["cut"]
    assert user.names == ["a", "a completed contours", "a border strength", "a boundary map", "a cells"]
    layers, contours = list(user.viewer.layers), user["a completed contours"]
    user.run("Cut", size_weight=0.5)
    assert calls[3:] == ["cut"]
    user.set("Edges", gap=0)
    user.run("Segment")
    assert calls[4:] == ["detect_edges", "build_affinity", "cut"]
    assert list(user.viewer.layers) == layers
    assert not np.array_equal(user["a completed contours"], contours)
    user.press("Edges", "reset")
    assert user.session.recipe == cs.Recipe(preset="bright-membranes", diameter=24, size_weight=0.5)


def test_the_slider_and_the_filters_act_without_recomputing(segmented, tissue, calls):
    user, result = segmented, cs.segment(tissue[0], "bright-membranes", 24)
    user.set("Edges", gap=0)
    calls.clear()
    user.set("Cut", level=0.9)
    assert user.control("Segment", "level").value == pytest.approx(0.9)
    np.testing.assert_array_equal(user["tissue cells"], result.hierarchy.labels(0.9))
    user.set("Segment", level=0.5, drop_border=True)
    assert not user["tissue cells"][0].any() and user["tissue cells"].any()
    assert not calls


def test_cancel_stops_a_run_and_run_works_again(user, tissue, gate):
    user.viewer.add_image(tissue[0], name="a")
    assert not user.offers("Segment", "cancel")
    user.press("Segment", "run", wait=False)
    user.until(lambda: user.widget("Segment")._bar.format() == "Held")
    assert not user.control("Edges", "run").enabled
    user.press("Segment", "cancel")
    assert (user.status, user.names) == ("Cancelled.", ["a"])
    gate.set()
    user.run()
    assert user.names == ["a", "a cells"]


@pytest.mark.parametrize("error", [cs.CurvsegError("<b>No</b> good."), RuntimeError("<b>No</b> good.")])
def test_a_failing_run_is_one_plain_sentence(user, tissue, monkeypatch, error):
    def fail(*_):
        raise error

    user.viewer.add_image(tissue[0], name="a")
    with monkeypatch.context() as patch:
        patch.setattr(stages, "cut", fail)
        user.run()
    status = user.widget("Segment").status
    assert "<b>No</b> good." in status.text() and status.textFormat() == Qt.TextFormat.PlainText
    user.run()
    assert user.names == ["a", "a cells"] and not user.session.alarmed


def test_a_result_never_lands_on_another_image(user, tissue, gate):
    first = user.viewer.add_image(tissue[0], name="a")
    second = user.viewer.add_image(tissue[0][:90], name="b", translate=(300, 0))
    user.press("Segment", "run", wait=False)
    user.control("Segment", "image").value = second
    gate.set()
    user.wait()
    assert user.names == ["a", "b", "a cells"] and user.status.startswith("a: ")
    assert user.control("Segment", "image").value is second
    gate.clear()
    user.press("Segment", "run", wait=False)
    user.viewer.layers.remove(second)
    user.wait()
    assert user.names == ["a", "a cells"] and user.control("Segment", "image").value is first


def test_closing_the_viewer_during_a_run_does_no_harm(qtbot, tissue, gate):
    user = User(napari.Viewer(show=False))
    user.viewer.add_image(tissue[0])
    user.press("Segment", "run", wait=False)
    pause(50)
    user.viewer.close()
    user.wait()
    assert not user.viewer.layers


def test_results_lie_on_their_source_and_follow_it(user, tissue):
    turned = {"rotate": 30, "shear": [0.2], "affine": [[1, 0.1, 5], [0, 1, 7], [0, 0, 1]]}
    image = user.viewer.add_image(tissue[0], scale=(0.5, 0.5), translate=(9, -4), units="um", **turned)
    for _ in range(2):
        user.run("Cut")
        for layer in user.viewer.layers:
            assert layer.units == image.units
            for corner in [(0, 0), (127, 0), (127, 159)]:
                assert layer.data_to_world(corner) == pytest.approx(image.data_to_world(corner))
        image.scale, image.rotate, image.units = (2, 2), 10, "nm"
    assert len(user.names) == 3


def test_pixels_changed_in_place_are_noticed(user, tissue):
    image = user.viewer.add_image(tissue[0].copy(), name="a")
    user.run(preset="bright-membranes", diameter=24)
    image.data[:] = tissue[0][::-1]
    user.run()
    np.testing.assert_array_equal(user["a cells"], cs.segment(image.data, "bright-membranes", 24).labels)


def test_painted_fragments_are_set_aside_and_do_not_reach_the_stages(segmented):
    user, before = segmented, segmented["tissue cells"]
    user.show("Affinity", "fragments")
    user.viewer.layers["tissue fragments"].paint((50, 50), 7777)
    user.run("Affinity")
    user.run()
    assert [layer.name for layer in user.viewer.layers if layer.visible] == ["tissue", "tissue cells"]
    assert user["tissue fragments (your edits)"][50, 50] == 7777 != user["tissue fragments"][50, 50]
    np.testing.assert_array_equal(user["tissue cells"], before)


def test_every_parameter_has_one_control_with_a_tooltip_that_hides_where_it_has_no_effect(user, tissue):
    user.viewer.add_image(tissue[0])
    widgets = {name: user.widget(name) for name in ["Segment", *OTHERS]}
    assert all(control.tooltip for widget in widgets.values() for control in widget.controls.values())
    homes = {
        name: home for home in ("Cut", "Affinity", "Edges", "Segment") for name in widgets[home].controls
    }
    assert homes.keys() >= cs.Recipe.model_fields.keys()
    for home in ("Edges", "Affinity", "Cut"):
        user.press(home, "more")
    for preset in PRESETS:
        user.set("Segment", preset=preset)
        recipe = cs.Recipe(preset=preset)
        assert user.session.recipe == recipe
        for name, value in recipe:
            if homes[name] != "Segment" and name != "taught":
                control = widgets[homes[name]].controls[name]
                assert control.native.isVisibleTo(widgets[homes[name]]) == recipe.applies(name), name
                assert value is None or control.value == pytest.approx(value, abs=0.05), name


def test_each_widget_fits_a_900_pixel_window(segmented):
    for name in ["Segment", *OTHERS]:
        widget = segmented.widget(name)
        pause()
        assert widget.widget().heightForWidth(widget.minimumWidth()) < 750
        assert widget.widget().minimumSizeHint().width() <= widget.minimumWidth()


def test_plugin_discovery_loads_no_numba():
    code = (
        "import sys, npe2, napari_curvseg.samples;"
        "plugins = npe2.PluginManager.instance(); plugins.discover();"
        "print(plugins['napari-curvseg'].contributions.widgets[0].display_name, 'numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["Segment", "False"]


def test_the_probe_shows_the_clicked_pixels_links(user, tissue):
    user.viewer.add_image(tissue[0], name="a", translate=(10, 0))
    user.set("Segment", preset="bright-membranes", diameter=24)
    user.run("Affinity", radius=4, probe=True)
    user.click((70, 50))
    edges = cs.detect_edges(tissue[0], preset="bright-membranes", diameter=24)
    np.testing.assert_array_equal(
        user["a affinity field"], affinity_field(cs.build_affinity(edges, radius=4), (60, 50))
    )
    user.run("Affinity", radius=1)
    user.click(np.add(centre(tissue[1], tissue[1][60, 50]), (10, 0)))
    field, cell = user["a affinity field"], tissue[1] == tissue[1][60, 50]
    assert field[cell].mean() > 0.7 and field[~cell].mean() < 0.1
    user.set("Affinity", probe=False)
    user.click((30, 30))
    np.testing.assert_array_equal(user["a affinity field"], field)


def test_the_papers_pictures_become_stacks_and_the_estimated_weights_are_told(user):
    user.viewer.open_sample("napari-curvseg", "hues")
    assert "leung-malik" in user.status
    user.run(preset="leung-malik")
    assert "Estimated weights: contour" in user.status and user["hues cells"].max() >= 3
    user.viewer.layers.clear()
    user.viewer.open_sample("napari-curvseg", "illusory-patch")
    user.set("Segment", preset="yu")
    views = {
        "Edges": ["edges by scale"],
        "Affinity": ["external scale", "interior-friend votes"],
        "Cut": ["eigenvectors"],
    }
    for widget, names in views.items():
        user.run(widget)
        for name in names:
            user.show(widget, name)
            stack = user[f"illusory patch {name}"]
            assert stack.shape[1:] == user["illusory patch"].shape and len(stack) > 1 and stack.std() > 0


def test_every_sample_opens(user):
    for sample in npe2.PluginManager.instance()["napari-curvseg"].contributions.sample_data:
        (layer,) = user.viewer.open_sample("napari-curvseg", sample.key)
        assert np.ptp(layer.data) and layer.metadata.get(PRESET) in (None, *PRESETS)
