import gc

import pytest
from widgets.user import User

from napari_curvseg.samples.tissue import epithelium
from napari_curvseg.stacks.pipeline import Pipeline
from napari_curvseg.widgets import autosave
from napari_curvseg.widgets import session as sessions


@pytest.fixture(scope="package")
def window(qapp):
    """One real viewer for all the tests, since each costs seconds."""
    import napari

    viewer = napari.Viewer(show=True, show_welcome_screen=False)
    viewer.window.resize(1100, 900)
    canvas = viewer.window._qt_viewer.canvas.native
    viewer.layers.events.removing.connect(lambda: canvas.makeCurrent())  # as a docked widget does
    yield viewer
    viewer.close()


@pytest.fixture(autouse=True)
def backups(tmp_path_factory, monkeypatch):
    """The folder for unsaved work, in place of the user's own."""
    monkeypatch.setattr(autosave, "FOLDER", tmp_path_factory.mktemp("unsaved"))
    return autosave.FOLDER


@pytest.fixture
def user(window, qtbot, backups):
    """Someone in front of an empty viewer, with no widget open and no memory of other tests."""
    user = User(window)
    yield user
    window.layers.clear()
    user.wait()
    for widget in list(window.window.dock_widgets.values()):
        window.window.remove_dock_widget(widget)
    session = sessions._sessions.pop(window)
    window.layers.events.disconnect(session)
    window.layers.events.inserted.disconnect(session)
    window.layers.events.removed.disconnect(session)
    window.layers.selection.events.active.disconnect(session)
    window.dims.events.point.disconnect(session)
    window.dims.ndisplay = 2
    gc.collect(1)


@pytest.fixture
def small_tiles(monkeypatch):
    """The viewer takes the tissue for a huge image, but for a view of it."""

    def pipeline(image, **steering):
        return Pipeline(image, tile=96 if image.data.shape == (128, 160) else None, **steering)

    monkeypatch.setattr("napari_curvseg.widgets.job.Pipeline", pipeline)
    monkeypatch.setattr("napari_curvseg.widgets.layers.outputs.OVERVIEW", 64)
    monkeypatch.setattr("napari_curvseg.widgets.layers.source.WIDEST_VIEW", 80)


@pytest.fixture(scope="session")
def tissue():
    image, truth = epithelium((128, 160), 24, broken=0.2)
    image.flags.writeable = False
    return image, truth


@pytest.fixture
def segmented(user, tissue):
    """The user, after one press of Run on the layer "tissue"."""
    user.viewer.add_image(tissue[0], name="tissue")
    user.run("Segment", preset="bright-membranes", diameter=24)
    return user
