"""The contour network: what it is shown, its layers, its weights, and how it is run."""
