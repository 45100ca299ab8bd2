"""The arguments and options of the commands that take a saved model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from peakwise.cli.options import TABLE, check_source
from peakwise.io.destination import check_destination
from peakwise.io.errors import UsageError
from peakwise.io.formats import STANDARD_STREAM, format_of

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file from `cluster --save` or `model.save`.")]
ModelColumns = Annotated[
    str | None,
    Option(metavar="X,Y", help="In the model's order. Default: those of its names.", rich_help_panel=TABLE),
]
LabelColumn = Annotated[
    str | None,
    Option(metavar="NAME", help="Name of the new column. Default: cluster.", rich_help_panel=TABLE),
]


def check_paths(model_file: Path, source: Path | None, output: Path | None) -> None:
    if not model_file.is_file():
        raise UsageError(f"there is no file {model_file}")
    if source is not None and source != STANDARD_STREAM and not source.is_dir():
        check_source(source)
    if output is not None and output != STANDARD_STREAM:
        check_destination(output, source=source)
        check_destination(output, source=model_file)
        format_of(output)
