"""Options that several commands take."""

import csv
import functools
import inspect
from collections.abc import Callable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from peakwise.io.errors import UsageError
from peakwise.tables.rules import SCALES

TABLE, RESULTS, METHOD, MACHINE = "Table", "Results", "Method", "Machine"
Command = Callable[..., None]

Device = StrEnum("Device", ["auto", "cpu", "cuda"])

Source = Annotated[
    Path,
    Argument(
        metavar="INPUT",
        help="A .csv, .tsv or .jsonl file, also gzipped; .npy; Parquet as a file, a folder or a quoted "
        "pattern; or - for CSV on standard input.",
    ),
]
Output = Annotated[
    Path | None,
    Option("--output", "-o", help="Write the rows and their labels here; - is standard output."),
]
ColumnNames = Annotated[
    str | None,
    Option(metavar="X,Y", help="What to cluster on. Default: all measures.", rich_help_panel=TABLE),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file from `cluster --save` or `model.save`.")]
ModelColumns = Annotated[
    str | None,
    Option(metavar="X,Y", help="In the model's order. Default: those of its names.", rich_help_panel=TABLE),
]
LabelColumn = Annotated[
    str | None,
    Option(metavar="NAME", help="Name of the new column. Default: cluster.", rich_help_panel=TABLE),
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


def option_group(
    name: str, options: Mapping[str, tuple[Any, Any]], gather: Callable[..., Any]
) -> Callable[[Command], Command]:
    """A decorator that shows `options`, each a type and a default, in place of the keyword parameter `name`.

    The command gets there what `gather` makes of their values.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(*arguments: Any, **values: Any) -> None:
            group = gather(
                **{option: values.pop(option, default) for option, (_, default) in options.items()}
            )
            command(*arguments, **values, **{name: group})

        signature = inspect.signature(command, eval_str=True)
        shown = list(signature.parameters.values())
        place = list(signature.parameters).index(name)
        shown[place : place + 1] = [
            shown[place].replace(name=option, annotation=kind, default=default)
            for option, (kind, default) in options.items()
        ]
        run.__signature__ = signature.replace(parameters=shown)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
        return run

    return decorate


def split_names(names: str | None) -> list[str] | None:
    """Split as a CSV row, so that a name with a comma can be given in double quotes."""
    if names is None:
        return None
    try:
        return next(csv.reader([names]))
    except csv.Error:
        raise UsageError("in --columns, put a name that holds a line break in double quotes") from None
