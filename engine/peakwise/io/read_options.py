"""What a user can say about a text file, where the file itself leaves it in doubt."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a matter to be told from the file. Other formats than CSV ignore these."""

    separator: str | None = None  # one character; a space stands for any run of spaces and tabs
    decimal: str | None = None  # "." or ","
    header: bool | None = None
    units: bool | None = None  # whether a row of units follows the header
    skip: int | None = None  # lines above the header
    skip_footer: int | None = None  # rows below the data, such as totals
    encoding: str = "utf-8"
