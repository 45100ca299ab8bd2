"""Options that several commands take, and their checks."""

import contextlib
import csv
import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from peakwise.io.errors import UsageError, quoted
from peakwise.io.formats import format_of
from peakwise.tables.rules import SCALES

TABLE, METHOD, MACHINE = "Table", "Method", "Machine"

Device = StrEnum("Device", ["auto", "cpu", "cuda"])

Source = Annotated[
    Path,
    Argument(
        metavar="INPUT", help="A .parquet, .csv, .tsv, .csv.gz, .tsv.gz or .npy file, or a Parquet folder."
    ),
]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether a CSV file starts with names.", rich_help_panel=TABLE),
]
ColumnNames = Annotated[
    str | None, Option(metavar="X,Y", help="What to cluster on. Default: all numbers.", rich_help_panel=TABLE)
]
TruthColumn = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Known classes, to score the result against.", rich_help_panel=TABLE),
]
Scale = StrEnum("Scale", SCALES)  # type: ignore[misc]
ScaleOption = Annotated[
    Scale,
    Option(
        metavar="RULE",
        help=f"{', '.join(SCALES)}. The first standardises columns in different units.",
        rich_help_panel=TABLE,
    ),
]
Missing = StrEnum("Missing", ["error", "skip"])
MissingOption = Annotated[
    Missing, Option(help="With skip, a row with a missing value is labelled -1.", rich_help_panel=TABLE)
]
ClusterCount = Annotated[
    int | None,
    Option("--n-clusters", "-k", min=1, metavar="N", help="How many clusters. Default: found for you."),
]
Seed = Annotated[
    int, Option(min=0, max=2**32 - 1, metavar="N", help="For whatever is random.", rich_help_panel=METHOD)
]
DeviceOption = Annotated[Device, Option(help="Where to compute.", rich_help_panel=MACHINE)]
Threads = Annotated[
    int | None,
    Option("--n-jobs", "-j", min=1, metavar="N", help="Threads. Default: all.", rich_help_panel=MACHINE),
]


def check_source(source: Path) -> None:
    if not source.exists():
        raise UsageError(f"there is no file {source}")
    if source.is_dir():  # of Parquet files
        return
    if not source.is_file():
        raise UsageError(f"{source} is not a regular file; give a file or a folder, not a pipe")
    format_of(source)


def parse_eps(text: str | None) -> float | str:
    if text is None or text == "auto":
        return "auto"
    with contextlib.suppress(ValueError):
        if 0 < (eps := float(text)) < math.inf:
            return eps
    raise UsageError(f"--eps must be a positive number or auto, not {quoted(text)}")


def split_names(names: str | None) -> list[str] | None:
    """Split as a CSV row, so that a name with a comma can be given in double quotes."""
    if names is None:
        return None
    try:
        return next(csv.reader([names]))
    except csv.Error:
        raise UsageError("in --columns, put a name that holds a line break in double quotes") from None
