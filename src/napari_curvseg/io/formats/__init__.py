"""One module for each family of files, with its `count` of series, `read` and `description`."""
