"""`peakwise stream`: label rows as they come."""

import contextlib
import os
import sys
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Exit, Option

from peakwise.cli.facts import print_facts
from peakwise.cli.fitting import make_model
from peakwise.cli.options import (
    METHOD,
    TABLE,
    Device,
    DeviceOption,
    Header,
    Threads,
    check_source,
    split_names,
)
from peakwise.cli.parameters import flag_of, method_options, parse_value
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import reporting_errors
from peakwise.io.destination import check_destination
from peakwise.io.errors import UsageError
from peakwise.io.formats import STANDARD_STREAM, format_of
from peakwise.registry import STREAM_METHODS

if TYPE_CHECKING:
    Method = StrEnum
else:
    Method = StrEnum("Method", {name: name for name in STREAM_METHODS})

_RESUMING = "Resuming"
_VALUES_PER_BATCH = 1 << 21
_CLOSED_PIPE = 141  # as after SIGPIPE


def stream(
    context: Context,
    source: Annotated[
        Path, Argument(metavar="[INPUT]", help="A file as for cluster, or - for CSV on standard input.")
    ] = STANDARD_STREAM,
    output: Annotated[
        Path,
        Option(
            "--output", "-o", help="A .csv or .tsv file for the rows and labels, or - for standard output."
        ),
    ] = STANDARD_STREAM,
    n_clusters: Annotated[
        str | None, Option("--n-clusters", "-k", metavar="N", help="How many clusters, or auto. Default: 8.")
    ] = None,
    chunk_size: Annotated[
        int | None, Option(min=1, metavar="N", help="Rows that are learnt from and then written together.")
    ] = None,
    at_once: Annotated[
        bool,
        Option("--at-once", help="After the first chunk, label each row as it comes, by the earlier chunks."),
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace output files that exist.")] = False,
    save: Annotated[
        Path | None, Option(metavar="MODEL", help="Write the final model to this .npz file.")
    ] = None,
    checkpoint: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Keep the state here, and resume from it if it exists.",
            rich_help_panel=_RESUMING,
        ),
    ] = None,
    checkpoint_every: Annotated[
        float, Option(min=0, metavar="SECONDS", help="Time between checkpoints.", rich_help_panel=_RESUMING)
    ] = 5,
    columns: Annotated[
        str | None,
        Option(metavar="X,Y", help="What to cluster on. Default: all numbers.", rich_help_panel=TABLE),
    ] = None,
    truth: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Known classes, which are not clustered on.", rich_help_panel=TABLE),
    ] = None,
    label_column: Annotated[
        str | None,
        Option(metavar="NAME", help="Name of the new column. Default: cluster.", rich_help_panel=TABLE),
    ] = None,
    labels_only: Annotated[
        bool,
        Option(
            "--labels-only", help="Leave the input's columns out, which is faster.", rich_help_panel=TABLE
        ),
    ] = False,
    header: Header = None,
    method: Annotated[
        Method,
        Option(
            metavar="NAME",
            help=f"{', '.join(STREAM_METHODS)}. Its parameters are options too, such as --decay.",
            rich_help_panel=METHOD,
        ),
    ] = Method("cw-stream"),  # noqa: B008
    seed: Annotated[
        int, Option(min=0, max=2**32 - 1, metavar="N", help="For whatever is random.", rich_help_panel=METHOD)
    ] = 0,
    device: DeviceOption = Device.auto,
    n_jobs: Threads = None,
) -> None:
    """Cluster rows chunk by chunk in flat memory, and write their labels as they come."""
    with reporting_errors():
        stopwatch, resumes = Stopwatch(), checkpoint is not None and _has_content(checkpoint)
        _check_paths(source, output, checkpoint, save, may_replace=overwrite or resumes)
        model = make_model(
            method.value,
            stopwatch,
            method_options(context),
            n_clusters=None if n_clusters is None else parse_value(n_clusters),
            chunk_size=chunk_size,
            random_state=seed,
            device=device.value,
            n_jobs=n_jobs,
        ).set_params(progress=False)

        import numpy as np

        from peakwise.cli import summary
        from peakwise.io.columns import choose_columns
        from peakwise.io.features import feature_chunks
        from peakwise.io.reader import open_table
        from peakwise.io.writer import LabelWriter
        from peakwise.stream.journal import Checkpoint, GrowingFile
        from peakwise.stream.labelling import Labeller
        from peakwise.stream.run import run_plainly, run_with_checkpoints

        table = open_table(source, has_header=header, n_threads=n_jobs)
        choice = choose_columns(table, split_names(columns), truth)
        writer = LabelWriter(
            None if labels_only else table, output, clustered=choice.used, label_name=label_column
        )
        batches = feature_chunks(table, choice.used, max(_VALUES_PER_BATCH // len(table.names), 1))
        keeper, position = None, None
        if checkpoint is not None:
            settings = {"--method": method.value, "--at-once": at_once, **_method_settings(model)}
            settings |= {
                "--save": save and str(save),
                "the columns": [table.names[column] for column in choice.used],
            }
            keeper = Checkpoint(checkpoint, settings | {"the header": writer.csv_header().decode()})
            if resumes:
                model, position = keeper.load(device.value)
        labeller = Labeller(model.set_params(n_jobs=n_jobs), writer, at_once=at_once)
        n_resumed = labeller.n_learnt
        if output == STANDARD_STREAM:
            with _ending_with_the_reader():
                run_plainly(batches, labeller, sys.stdout.buffer)
        else:
            with contextlib.closing(GrowingFile(output, position)) as file:
                if keeper:
                    run_with_checkpoints(batches, labeller, file, keeper, position, checkpoint_every)
                else:
                    run_plainly(batches, labeller, file.file)
        if save is not None:
            model.save(save)
        stopwatch.lap("stream")

        facts = summary.describe_input(table, choice, np.empty((labeller.n_rows, 0), labeller.dtype))
        facts += [("Resumed", f"after {summary.count(n_resumed, 'row')}")] if resumes else []
        facts += [("Route", f"{method.value} on {model.device_}, in chunks of {model.chunk_size:,}")]
        facts += [("Clusters", f"{model.n_clusters_:,} at the end")]
        facts += [("Output", f"{output} (labels in {writer.label_name})")] * (output != STANDARD_STREAM)
        notes = (
            table.notes + writer.notes + (summary.suspect_columns(table, choice) if columns is None else [])
        )
    with contextlib.redirect_stdout(sys.stderr if output == STANDARD_STREAM else sys.stdout):
        print_facts([*facts, ("Time", str(stopwatch)), *(("Note", note) for note in notes)])


def _check_paths(
    source: Path, output: Path, checkpoint: Path | None, save: Path | None, *, may_replace: bool
) -> None:
    if source == STANDARD_STREAM and sys.stdin.isatty():
        raise UsageError("name an input file, or pipe CSV into this command")
    if source != STANDARD_STREAM:
        check_source(source)
    written = format_of(output, may_be_piped=True)
    if written.kind != "delimited" or written.compression == "gzip":
        raise UsageError(
            f"rows cannot be added to {output} as they come. Write a .csv or .tsv file, "
            "or use peakwise cluster --method cw-stream"
        )
    if STANDARD_STREAM in (checkpoint, save):
        raise UsageError("--checkpoint and --save take the names of files")
    if checkpoint is not None and output == STANDARD_STREAM:
        raise UsageError(
            "--checkpoint needs -o FILE: only a file shows which rows were written before a kill"
        )
    files = [path for path in (output, checkpoint, save) if path and path != STANDARD_STREAM]
    if len({os.path.realpath(path) for path in files}) < len(files):
        raise UsageError("--output, --checkpoint and --save must name different files")
    for path in files:
        check_destination(path, source=Path("/dev/stdin") if source == STANDARD_STREAM else source)
        if not may_replace and _has_content(path):
            raise UsageError(f"{path} exists. Choose another name, or pass --overwrite")


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _method_settings(model: Any) -> dict[str, Any]:
    """The parameters that decide the labels."""
    params = model.get_params()
    return {
        "--seed" if name == "random_state" else flag_of(name): value
        for name, value in params.items()
        if name not in ("device", "n_jobs", "progress")
    }


@contextlib.contextmanager
def _ending_with_the_reader() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        # Else Python would try again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise Exit(_CLOSED_PIPE) from None
