"""Trains the shipped contour network, with PyTorch. Nothing here is needed for segmenting or teaching."""
