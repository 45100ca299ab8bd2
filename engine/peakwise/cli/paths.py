"""Checks the files that a command reads and writes, before any work can be lost to them."""

import os
from pathlib import Path

from peakwise.cli.reading import check_source
from peakwise.io.destination import check_destination
from peakwise.io.errors import UsageError
from peakwise.io.formats import STANDARD_STREAM, format_of


def check_paths(source: Path | None, *, model: Path | None = None, **written: Path | None) -> None:
    """`model` is read. The `written` files go by their options; `output` is a table."""
    if model is not None and not model.is_file():
        raise UsageError(f"there is no file {model}")
    if model is not None and source is not None and source.suffix.lower() == ".npz":
        raise UsageError(f"{source} is no table; the model comes first, and then the table")
    if source is not None:
        check_source(source)
    options: dict[str, str] = {}
    for option, path in written.items():
        if path is None or (option, path) == ("output", STANDARD_STREAM):
            continue
        if path == STANDARD_STREAM:
            raise UsageError(f"--{option} takes the name of a file")
        check_destination(path, source=Path("/dev/stdin") if source == STANDARD_STREAM else source)
        if option != "save":  # a refit may replace the model that it matched
            check_destination(path, source=model)
        if (other := options.setdefault(os.path.realpath(path), option)) != option:
            raise UsageError(f"--{other} and --{option} need a file each")
        if option == "output":
            format_of(path)
        if option == "summary" and path.suffix.lower() not in (".csv", ".tsv"):
            raise UsageError(f"--summary writes a .csv or .tsv file, not {path}")
