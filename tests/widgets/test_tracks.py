"""A movie in the viewer: its layers, and the tools that edit its tracks."""

import numpy as np
import pytest
from widgets.user import centre, neighbours

from napari_curvseg.samples.movies import living_tissue
from napari_curvseg.samples.sheets import dome, draped


@pytest.fixture(scope="module")
def frames():
    return living_tissue(4, (110, 130), 22, turnover=0, fading=0, flow=0).images


@pytest.fixture
def tracked(user, frames):
    user.viewer.add_image(frames, name="movie", axis_labels=tuple("TYX"))
    user.run("Segment", preset="bright-membranes", diameter=22)
    user.viewer.reset_view()
    return user


def click_in(user, frame, place):
    user.viewer.dims.set_point(0, frame)
    user.click(place)


def test_one_press_follows_a_sheet_through_a_movie_of_stacks(user, frames):
    movie = np.stack([draped(frame, dome(frame.shape, 8, 5), 18, debris=0) for frame in frames[:3]])
    user.viewer.add_image(movie, name="dome", axis_labels=tuple("TZYX"), scale=(1, 3, 1, 1))
    user.run("Segment", preset="bright-membranes", diameter=22)
    assert "one thin sheet" in user.status
    assert user.names == ["dome", "dome projection", "dome height", "dome cells", "dome tracks"]
    assert abs(user["dome height"] - dome(frames[0].shape, 8, 5)).max() < 1
    cells, points = user["dome cells"], user["dome tracks"]
    assert cells[0, 0, 55, 65] == cells[2, 0][centre(cells[0, 0], cells[0, 0, 55, 65])]
    assert np.mean(cells[tuple(np.rint(points[:, 1:]).astype(int).T)] == points[:, 0]) > 0.98
    assert user.viewer.layers.selection.active.name == "dome cells"
    user.run("Segment", z="planes")
    assert user.names == ["dome", "dome cells"]


def test_the_features_are_those_of_the_frame_on_view(tracked):
    for frame in (0, 3):
        tracked.viewer.dims.set_point(0, frame)
        features = tracked.features("movie cells")
        assert (features.area_px2 == np.bincount(tracked["movie cells"][frame].ravel())[features.index]).all()


def test_tracks_are_cut_linked_and_divided_by_clicks(tracked):
    before = tracked["movie cells"]
    place, beside = neighbours(before[2], 55)
    tracked.press("Correct", "unlink")
    click_in(tracked, 2, place)
    new = tracked["movie cells"][2][place]
    assert new not in before
    assert new in tracked["movie cells"][3]
    tracked.until(lambda: new in tracked["movie tracks"][:, 0])
    tracked.key("Shift+T")
    assert f"Track {before[2][place]} ends here" in tracked.status
    assert tracked.viewer.dims.point[0] == 1
    tracked.viewer.reset_view()
    tracked.key("T")
    click_in(tracked, 1, place)
    click_in(tracked, 2, place)
    assert (tracked["movie cells"] == before).all()
    tracked.key("D")
    for frame, point in [(1, place), (2, place), (2, beside)]:
        click_in(tracked, frame, point)
    tracked.until(
        lambda: list(tracked.viewer.layers["movie tracks"].graph.values()) == [[before[2][place]]] * 2
    )
    tracked.key("Ctrl+Z")
    assert (tracked["movie cells"] == before).all()


def test_a_merge_is_carried_forward_and_outlives_the_slider(tracked):
    places = neighbours(tracked["movie cells"][1], 55)
    tracked.press("Correct", "merge")
    for place in places:
        click_in(tracked, 1, place)
    tracked.press("Correct", "carry_forward")
    tracked.set("Correct", level=0.45)
    tracked.until(lambda: tracked.session.project.result.layout.tracked)
    assert tracked.session.project.result.recipe.level == 0.45
    assert len({tracked["movie cells"][frame][place] for frame in (1, 2) for place in places}) == 1
