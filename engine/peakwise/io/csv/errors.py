"""What is wrong with a CSV file, in words that name the line and the option that helps."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from peakwise.io.errors import DataError, quoted

ENCODING_ADVICE = "name the file's encoding with --encoding, such as cp1252 or utf-16"
OPEN_QUOTE = (
    "has a quote that is not closed at the end of its field; pass --quote none if quotes are plain text"
)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Says which file an error in its text is about."""
    try:
        yield
    except DataError as error:
        raise DataError(f"cannot read {path}: {error}") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"cannot read {path}: it is not a whole gzip file ({error})") from error


def explain_csv_error(message: str, lines_left_out: int) -> str | None:
    """None if DuckDB's message is about something else."""
    place = re.search(r"CSV Error on Line: (\d+)\nOriginal Line: [\r\n]*([^\r\n]*)", message)
    if place is None:
        return None
    line = f"line {int(place[1]) + lines_left_out:,} ({quoted(place[2])})"
    if counts := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
        expected, found = int(counts[1]), int(counts[2])
        if found < expected:
            return (
                f"{line} has only {found} of the table's {expected} fields. Complete it, or pass "
                "--skip-footer N if the last N rows are not data"
            )
        return (
            f"{line} has more fields than the table's {expected}. Put quotes around values that hold the "
            "separator, or pass --separator if it is another, or --skip N if the table starts further down"
        )
    if "unterminated quote" in message:
        return f"{line} {OPEN_QUOTE}"
    if "Invalid unicode" in message:
        return f"{line} is not UTF-8 text; {ENCODING_ADVICE}"
    if "Maximum line size" in message:
        return f"{line} is too long, or has a quote that is never closed"
    return f"{line} is not valid CSV"
