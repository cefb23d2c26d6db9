"""What `auto` sees in a 2D patch of an image, and how wide its objects are."""
