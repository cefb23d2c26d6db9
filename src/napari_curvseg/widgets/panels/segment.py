"""The Segment widget: from an image to its cells in one press."""

from functools import partial

from napari_curvseg.widgets.panels import input_rows
from napari_curvseg.widgets.panels.panel import Form, Panel
from napari_curvseg.widgets.panels.recipe_rows import add_fields
from napari_curvseg.widgets.panels.recovery import add_earlier_settings, add_recovery
from napari_curvseg.widgets.panels.saving import add_saving
from napari_curvseg.widgets.panels.steering import add_steering
from napari_curvseg.widgets.tools.ruler import Ruler

OTHERS = {
    "Edges": "See and adjust how contours are found.",
    "Affinity": "See and adjust how the fragments hold together.",
    "Cut": "See and adjust how the fragments become cells.",
    "Correct": "Merge, split, add and delete cells.",
    "Measure": "See the cells' measurements in a table and a plot.",
    "Batch": "Apply this recipe to a folder of files.",
}


class SegmentWidget(Panel):
    def build(self, form: Form) -> None:
        add_recovery(form)
        input_rows.add_image(form)
        add_earlier_settings(form)
        input_rows.add_axes(form)
        ruler = form.button(
            "Draw", "Set the diameter by dragging across one cell.", Ruler(self.session).take, "draw_diameter"
        )
        add_fields(form, "input", main=True, diameter=ruler)
        input_rows.add_channel_layer(form, "nuclei", "Nuclei layer", "A layer of nuclei: each gets one cell.")
        input_rows.add_extent(form)
        self.add_run("Find the cells.", lambda: self.session.run("cut"))
        add_fields(form, "labels", main=True)
        self.add_status()

        add_steering(form.fold("Steer", "Seeds, walls and a mask, which the next run obeys."))
        add_fields(form.fold("Filters", "Drop objects by their size or place."), "labels", main=False)
        add_saving(form)
        more = form.fold("More", "Calibration, resolution and other sources of boundaries.")
        input_rows.add_spacing(more)
        add_fields(more, "input", main=False)
        input_rows.add_resolution(more)
        input_rows.add_combine(more)
        tooltip = "A layer of boundary probabilities, from ilastik or a network, in place of the filters."
        input_rows.add_channel_layer(more, "boundary_map", "Boundary map", tooltip)
        others = [
            form.button(name, tooltip, partial(self.open_widget, name)) for name, tooltip in OTHERS.items()
        ]
        for button in others:
            button.native.setStyleSheet("padding: 4px 1px")
        form.add(*others)
