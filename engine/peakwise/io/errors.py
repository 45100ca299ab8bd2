"""What can go wrong with a table, in words meant for the person who supplied it."""


class DataError(ValueError):
    """The file's content cannot be read, clustered or written."""


class UsageError(ValueError):
    """A path or a column name that the caller gave cannot be used."""


def quoted(text: str, limit: int = 60) -> str:
    """Show a name or value on one line, with its spaces and control characters visible."""
    return repr(text if len(text) <= limit else text[:limit] + "...")
