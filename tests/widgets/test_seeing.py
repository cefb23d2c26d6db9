"""How the cells and the stages are drawn."""

import numpy as np
import pytest
from napari.utils.color import ColorArray
from qtpy.QtWidgets import QTabBar
from skimage import data
from widgets.user import centre, neighbours, pause

from napari_curvseg.widgets.display import CAPTION
from napari_curvseg.widgets.layers.outlined import outlines
from napari_curvseg.widgets.layers.palette import MARKS, OUTLINE, unlike_neighbours
from napari_curvseg.widgets.layers.views import STEPS, VIEWS
from napari_curvseg.widgets.panels.segment import OTHERS

same = np.testing.assert_array_equal
CELLS = "tissue cells"


def test_a_border_is_drawn_once_in_the_colour_of_a_marked_cell():
    labels = np.array([[0, 0, 1, 1, 2, 2, 3, 3, 0]])
    same(outlines(labels, 1, [], []), [[0, 1, 0, 1, 0, 2, 0, 3, 0]])
    same(outlines(labels.T, 1, [2], []).T, [[0, 1, 0, 2, 0, 2, 0, 3, 0]])
    same(outlines(labels, 1, [3], [3]), [[0, 1, 0, 1, 0, 3, 3, 3, 0]])
    same(outlines(np.repeat([[1, 2]], 3, 1), 2, [], []), [[0, 1, 1, 0, 0, 0]])
    same(outlines(np.array([[1, -(2**30)]], np.int32), 1, [], []), [[1, 0]])


def test_neighbours_differ_though_their_ids_ask_for_one_colour():
    ids, colours = unlike_neighbours(np.array([[1, 13], [25, 13], [1, 25]]), np.array([1, 13, 25, 37]))
    assert ids.tolist() == [1, 13, 25, 37] and len(np.unique(colours[:3], axis=0)) == 3
    same(colours[3], colours[0])


def test_cells_are_thin_outlines_until_a_key_fills_or_hides_them(segmented):
    user, labels, layer = segmented, segmented[CELLS], segmented.viewer.layers[CELLS]

    def coloured():
        """The share of the image that the screen shows in colour."""
        user.features(CELLS)
        pixels = user.viewer.screenshot(flash=False)[..., :3].astype(int)
        return (np.ptp(pixels, axis=2) > 20).sum() / (labels.size * user.viewer.scene.camera.zoom**2)

    user.viewer.reset_view()
    borders = (np.diff(labels, axis=0) != 0).sum() + (np.diff(labels, axis=1) != 0).sum()
    assert 0.6 * borders < coloured() * labels.size < 1.05 * borders
    user.key("Shift+F")
    assert coloured() > 0.95
    _, junctions = user.session.project.measure()
    for first, second in junctions[["label_a", "label_b"]].to_numpy():
        assert not np.array_equal(layer.get_color(first), layer.get_color(second))
    user.key("H")
    assert coloured() == 0 and user.control("Correct", "look").value == "hidden"
    user.set("Correct", look="outlines")
    assert layer.visible and layer.contour == 1


@pytest.mark.parametrize("label", [300, 70_000])
def test_outlines_stay_above_other_images_whatever_the_ids(user, tissue, label):
    for name in ("tissue", "cover"):
        user.viewer.add_image(tissue[0], name=name)
    user.run(preset="bright-membranes", diameter=24)
    user.session.edit(lambda corrections: corrections.paint(tissue[1] == tissue[1][64, 80], label), "")
    user.viewer.reset_view()
    user.features(CELLS)
    red, _, blue = user.viewer.screenshot(flash=False)[..., :3].astype(int).T
    assert (red > blue + 100).any() and (blue > red + 100).any()


def test_corrected_confirmed_and_doubtful_cells_are_marked(segmented):
    user, first, layer = segmented, segmented[CELLS], segmented.viewer.layers[CELLS]
    (p, q), r = neighbours(first, 64), centre(first, first[20, 30])
    user.press("Correct", "merge")
    user.click(p, q)
    user.press("Correct", "keep")
    user.click(r)
    user.set("Correct", level=0.3)
    user.features(CELLS)
    labels, marks = user[CELLS], user.session.project.corrections.marks(p)
    plain = np.setdiff1d(labels, [0, *np.concatenate(marks)])
    cells = labels[p], labels[r], marks.doubtful[0], plain[-1]
    np.testing.assert_allclose(list(map(layer.get_color, cells)), ColorArray([*MARKS.values(), OUTLINE]))


def test_a_key_steps_through_the_stages_one_picture_at_a_time(segmented):
    user, caption = segmented, segmented.viewer.canvas.overlays[CAPTION]
    user.key(".")
    assert user.visible == ["tissue"]
    for name in STEPS:
        user.key(".")
        assert user.visible == ["tissue", f"tissue {name}"]
        assert user.viewer.layers[f"tissue {name}"].colorbar.visible
        assert caption.visible and VIEWS[name].reading in caption.text.replace("\n", " ")
    user.key(".")
    assert user.visible == ["tissue", CELLS] and not caption.visible
    user.key(",")
    assert user.visible == ["tissue", "tissue boundary map"]
    user.set("Cut", level=0.6)
    assert user.visible == ["tissue", CELLS]
    for name in ("network contours", "foreground", "orientation"):
        user.show("Edges", name)
        assert user.visible == ["tissue", f"tissue {name}"]


def test_a_photograph_shows_through_its_edges(user):
    user.viewer.add_image(data.camera()[::4, ::4], name="a")
    user.run("Edges", preset="regions")
    layer = user.viewer.layers["a completed contours"]
    low, high = layer.contrast_limits
    opacity = layer.colormap.map(np.clip((layer.data.ravel() - low) / (high - low), 0, 1))[:, 3]
    assert (opacity < 0.05).mean() >= 0.5 and opacity.max() == 1


def test_the_tabs_read_in_full_on_a_small_screen(segmented):
    segmented.viewer.window.resize(1366, 768)
    names = ["Segment", *OTHERS]
    for name in names:
        window = segmented.widget(name).window()
    pause(50)
    (bar,) = (bar for bar in window.findChildren(QTabBar) if bar.isVisible() and bar.count() == len(names))
    assert [bar.tabText(tab) for tab in range(len(names))] == names
    assert bar.tabRect(0).left() >= 0 and bar.tabRect(len(names) - 1).right() <= bar.width()
    assert bar.elideMode().name == "ElideNone"
    segmented.viewer.window.resize(1100, 900)
