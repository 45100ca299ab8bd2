"""`peakwise score`: judge labels that a table already has."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from peakwise.cli.facts import JsonOption, describe_notes, print_facts
from peakwise.cli.large import MemoryOption, limiting, load_classes, load_features, load_labels
from peakwise.cli.metric import Metric, MetricOption, Periods, check_skipping, describe_metric, metric_options
from peakwise.cli.options import (
    METHOD,
    TABLE,
    Device,
    DeviceOption,
    Missing,
    MissingOption,
    Source,
    Threads,
    split_names,
)
from peakwise.cli.reading import check_source, open_source, reads_table
from peakwise.cli.terminal import reporting_errors, shows_progress, working_on
from peakwise.io.errors import UsageError
from peakwise.io.read_options import ReadOptions

Noise = StrEnum("Noise", ["cluster", "singletons", "drop"])


@reads_table
def score(
    source: Source,
    labels: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="The clusters: a column or a .npy file. Default: the last that `peakwise cluster` added.",
            rich_help_panel=TABLE,
        ),
    ] = None,
    truth: Annotated[
        str | None, Option(metavar="COLUMN", help="Known classes, to score against.", rich_help_panel=TABLE)
    ] = None,
    columns: Annotated[
        str | None,
        Option(
            metavar="X,Y",
            help="What the silhouette measures. Default: all numbers or, with --truth, no silhouette.",
            rich_help_panel=TABLE,
        ),
    ] = None,
    missing: MissingOption = Missing.error,
    metric: MetricOption = Metric.euclidean,
    periods: Periods = None,
    noise: Annotated[
        Noise, Option(help="Rows labelled -1 are one cluster, one each, or left out.", rich_help_panel=METHOD)
    ] = Noise.cluster,
    sample: Annotated[
        int, Option(min=3, metavar="N", help="Most rows in the silhouette.", rich_help_panel=METHOD)
    ] = 50_000,
    memory: MemoryOption = None,
    device: DeviceOption = Device.auto,
    n_jobs: Threads = None,
    as_json: JsonOption = False,
    *,
    reading: ReadOptions,
) -> None:
    """Score a table's clusters: against known classes, or by how well they are separated."""
    with reporting_errors(), limiting(memory):
        measuring = metric_options(metric, periods)
        measures_rows = truth is None or columns is not None
        if measures_rows and noise is Noise.singletons:
            raise UsageError("--noise singletons needs --truth, and does not take --columns")
        if not measures_rows and metric is not Metric.euclidean:
            raise UsageError("--metric is for the silhouette, which beside --truth needs --columns")
        check_skipping(metric, missing is Missing.skip)
        check_source(source)

        from peakwise.cli import score_facts, summary
        from peakwise.io.columns import choose_columns, find_column
        from peakwise.io.gaps import Gaps, find_gaps

        with working_on(f"Reading {source}"):
            table = open_source(source, reading, n_jobs)
            given, gaps, notes = load_labels(table, labels), Gaps(), []
            facts = [summary.describe_table(table, len(given.labels))]
            known = None if truth is None else load_classes(table, find_column(table, truth))
            if measures_rows:
                aside = {} if given.column is None else {given.column: "the labels"}
                choice = choose_columns(table, split_names(columns), truth, aside=aside)
                measured = describe_metric(measuring, [table.names[column] for column in choice.used])
                table.allows_gaps = missing is Missing.skip
                X = load_features(table, choice.used)
                gaps = find_gaps(table, choice.used, X)
                facts += summary.describe_choice(table, choice, X.dtype) + measured
                notes = summary.suspect_columns(table, choice) if columns is None else []
        scored = gaps.drop(given.labels)
        facts += summary.describe_labels(scored, given.name, score_facts.NOISE_RULES[noise])
        facts.append(summary.describe_skipped(gaps.n_skipped, "not scored"))
        if truth is not None:
            facts += score_facts.describe_agreement(
                score_facts.Truth(truth, gaps.drop(known)), scored, noise.value
            )
        if measures_rows:
            machine = {"device": device.value, "n_jobs": n_jobs, "progress": shows_progress()}
            facts += score_facts.describe_separation(
                gaps.drop(X), scored, noise.value, sample, measuring, **machine
            )
    print_facts([*facts, *describe_notes(table.notes + notes)], as_json=as_json)
