"""The table that a command reads: the options that say how, and opening it."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from peakwise.cli.options import option_group
from peakwise.io.errors import UsageError
from peakwise.io.formats import STANDARD_STREAM, format_of
from peakwise.io.read_options import ReadOptions, is_pipe
from peakwise.io.sources import files_of, is_pattern

if TYPE_CHECKING:
    from peakwise.io.table import Table

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


def _parse_separator(text: str) -> str:
    separator = _SEPARATORS.get(text.lower(), text)
    if len(separator) != 1 or not separator.isascii() or separator.isalnum() or separator in '"\r\n':
        raise BadParameter("give one character such as ';', or comma, semicolon, tab or space")
    return separator


def _one_of(**characters: str) -> Callable[[str], str]:
    """A parser that takes a character or its name."""

    def parse(text: str) -> str:
        if (character := characters.get(text.lower(), text)) not in characters.values():
            raise BadParameter(f"give {' or '.join(characters)}")
        return character

    return parse


def _parse_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise BadParameter("give a name such as cp1252, latin-1 or utf-16") from None
    return name


def _option(kind: Any, *flags: str, **settings: Any) -> Any:
    return Annotated[kind, Option(*flags, **settings, rich_help_panel="CSV, where the file leaves a doubt")]


_OPTIONS = {
    "separator": _option(
        str | None, parser=_parse_separator, metavar="CHAR", help="A character, tab or space."
    ),
    "decimal": _option(
        str | None, parser=_one_of(point=".", comma=","), metavar="MARK", help="point or comma."
    ),
    "quote": _option(
        str | None,
        parser=_one_of(double='"', single="'", none=""),
        metavar="KIND",
        help="double, single or none.",
    ),
    "header": _option(bool | None, "--header/--no-header", help="Whether the first row holds names."),
    "units": _option(bool | None, "--units/--no-units", help="Whether units follow the names."),
    "skip": _option(int | None, min=0, metavar="N", help="Lines above the table."),
    "skip_footer": _option(int | None, min=0, metavar="N", help="Rows below it, such as totals."),
    "encoding": _option(str, parser=_parse_encoding, metavar="NAME", help="Such as cp1252."),
}
# Gives a command these options in place of its parameter `*, reading: ReadOptions`.
reads_table = option_group(
    "reading", {name: (option, getattr(ReadOptions, name)) for name, option in _OPTIONS.items()}, ReadOptions
)


def check_source(source: Path) -> None:
    """Before anything slow is imported."""
    if source == STANDARD_STREAM:
        if sys.stdin.isatty():
            raise UsageError("name an input file, or pipe CSV into this command")
    elif is_pattern(source) or source.is_dir():
        files_of(source)
    elif not source.exists():
        raise UsageError(f"there is no file {source}")
    elif not is_pipe(source):
        format_of(source)


def open_source(source: Path, reading: ReadOptions, n_jobs: int | None, *, once: bool = False) -> "Table":
    """With `once`, the caller only goes through the chunks, so a pipe's rows are taken as they come."""
    from peakwise.io.reader import open_table

    return open_table(source, reading, n_threads=n_jobs, once=once)
