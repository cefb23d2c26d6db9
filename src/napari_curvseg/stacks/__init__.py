"""Axes, frames and tiles: everything between a user's array and the engine's single frame."""
