"""What a user can say about a text file, where the file itself leaves it in doubt."""

from dataclasses import dataclass
from pathlib import Path

from peakwise.io.formats import STANDARD_STREAM


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a matter to be told from the file. Other formats than CSV ignore these."""

    separator: str | None = None  # one character; a space stands for any run of spaces and tabs
    decimal: str | None = None  # "." or ","
    quote: str | None = None  # empty for none
    header: bool | None = None
    units: bool | None = None  # whether a row of units follows the header
    skip: int | None = None  # lines above the header
    skip_footer: int | None = None  # rows below the data, such as totals
    encoding: str = "utf-8"


def is_pipe(source: Path) -> bool:
    """Or a name for standard input, which tells no format even where a file stands behind it."""
    is_device = source.parent in (Path("/dev"), Path("/dev/fd")) and source.exists()
    return source == STANDARD_STREAM or source.is_fifo() or is_device
