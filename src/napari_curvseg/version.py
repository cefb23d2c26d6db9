"""The release's number, which every output records."""

__version__ = "0.2.0"
