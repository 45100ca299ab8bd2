"""`peakwise cut`: other clusters for the rows that a saved model was fitted on."""

from __future__ import annotations

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from peakwise.cli.facts import Fact, JsonOption, describe_notes, print_facts
from peakwise.cli.fitting import speaking_of_options
from peakwise.cli.options import (
    METHOD,
    Device,
    LabelColumn,
    ModelColumns,
    ModelFile,
    Output,
    Threads,
    split_names,
)
from peakwise.cli.parameters import flag_of
from peakwise.cli.paths import check_paths
from peakwise.cli.reading import open_source, reads_table
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import reporting_errors, working_on
from peakwise.io.errors import DataError, UsageError, quoted
from peakwise.io.formats import STANDARD_STREAM
from peakwise.io.read_options import ReadOptions

if TYPE_CHECKING:
    from peakwise.cli.saved import SavedModel
    from peakwise.io.gaps import Gaps
    from peakwise.io.table import Table


# Options of one group go together.
_GROUPS = (
    {"n_clusters", "min_cluster_size", "within"},
    {"distance_threshold"},
    {"min_density", "min_delta"},
    {"centers"},
)


def _limit(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel=METHOD)


@reads_table
def cut(
    model_file: ModelFile,
    source: Annotated[
        Path | None,
        Argument(metavar="[INPUT]", help="The table that was fitted. Without it, labels are written alone."),
    ] = None,
    output: Output = None,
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
    n_jobs: Threads = None,
    as_json: JsonOption = False,
    *,
    reading: ReadOptions,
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
        if source is None and (columns is not None or reading != ReadOptions()):
            raise UsageError("--columns and the CSV options need the INPUT that they describe")
        check_paths(source, model=model_file, output=output)
        with working_on(f"Cutting {model_file}"):
            from peakwise.cli import summary
            from peakwise.cli.large import write_labels
            from peakwise.cli.saved import SavedModel
            from peakwise.io.writer import LabelWriter

            saved = SavedModel(model_file, Device.cpu.value, n_jobs)
            stopwatch.lap("load")
            labels, gaps = _cut(saved, choices)
        stopwatch.lap("cut")

        facts, table, used = [saved.describe()], None, []
        if source:
            with working_on(f"Checking {source}"):
                table = open_source(source, reading, n_jobs)
                used = saved.match_columns(table, split_names(columns))
                n_rows = _check_fitted_rows(saved, table, used, len(labels), gaps)
            facts += [summary.describe_table(table, n_rows), saved.describe_columns(table, used)]
            stopwatch.lap("check")
        facts += [*_describe_counts(labels), summary.describe_skipped(gaps.n_skipped)]
        notes = table.notes if table else []
        if output:
            with working_on(f"Writing {output}"):
                writer = LabelWriter(table, output, clustered=saved.numeric(used), label_name=label_column)
                if table:
                    write_labels(writer, table, gaps.restore(labels))
                else:
                    with writer.chunks() as write:
                        write(None, gaps.restore(labels))
            stopwatch.lap("write")
            facts.append(summary.describe_output(writer))
            notes += writer.notes
    facts += [stopwatch.describe(), *describe_notes(notes)]
    print_facts(facts, as_json=as_json, to_stderr=output == STANDARD_STREAM)


def _parse_rows(text: str) -> list[int]:
    try:
        return [int(word) for word in text.split(",")]
    except ValueError:
        raise UsageError(f"--centers takes row numbers with commas between, not {quoted(text)}") from None


def _cut(saved: SavedModel, choices: dict[str, Any]) -> tuple[Any, Gaps]:
    """The fitted rows' new labels, and the rows that the fit skipped."""
    model = f"{saved.name}, in {saved.path},"
    if saved.is_compact:
        raise UsageError(f"{saved.path} is a compact model, which cannot be cut; save one without --compact")
    if not hasattr(saved.method, "cut"):
        raise UsageError(f"{model} has no other cuts; run `peakwise cluster` again")
    if others := [name for name in choices if name not in inspect.signature(saved.method.cut).parameters]:
        raise UsageError(f"{model} does not take {flag_of(others[0])}")
    if not choices:
        suggested = ", ".join(map(str, saved.suggested_cuts))
        raise UsageError(
            "say how to cut, as with -k" + f"; this model suggests -k {suggested}" * bool(suggested)
        )
    gaps = saved.gaps(len(saved.method.labels_))
    if "centers" in choices:
        choices = {"centers": gaps.rows_among_kept(choices["centers"])}
    with speaking_of_options(saved.method):
        return saved.model.cut(**choices), gaps


def _describe_counts(labels: Any) -> list[Fact]:
    """After `--within` or `--match`, the numbers may have gaps."""
    import numpy as np

    from peakwise.cli.summary import describe_counts
    from peakwise.metrics.labels import count_labels

    counts = count_labels(labels)
    numbers = np.flatnonzero(counts[1:])
    return describe_counts(counts[np.append(0, numbers + 1)], numbers)


def _check_fitted_rows(saved: SavedModel, table: Table, used: list[int], n_fitted: int, gaps: Gaps) -> int:
    """Raises if the table's rows are not those of the fit. Returns their number."""
    from peakwise.cli.saved import Digest

    digest, n_rows, n_expected = Digest(), 0, n_fitted + gaps.n_skipped
    other = f"{table.path} is not the table that {saved.path} was fitted on"
    advice = "`peakwise predict` labels other rows"
    table.allows_gaps = True  # the digest finds any that the fit did not skip
    for chunk, X in saved.read(table, used):
        n_rows += chunk.n_rows
        if n_rows > n_expected:
            raise DataError(f"{other}: it has more than {n_expected:,} rows. {advice}")
        if saved.fitted.digest:
            digest.add(X[gaps.is_kept[chunk.first_row : n_rows]] if gaps.n_skipped else X)
    if n_rows < n_expected:
        raise DataError(f"{other}: it has {n_rows:,} rows, not {n_expected:,}. {advice}")
    if saved.fitted.digest is None:
        table.note("the model holds no digest of its table, so only the number of rows was compared")
    elif str(digest) != saved.fitted.digest:
        raise DataError(f"{other}: its values, or their order, differ. {advice}")
    return n_rows
