"""`peakwise cut`: other clusters for the rows that a saved model was fitted on."""

from __future__ import annotations

import inspect
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from peakwise.cli.facts import print_facts
from peakwise.cli.options import METHOD, Device, Header, Threads, split_names
from peakwise.cli.parameters import flag_of
from peakwise.cli.saved_options import LabelColumn, ModelColumns, ModelFile, check_paths
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import reporting_errors, working_on
from peakwise.io.errors import DataError, UsageError, quoted
from peakwise.io.formats import format_of

if TYPE_CHECKING:
    from peakwise.cli.saved import SavedModel
    from peakwise.io.table import Table
    from peakwise.io.writer import WriteChunk


# Options of one group go together.
_GROUPS = (
    {"n_clusters", "min_cluster_size", "within"},
    {"distance_threshold"},
    {"min_density", "min_delta"},
    {"centers"},
)


def _limit(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel=METHOD)


def cut(
    model_file: ModelFile,
    source: Annotated[
        Path | None,
        Argument(metavar="[INPUT]", help="The table that was fitted. Without it, labels are written alone."),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write the new labels here.")] = None,
    n_clusters: Annotated[
        int | None, Option("--n-clusters", "-k", min=1, metavar="N", help="How many clusters.")
    ] = None,
    min_cluster_size: Annotated[int | None, _limit("N", "Density peaks: fewest rows in a cluster.")] = None,
    within: Annotated[
        int | None, _limit("CLUSTER", "Density peaks: split this one alone, in -k or two.")
    ] = None,
    distance_threshold: Annotated[float | None, _limit("D", "Agglomerative: merge only below this.")] = None,
    min_density: Annotated[float | None, _limit("X", "Density peaks: centres are denser than this.")] = None,
    min_delta: Annotated[
        float | None, _limit("D", "Density peaks: centres are this far from any denser row.")
    ] = None,
    centers: Annotated[str | None, _limit("I,J", "Density peaks: the centres' rows, from 0.")] = None,
    columns: ModelColumns = None,
    label_column: LabelColumn = None,
    header: Header = None,
    n_jobs: Threads = None,
) -> None:
    """Give a saved model's rows another number of clusters, without fitting again."""
    with reporting_errors():
        stopwatch = Stopwatch()
        choices = {
            "n_clusters": n_clusters,
            "min_cluster_size": min_cluster_size,
            "within": within,
            "distance_threshold": distance_threshold,
            "min_density": min_density,
            "min_delta": min_delta,
            "centers": None if centers is None else _parse_rows(centers),
        }
        choices = {name: value for name, value in choices.items() if value is not None}
        if not any(set(choices) <= group for group in _GROUPS):
            raise UsageError(f"{' and '.join(map(flag_of, choices))} do not go together")
        if source is None and (columns is not None or header is not None):
            raise UsageError("--columns and --header need the INPUT that they describe")
        if output is not None:
            format_of(output)  # not standard output: only its last row shows that an input is the right one
        check_paths(model_file, source, output)
        with working_on(f"Cutting {model_file}"):
            import numpy as np

            from peakwise.cli import summary
            from peakwise.cli.saved import SavedModel
            from peakwise.io.reader import open_table
            from peakwise.io.writer import LabelWriter
            from peakwise.metrics.labels import count_labels

            saved = SavedModel(model_file, Device.cpu.value, n_jobs)
            stopwatch.lap("load")
            labels = _cut(saved, choices)
        stopwatch.lap("cut")

        facts, notes = [saved.describe()], []
        with working_on(f"Writing {output}" if output else f"Checking {source}"):
            table = open_table(source, has_header=header, n_threads=n_jobs) if source else None
            used = saved.match_columns(table, split_names(columns)) if table else []
            writer = output and LabelWriter(
                table, output, clustered=saved.numeric(used), label_name=label_column
            )
            if table:
                with writer.chunks() if writer else nullcontext() as write:
                    _label_fitted_rows(saved, table, used, labels, write)
                facts += [summary.describe_table(table, len(labels)), saved.describe_columns(table, used)]
                notes = table.notes
            elif writer:
                writer.write(labels)
        counts = count_labels(labels)
        facts += summary.describe_counts(
            np.append(counts[0], counts[1:][counts[1:] > 0])
        )  # numbers may have gaps
        if writer:
            stopwatch.lap("write")
            facts.append(summary.describe_output(writer))
            notes += writer.notes
    print_facts([*facts, ("Time", str(stopwatch)), *(("Note", note) for note in notes)])


def _parse_rows(text: str) -> list[int]:
    try:
        return [int(word) for word in text.split(",")]
    except ValueError:
        raise UsageError(f"--centers takes row numbers with commas between, not {quoted(text)}") from None


def _cut(saved: SavedModel, choices: dict[str, Any]) -> Any:
    model = f"{saved.name}, in {saved.path},"
    if saved.name == "CompactPeaks":
        raise UsageError(f"{saved.path} is a compact model, which cannot be cut; save one without --compact")
    if not hasattr(saved.method, "cut"):
        raise UsageError(f"{model} has no other cuts; run `peakwise cluster` again")
    if others := [name for name in choices if name not in inspect.signature(saved.method.cut).parameters]:
        raise UsageError(f"{model} does not take {flag_of(others[0])}")
    if not choices:
        suggested = ", ".join(map(str, getattr(saved.method, "suggested_cuts_", None) or ()))
        raise UsageError(
            "say how to cut, as with -k" + f"; this model suggests -k {suggested}" * bool(suggested)
        )
    return saved.model.cut(**choices)


def _label_fitted_rows(
    saved: SavedModel, table: Table, used: list[int], labels: Any, write: WriteChunk | None
) -> None:
    """Raises, before the output appears, if the table's rows are not those of the fit."""
    from peakwise.cli.saved import Digest

    digest, n_rows = Digest(), 0
    other = f"{table.path} is not the table that {saved.path} was fitted on"
    advice = "`peakwise predict` labels other rows"
    for chunk, X in saved.read(table, used):
        n_rows += chunk.n_rows
        if n_rows > len(labels):
            raise DataError(f"{other}: it has more than {len(labels):,} rows. {advice}")
        if saved.fitted.digest:
            digest.add(X)
        if write:
            write(chunk, labels[chunk.first_row : n_rows])
    if n_rows < len(labels):
        raise DataError(f"{other}: it has {n_rows:,} rows, not {len(labels):,}. {advice}")
    if saved.fitted.digest is None:
        table.note("the model holds no digest of its table, so only the number of rows was compared")
    elif str(digest) != saved.fitted.digest:
        raise DataError(f"{other}: its values, or their order, differ. {advice}")
