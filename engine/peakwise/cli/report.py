"""`--report`: the result as one web page."""

import importlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from peakwise.cli.terminal import working_on
from peakwise.io.errors import UsageError

ReportOption = Annotated[
    Path | None,
    Option(metavar="HTML", help="Write a page of pictures, profiles and scores.", rich_help_panel="Results"),
]


def check_report(path: Path) -> None:
    """Before the fit, so that no work is lost to a missing library."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--report writes an .html file, not {path}")
    require_module("peakwise.report.page")


def require_module(name: str) -> None:
    try:
        with working_on("Starting"):
            importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise UsageError(str(error)) from None


def write_report(
    path: Path,
    *,
    title: str,
    parts: Sequence[Any],
    X: Any,
    names: Sequence[str],
    others: Mapping[str, Any],
    weights: Any,
    labels: Any,
    truth: tuple[str, Any] | None,
    facts: Iterable[tuple[str, str]],
    notes: Iterable[str],
) -> None:
    """X holds the clustered columns as they were read. `others` are more columns to profile."""
    from peakwise.report.contents import Fit, Run
    from peakwise.report.page import write_page

    fits = [Fit(part.model, part.rows, part.group) for part in parts]
    with working_on(f"Writing {path}"):
        write_page(Run(title, fits, X, labels, names, others, weights, truth, [*facts], [*notes]), path)
