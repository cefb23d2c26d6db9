"""Arrays in, arrays out: no Qt, napari or files."""
