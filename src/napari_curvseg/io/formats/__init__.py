"""One module for each family of files, with its `SUFFIXES`, `count(path)` and `read(path, series)`."""
