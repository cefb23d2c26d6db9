"""The table, the plot and the canvas share one selection."""

import numpy as np
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QLabel
from widgets.user import LEFT, PLAIN, centre, pause

from napari_curvseg.samples.movies import living_tissue
from napari_curvseg.samples.tissue import nuclei
from napari_curvseg.widgets.wording import rounded

same = np.testing.assert_array_equal
CELLS = "tissue cells"


def selected(user):
    return user.session.job.appearance.selected.tolist()


def drag_on(plot, start, end):
    """Between two places in the plot's own units."""
    plot.draw()
    places = [
        QPoint(round(x), plot.height() - round(y)) for x, y in plot.axes.transData.transform([start, end])
    ]
    QTest.mousePress(plot, LEFT, PLAIN, places[0])
    QTest.mouseRelease(plot, LEFT, PLAIN, places[1])


def test_a_cell_a_row_and_a_bar_select_each_other(segmented):
    user, labels, areas = segmented, segmented[CELLS], segmented.features(CELLS)["area_px2"]
    user.press("Correct", "delete")
    widget = user.widget("Measure")
    table, plot = widget.table, widget.plot

    def rows():
        return sorted(table.rows["index"].iloc[[row.row() for row in table.selectionModel().selectedRows()]])

    pause(50)
    user.click(centre(labels, labels[64, 80]))
    same(user[CELLS], labels)
    assert selected(user) == rows() == [labels[64, 80]]
    counts, edges, _ = plot.axes.patches[1].get_data()
    assert counts.sum() == 1 and edges[counts.argmax()] <= areas[labels[64, 80]] <= edges[counts.argmax() + 1]

    head = table.horizontalHeader()
    for _ in range(2):
        QTest.mouseClick(head.viewport(), LEFT, PLAIN, QPoint(head.sectionViewportPosition(1) + 20, 8))
    table.scrollToTop()
    user.viewer.scene.camera.center = 0, 900, 900
    QTest.mouseClick(table.viewport(), LEFT, PLAIN, QPoint(10, 8))
    assert rows() == selected(user) and areas[selected(user)].item() == areas.max()
    assert user.sees(centre(labels, areas.idxmax()))

    middles = (edges[1:] + edges[:-1]) / 2
    drag_on(plot, (middles[20], 0.5), (middles[5], 0.5))
    assert selected(user) == rows() == areas.index[(areas >= edges[5]) & (areas < edges[21])].tolist() != []
    same(user.viewer.layers[CELLS].solid, selected(user))

    user.set("Measure", colour_by="area_px2")
    ends = map(rounded, np.percentile(areas.astype(float), [1, 99], method="nearest"))
    assert {*ends} <= {label.text() for label in widget.findChildren(QLabel) if label.isVisible()}


def test_shift_adds_a_cell_to_the_selection_and_takes_it_out(segmented):
    user, labels, shift = segmented, segmented[CELLS], Qt.KeyboardModifier.ShiftModifier
    user.features(CELLS)
    user.widget("Measure")
    pause(50)
    first, second = labels[64, 40], labels[64, 120]
    user.click(centre(labels, first))
    user.drag(centre(labels, second), keys=shift)
    assert selected(user) == sorted([first, second]) and "2 cells" in user.widget("Measure").status.text()
    user.drag(centre(labels, first), keys=shift)
    assert selected(user) == [second]


def test_a_click_on_the_time_plot_goes_to_that_cell_and_frame(user):
    frames = living_tissue(3, (90, 110), 22, turnover=0, fading=0).images
    user.viewer.add_image(frames, name="movie", axis_labels=tuple("TYX"))
    user.run(preset="bright-membranes", diameter=22)
    user.viewer.dims.set_point(0, 0)
    user.features("movie cells")
    user.set("Measure", plot="area_px2", over_time=True)
    plot, areas = user.widget("Measure").plot, np.bincount(user["movie cells"][2].ravel())
    middle = int(np.median(areas[1:][areas[1:] > 0]))
    drag_on(plot, (2, middle), (2, middle))
    (track,) = selected(user)
    assert user.viewer.dims.point[0] == 2 and abs(areas[track] - middle) < 20
    same(plot.axes.lines[1].get_ydata(), (user["movie cells"] == track).sum((1, 2)))


def test_the_nuclei_are_a_layer_with_their_cells_ids(user, tissue):
    stain, truth = nuclei(tissue[1], 9)
    user.viewer.add_image(tissue[0], name="tissue")
    layer = user.viewer.add_image(stain, name="dapi")
    user.run(preset="bright-membranes", diameter=24, nuclei=layer)
    assert ((user["tissue nuclei"] > 0) == (truth > 0)).mean() > 0.9
    user.press("Correct", "delete")
    user.click(centre(user["tissue nuclei"], user[CELLS][64, 80]))
    assert any(name.startswith("nucleus_to_cytoplasm") for name in user.features(CELLS))
    inside = user["tissue nuclei"] > 0
    same(user["tissue nuclei"][inside], user[CELLS][inside])
    user.run(nuclei=None)
    assert "tissue nuclei" not in user.names
