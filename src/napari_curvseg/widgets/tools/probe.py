"""The Affinity widget's probe: a click shows how strongly that pixel is linked to the others."""

from typing import Any

import numpy as np

from napari_curvseg.edits.positions import in_one_frame
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.inspection import affinity_field, path_affinity
from napari_curvseg.widgets.layers.views import FIELD, PICTURES
from napari_curvseg.widgets.session import Session

FEWEST_LINKS = 27  # a pixel that is linked only to those that touch it has fewer


def probe(session: Session, click: Any) -> None:
    job, run = session.current, session.current.latest
    if run is None or not run.affinities:
        raise CurvsegError("There is no affinity to probe yet; press Run first.")
    layout, placement = run.layout, run.source.placement
    point = np.rint(placement.indices(job.layer, click.position)).astype(int)
    if session.viewer.dims.ndisplay == 3 or not ((point >= 0) & (point < layout.shape)).all():
        raise CurvsegError("The probe needs a pixel of the segmented area; click one in the 2D view.")
    index, pixels = in_one_frame(layout, [point.tolist()])
    pixel = pixels[0].tolist()

    def work() -> Any:
        affinity = run.affinities[layout.indices.index(index)]
        field = affinity_field(affinity, pixel)
        if np.count_nonzero(field) < FEWEST_LINKS:
            field = path_affinity(affinity, pixel)
        return layout.assemble([field if other == index else 0 * field for other in layout.indices])

    def done(field: Any) -> None:
        job.outputs.show(FIELD, field, placement, **PICTURES[FIELD].style).contrast_limits = 0, 1
        job.bring_forward(FIELD)
        session.say(f"The links of the pixel {tuple(pixel)}. Click another to compare.")

    session.start(work, done, job)
