"""Tables of cells and junctions, in physical units, from labels of any size."""

from napari_curvseg.stacks.measure.tables import measure, measure_cells, measure_junctions

__all__ = ["measure", "measure_cells", "measure_junctions"]
