"""The errors that reach users."""


class CurvsegError(ValueError):
    """Input that cannot be used. The message is a plain sentence naming the cause and the remedy."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work in hand."""
