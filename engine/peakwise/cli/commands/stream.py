"""`peakwise stream`: label rows as they come."""

import contextlib
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from peakwise.cli.facts import Fact, JsonOption, describe_notes, print_facts
from peakwise.cli.fitting import make_model, speaking_of_options
from peakwise.cli.options import (
    METHOD,
    TABLE,
    ColumnNames,
    Device,
    DeviceOption,
    LabelColumn,
    Missing,
    MissingOption,
    Scale,
    Seed,
    Threads,
    split_names,
)
from peakwise.cli.parameters import flag_of, method_options, parse_value
from peakwise.cli.paths import check_paths
from peakwise.cli.reading import open_source, reads_table
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import reporting_errors
from peakwise.io.errors import UsageError
from peakwise.io.formats import STANDARD_STREAM, format_of
from peakwise.io.read_options import ReadOptions, is_pipe
from peakwise.registry import STREAM_METHODS
from peakwise.tables.rules import SCALES

if TYPE_CHECKING:
    Method = StrEnum
else:
    Method = StrEnum("Method", {name: name for name in STREAM_METHODS})

_RESUMING = "Resuming"


@reads_table
def stream(
    context: Context,
    source: Annotated[
        Path, Argument(metavar="[INPUT]", help="A file as for cluster, or - for CSV on standard input.")
    ] = STANDARD_STREAM,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            help="A CSV or JSON Lines file for the rows and labels, or - for standard output.",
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
    columns: ColumnNames = None,
    truth: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Known classes, which are not clustered on.", rich_help_panel=TABLE),
    ] = None,
    label_column: LabelColumn = None,
    labels_only: Annotated[
        bool,
        Option(
            "--labels-only", help="Leave the input's columns out, which is faster.", rich_help_panel=TABLE
        ),
    ] = False,
    missing: MissingOption = Missing.error,
    scale: Annotated[
        Scale, Option(metavar="RULE", help=f"{', '.join(SCALES)}; by the first chunk.", rich_help_panel=TABLE)
    ] = Scale("none"),  # noqa: B008
    as_json: JsonOption = False,
    method: Annotated[
        Method,
        Option(
            metavar="NAME",
            help=f"{', '.join(STREAM_METHODS)}. Its parameters are options too, such as --decay.",
            rich_help_panel=METHOD,
        ),
    ] = Method("cw-stream"),  # noqa: B008
    seed: Seed = 0,
    device: DeviceOption = Device.auto,
    n_jobs: Threads = None,
    *,
    reading: ReadOptions,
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
        from peakwise.cli.rescaling import describe_scaling
        from peakwise.cli.saved import save_fitted
        from peakwise.cli.streaming.batches import Batches
        from peakwise.cli.streaming.journal import Checkpoint, GrowingFile
        from peakwise.cli.streaming.labelling import Labeller
        from peakwise.cli.streaming.run import run_plainly, run_with_checkpoints
        from peakwise.cli.streaming.units import Units
        from peakwise.io.columns import choose_columns
        from peakwise.io.gaps import Gaps
        from peakwise.io.writer import LabelWriter
        from peakwise.tables.model import TableModel

        table = open_source(source, reading, n_jobs, once=True)
        table.allows_gaps = missing is Missing.skip
        choice = choose_columns(table, split_names(columns), truth)
        writer = LabelWriter(
            None if labels_only else table, output, clustered=choice.used, label_name=label_column
        )
        keeper, position = None, None
        if checkpoint is not None:
            settings = {"--method": method.value, "--at-once": at_once, **_method_settings(model)}
            settings |= {
                "--scale": scale.value,
                "--save": save and str(save),
                "the columns": [table.names[column] for column in table.folded(choice.used)],
            }
            keeper = Checkpoint(checkpoint, settings | {"the header": writer.text.header.decode()})
            if resumes:
                model, position = keeper.load(device.value)
        units = Units(scale.value, table, choice.used, model.chunk_size)
        labeller = Labeller(model.set_params(n_jobs=n_jobs), units, writer.text.row_end, at_once=at_once)
        n_resumed = labeller.n_learnt
        # A thread that waits for a pipe could not be stopped.
        reads_ahead = n_jobs != 1 and not is_pipe(source)
        batches = Batches(table, choice.used, writer, n_resumed, reads_ahead=reads_ahead)
        with speaking_of_options(model):
            if output == STANDARD_STREAM:
                run_plainly(batches, labeller, sys.stdout.buffer)
            else:
                with contextlib.closing(GrowingFile(output, position)) as file:
                    if keeper:
                        run_with_checkpoints(batches, labeller, file, keeper, position, checkpoint_every)
                    else:
                        run_plainly(batches, labeller, file.file)
        if save is not None:
            whole = TableModel.of(model, units.scaler) if units.scaler.changes_values() else model
            save_fitted(whole, save, table, choice.used, None, Gaps())
        stopwatch.lap("stream")

        facts = summary.describe_input(table, choice, np.empty((batches.n_rows, 0), batches.dtype))
        facts += describe_scaling(table, choice.used, units.scaler, None)
        facts += _describe_run(method.value, model, n_resumed if resumes else None)
        facts += [summary.describe_skipped(batches.n_skipped), summary.describe_output(writer)]
        notes = table.notes + writer.notes + ([] if columns else summary.suspect_columns(table, choice))
        notes += ["the columns seem to be in different units; --scale auto evens them"] * units.differ
    facts += [stopwatch.describe(), *describe_notes(notes)]
    print_facts(facts, as_json=as_json, to_stderr=output == STANDARD_STREAM)


def _describe_run(method: str, model: Any, n_resumed: int | None) -> list[Fact]:
    from peakwise.cli.summary import count

    route = f"{method} on {model.device_}, in chunks of {model.chunk_size:,}"
    return [
        Fact(
            "Resumed", None if n_resumed is None else f"after {count(n_resumed, 'row')}", n_resumed=n_resumed
        ),
        Fact("Route", route, method=method, device=model.device_, chunk_size=model.chunk_size),
        Fact("Clusters", f"{model.n_clusters_:,} at the end", n_clusters=model.n_clusters_),
    ]


def _check_paths(
    source: Path, output: Path, checkpoint: Path | None, save: Path | None, *, may_replace: bool
) -> None:
    check_paths(source, output=output, checkpoint=checkpoint, save=save)
    written = format_of(output, may_be_piped=True)
    if written.kind not in ("delimited", "jsonl") or written.compression == "gzip":
        raise UsageError(
            f"rows cannot be added to {output} as they come. Write a .csv, .tsv or .jsonl file, "
            "or use peakwise cluster --method cw-stream"
        )
    if checkpoint is not None and output == STANDARD_STREAM:
        raise UsageError(
            "--checkpoint needs -o FILE: only a file shows which rows were written before a kill"
        )
    for path in (output, checkpoint, save):
        if path and path != STANDARD_STREAM and not may_replace and _has_content(path):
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
