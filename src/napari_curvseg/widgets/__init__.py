"""Everything that napari sees: the widgets, the state that they share, the reader and the writer."""
