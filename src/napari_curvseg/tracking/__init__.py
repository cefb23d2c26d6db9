"""Follow cells through a movie of labels: arrays in, tracks and tables out."""
