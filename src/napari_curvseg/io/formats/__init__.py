"""One module for each family of files, with its list of `series`, `read` and `description`."""
