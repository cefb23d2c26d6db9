"""From napari's layers to arrays, and from results back to layers."""
