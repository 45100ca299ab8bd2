"""`peakwise compare`: several methods on one table, side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from peakwise.cli.facts import JsonOption, describe_notes, print_facts
from peakwise.cli.fitting import make_model
from peakwise.cli.method_options import with_defaults
from peakwise.cli.metric import Metric, Periods, SearchMetricOption, metric_options
from peakwise.cli.options import (
    ClusterCount,
    ColumnNames,
    Device,
    DeviceOption,
    Missing,
    MissingOption,
    Scale,
    ScaleOption,
    Seed,
    Source,
    Threads,
    TruthColumn,
    split_names,
)
from peakwise.cli.parameters import check_method, flag_of, method_options, parameters_of, split_methods
from peakwise.cli.reading import check_source, open_source, reads_table
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import print_table, reporting_errors, working_on
from peakwise.cli.wishes import Wishes
from peakwise.io.errors import DataError, UsageError
from peakwise.io.read_options import ReadOptions
from peakwise.registry import CATEGORICAL_METHODS

if TYPE_CHECKING:
    from peakwise.cli.side_by_side import Entry


@reads_table
def compare(
    context: Context,
    source: Source,
    methods: Annotated[
        str,
        Option(metavar="A,B", help="Names from `peakwise methods`; `variants` is all density-peak variants."),
    ] = "density-peaks,kmeans,dbscan",
    n_clusters: ClusterCount = None,
    columns: ColumnNames = None,
    truth: TruthColumn = None,
    scale: ScaleOption = Scale("auto"),  # noqa: B008
    missing: MissingOption = Missing.error,
    metric: SearchMetricOption = None,
    periods: Periods = None,
    seed: Seed = 0,
    device: DeviceOption = Device.auto,
    n_jobs: Threads = None,
    as_json: JsonOption = False,
    *,
    reading: ReadOptions,
) -> None:
    """Run several methods on one table, and print their clusters, scores and times.

    Each option of a method, such as -k or --n-neighbors, goes to all the methods that have it.
    """
    with reporting_errors():
        stopwatch, names = Stopwatch(), list(dict.fromkeys(split_methods(methods)))
        for name in names:
            check_method(name)
        check_source(source)
        if len({name in CATEGORICAL_METHODS for name in names}) > 1:
            raise UsageError("the categorical methods read other columns; compare them with each other")
        options = method_options(context) | ({} if n_clusters is None else {"n_clusters": n_clusters})
        if idle := [option for option in options if not any(option in parameters_of(name) for name in names)]:
            raise UsageError(f"none of these methods takes {flag_of(idle[0])}")
        common = metric_options(metric or Metric.euclidean, periods)
        common |= {"random_state": seed, "device": device.value, "n_jobs": n_jobs}

        from peakwise.cli import side_by_side
        from peakwise.cli.preparing import prepare_categories, prepare_numbers

        entries = [_enter(name, options, common) for name in names]
        models = {entry.method: entry.model for entry in entries if entry.model is not None}
        if not models:
            raise UsageError(entries[0].failure or "")
        stopwatch.lap("start")
        with working_on(f"Reading {source}"):
            table = open_source(source, reading, n_jobs)
            wishes = Wishes(
                split_names(columns),
                truth,
                scale.value,
                has_metric=bool(metric),
                skips_missing=missing is Missing.skip,
            )
            if names[0] in CATEGORICAL_METHODS:
                inputs = {name: prepare_categories(table, wishes, model) for name, model in models.items()}
            else:
                inputs = dict.fromkeys(models, prepare_numbers(table, wishes, models))
            prepared = next(iter(inputs.values()))
            classes = prepared.read_truth()
        stopwatch.lap("read")

        shared = side_by_side.run_all(entries, inputs, classes)
        stopwatch.lap("compare")
        if not (done := [entry for entry in entries if entry.failure is None]):
            raise DataError(f"{entries[0].method}: {entries[0].failure}")
        facts = done[0].input_facts + side_by_side.describe(entries, shared, prepared)
    notes = (
        [f"{entry.method}: {note}" for entry in entries for note in entry.notes]
        + table.notes
        + prepared.notes
    )
    print_facts([*facts, stopwatch.describe(), *describe_notes(notes)], as_json=as_json)
    if not as_json:
        print_table(side_by_side.tabulate(done))


def _enter(method: str, options: dict[str, Any], common: dict[str, Any]) -> Entry:
    """A method that refuses its options is reported, and the others run."""
    from peakwise.cli.side_by_side import Entry

    own = {name: value for name, value in options.items() if name in parameters_of(method)}
    try:
        return Entry(method, make_model(method, Stopwatch(), with_defaults(method, own), **common))
    except UsageError as error:
        return Entry(method, None, str(error).removeprefix(f"--method {method}").lstrip(": "))
