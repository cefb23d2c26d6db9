"""All of a user's work on one image, and the file that stores it. Nothing here needs Qt."""

from napari_curvseg.project.archive import read_header, write_notes
from napari_curvseg.project.header import SUFFIX, Header
from napari_curvseg.project.images import ImageFile, ImageNotFound
from napari_curvseg.project.project import Project

__all__ = ["SUFFIX", "Header", "ImageFile", "ImageNotFound", "Project", "read_header", "write_notes"]
