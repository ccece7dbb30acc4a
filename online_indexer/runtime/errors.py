"""The one exception that the package raises on purpose."""


class IndexerError(Exception):
    """Something the user can mend. The message is one line that names the cause and the remedy."""
