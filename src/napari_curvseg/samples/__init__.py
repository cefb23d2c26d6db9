"""Generated images, each with its true labels."""
