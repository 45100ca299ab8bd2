"""`peakwise score`: judge labels that a table already has."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from peakwise.cli.facts import print_facts
from peakwise.cli.large import MemoryOption, limiting, load_classes, load_features, load_labels
from peakwise.cli.metric import Metric, MetricOption, Periods, describe_metric, metric_options
from peakwise.cli.options import (
    METHOD,
    TABLE,
    Device,
    DeviceOption,
    Header,
    Source,
    Threads,
    check_source,
    split_names,
)
from peakwise.cli.terminal import reporting_errors, shows_progress, working_on
from peakwise.io.errors import UsageError

Noise = StrEnum("Noise", ["cluster", "singletons", "drop"])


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
    header: Header = None,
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
) -> None:
    """Score a table's clusters: against known classes, or by how well they are separated."""
    with reporting_errors(), limiting(memory):
        measuring = metric_options(metric, periods)
        measures_rows = truth is None or columns is not None
        if measures_rows and noise is Noise.singletons:
            raise UsageError("--noise singletons needs --truth, and does not take --columns")
        if not measures_rows and metric is not Metric.euclidean:
            raise UsageError("--metric is for the silhouette, which beside --truth needs --columns")
        check_source(source)

        from peakwise.cli import score_facts, summary
        from peakwise.io.columns import choose_columns, find_column
        from peakwise.io.reader import open_table

        with working_on(f"Reading {source}"):
            table = open_table(source, has_header=header, n_threads=n_jobs)
            given = load_labels(table, labels)
            facts = [summary.describe_table(table, len(given.labels))]
            known = (
                None if truth is None else load_classes(table, find_column(table, truth))[: len(given.labels)]
            )
            if measures_rows:
                choice = choose_columns(table, split_names(columns), truth, labels=given.column)
                measured = describe_metric(measuring, [table.names[column] for column in choice.used])
                X = load_features(table, choice.used)
                facts = summary.describe_input(table, choice, X) + measured
        facts += summary.describe_labels(given.labels, given.name, score_facts.NOISE_RULES[noise])
        if truth is not None and known is not None:
            facts += score_facts.describe_agreement(
                score_facts.Truth(truth, known), given.labels, noise.value
            )
        notes = table.notes
        if measures_rows:
            machine = {"device": device.value, "n_jobs": n_jobs, "progress": shows_progress()}
            facts += score_facts.describe_separation(
                X, given.labels, noise.value, sample, measuring, **machine
            )
            notes = notes + (summary.suspect_columns(table, choice) if columns is None else [])
    print_facts([*facts, *(("Note", note) for note in notes)])
