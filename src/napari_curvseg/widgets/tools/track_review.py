"""A tour of the tracks that start, end or jump without cause."""

import numpy as np

from napari_curvseg.widgets.layers.movie import pixels_of
from napari_curvseg.widgets.session import Session
from napari_curvseg.widgets.tools.camera import look_at
from napari_curvseg.widgets.tools.marker import mark

QUESTIONS = {
    "starts": "starts here, inside the view. Link it to its past, or mark its mother's division.",
    "ends": "ends here, inside the view. Link it to its future, or part it from a neighbour a frame on.",
    "jumps": "jumps in place or size here. If it is another cell than in the frame before, unlink it.",
    "unsure": "could also have come from another cell. Compare it with the frame before.",
}


class TrackReview:
    """Each doubt is offered once, until the tour has run out."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._seen: set[tuple[object, ...]] = set()

    def next(self) -> None:
        cells = self._session.cells_to_correct()
        tracks, layout = cells.editable.tracks, cells.result.layout
        doubts = tracks.doubts
        for number, (doubt, place) in enumerate(
            zip(doubts.itertuples(), pixels_of(doubts, tracks, layout.axes), strict=True)
        ):
            point = tuple(np.rint(place).astype(int).tolist())
            if (key := (cells.layer.unique_id, doubt.kind, point)) not in self._seen:
                self._seen.add(key)
                look_at(self._session, point, 2 * cells.result.diameter)
                mark(self._session.viewer, cells.layer, [cells.in_layer(point)])
                self._session.say(
                    f"Doubt {number + 1} of {len(doubts)}. Track {doubt.id} {QUESTIONS[doubt.kind]}"
                )
                return
        self._seen.clear()
        self._session.say("No doubtful track is left; ask again to start over.")
