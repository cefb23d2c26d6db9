"""Rows for what is segmented: the image, its axes, and the layers that go with it."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox, LineEdit
from napari.layers import Layer

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io.images import IMAGE_SUFFIXES
from napari_curvseg.project import SUFFIX
from napari_curvseg.widgets.job import Job
from napari_curvseg.widgets.layers.calibration import ROLE_NAMES, calibration, possible_roles
from napari_curvseg.widgets.layers.reader import ZARR_HEADERS, read_layers
from napari_curvseg.widgets.layers.source import channel_layers, is_image, levels
from napari_curvseg.widgets.loading import open_project
from napari_curvseg.widgets.panels import dialogs
from napari_curvseg.widgets.panels.controls import set_choices, set_value
from napari_curvseg.widgets.panels.panel import Form

Choices = list[tuple[str, Any]]


def add_image(form: Form) -> None:
    session = form.session
    control = ComboBox(name="image", label="Image", tooltip="The layer that shows the boundaries.")

    def update() -> bool:
        images = [(layer.name, layer) for layer in session.viewer.layers if is_image(layer)]
        set_choices(control, images, session.job and session.job.layer)
        return True

    def open_file() -> None:
        suffixes = *IMAGE_SUFFIXES, *ZARR_HEADERS, SUFFIX
        if path := dialogs.ask_to_open(form, "Open an image", "Images and projects", suffixes):
            if path.suffix.lower() == SUFFIX:
                open_project(session, path)
            else:
                session.start(lambda: read_layers(path), add_layers)

    def add_layers(layers: list[Any]) -> None:
        added = [session.viewer.add_layer(Layer.create(*layer)) for layer in layers]
        session.choose(added[0] if is_image(added[0]) else session.job and session.job.layer)

    opener = form.button(
        "Open…", "Open a project, or an image with its axes, channels and pixel size.", open_file
    )
    form.add(control, opener, update=update)
    form.on_change(control, lambda: session.choose(control.value))


def add_choice(
    form: Form, name: str, label: str, tooltip: str, offer: Callable[[Job], Choices], *beside: Any
) -> None:
    """A drop-down for one of the `Inputs`. It hides while it has no choice and no button `beside` it."""
    session, control = form.session, ComboBox(name=name, label=label, tooltip=tooltip)

    def update() -> bool:
        if session.job is None:
            return False
        choices = offer(session.job)
        set_choices(control, choices, session.axes if name == "axes" else getattr(session.job.inputs, name))
        return len(choices) > 1 or bool(beside)

    form.add(control, *beside, update=update)
    form.on_change(control, lambda: session.set_inputs(**{name: control.value}))


def add_layer_choice(
    form: Form, name: str, label: str, tooltip: str, fits: Callable[[Any, Job], bool], *beside: Any
) -> None:
    def offer(job: Job) -> Choices:
        others = (
            layer
            for layer in form.session.viewer.layers
            if layer is not job.layer and layer not in job.outputs
        )
        return [("none", None), *((layer.name, layer) for layer in others if fits(layer, job))]

    add_choice(form, name, label, tooltip, offer, *beside)


def add_channel_layer(form: Form, name: str, label: str, tooltip: str) -> None:
    def fits(layer: Layer, _job: Job) -> bool:
        shape = tuple(size for role, size in form.session.sizes.items() if role != "C")
        applies = name != "nuclei" or form.session.shown_recipe.applies("nuclei_channel")
        return applies and is_image(layer) and tuple(layer.data.shape) == shape

    add_layer_choice(form, name, label, tooltip, fits)


def add_axes(form: Form) -> None:
    def offer(job: Job) -> Choices:
        choices: Choices = [] if form.session.axes else [("choose…", None)]
        for roles in possible_roles(job.layer):
            meanings = (
                f"{n} {ROLE_NAMES[r]}"
                for r, n in zip(roles, job.layer.data.shape, strict=False)
                if r in ROLE_NAMES
            )
            choices.append((f"{roles}: {' × '.join(meanings)}", roles + "C" * job.layer.rgb))
        return choices

    add_choice(form, "axes", "Axes", "What the axes mean: Z is depth, T time and C channels.", offer)


def add_extent(form: Form) -> None:
    def offer(_job: Job) -> Choices:
        stack = any(form.session.sizes.get(role, 1) > 1 for role in "TZ")
        planes = [("current plane (preview)", "plane")] * stack
        return [("whole image", "whole"), *planes, ("visible area (preview)", "view")]

    add_choice(form, "extent", "Run on", "Try settings on a part before you run on the whole.", offer)


def add_resolution(form: Form) -> None:
    def offer(job: Job) -> Choices:
        shapes = ("×".join(map(str, array.shape)) for array in levels(job.layer))
        return [(f"{f'level {n}' if n else 'full'}: {shape}", n) for n, shape in enumerate(shapes)]

    tooltip = "The level of a multiscale image to segment. Sizes in pixels stay those of the full one."
    add_choice(form, "resolution", "Resolution", tooltip, offer)


def add_combine(form: Form) -> None:
    session = form.session
    tooltip = "Find boundaries in all the layers that were split from this image, not in this one alone."
    control = CheckBox(name="combine", text="Combine the channel layers", tooltip=tooltip)

    def update() -> bool:
        set_value(control, bool(session.job and session.job.inputs.combine))
        return session.job is not None and len(channel_layers(session.viewer, session.job.layer)) > 1

    form.add(control, update=update)
    form.on_change(control, lambda: session.set_inputs(combine=control.value))


def add_spacing(form: Form) -> None:
    session = form.session
    tooltip = "Y, X or Z, Y, X. Left empty, it is the layer's or its file's, which shows in grey."
    control = LineEdit(name="spacing", label="Pixel size (µm)", tooltip=tooltip)

    def changed() -> None:
        spacing, count = parse_sizes(control.value), 2 + ("Z" in session.sizes)
        if spacing and len(spacing) != count:
            raise CurvsegError(
                f"This image's pixel size needs {count} numbers; give {', '.join('ZYX'[-count:])}."
            )
        if session.job and spacing != session.job.inputs.spacing:
            session.set_inputs(spacing=spacing)

    def update() -> bool:
        if session.job is None or session.axes is None:
            return False
        if not control.native.hasFocus():
            set_value(control, _listed(session.job.inputs.spacing))
        own, _ = calibration(session.job.layer, session.axes, session.job.header)
        control.native.setPlaceholderText(_listed(own) or "unknown")
        return True

    form.add(control, update=update)
    control.native.editingFinished.connect(lambda: session.attempt(changed))


def _listed(sizes: tuple[float, ...] | None) -> str:
    return ", ".join(f"{size:.6g}" for size in sizes or ())


def parse_sizes(text: str) -> tuple[float, ...] | None:
    """One size for Y and X, or one for each axis. A decimal comma is taken where there is no point."""
    parts = re.split(r"[\s;×,]+" if "." in text or re.search(r"\d,\d+,", text) else r"[\s;×]+|,(?!\d)", text)
    try:
        sizes = tuple(float(part.replace(",", ".")) for part in parts if part)
    except ValueError:
        sizes = (0,)
    if not all(0 < size < np.inf for size in sizes):
        raise CurvsegError("The pixel size needs numbers above 0; write Y, X or Z, Y, X, like 1.5, 0.2, 0.2.")
    return sizes * (2 if len(sizes) == 1 else 1) or None
