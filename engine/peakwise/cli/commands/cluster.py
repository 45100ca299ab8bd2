"""`peakwise cluster`: its options, and the checks that need no data."""

from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from peakwise.cli.facts import JsonOption, print_facts
from peakwise.cli.fitting import make_model
from peakwise.cli.large import MemoryOption, limiting
from peakwise.cli.method_options import check_parameters, takes_parameters, with_defaults
from peakwise.cli.metric import Metric, Periods, SearchMetricOption, metric_options
from peakwise.cli.options import (
    METHOD,
    RESULTS,
    TABLE,
    ClusterCount,
    ColumnNames,
    Device,
    DeviceOption,
    LabelColumn,
    Missing,
    MissingOption,
    Output,
    Scale,
    ScaleOption,
    Seed,
    Source,
    Threads,
    TruthColumn,
    split_names,
)
from peakwise.cli.parameters import method_options
from peakwise.cli.paths import check_paths
from peakwise.cli.reading import open_source, reads_table
from peakwise.cli.report import ReportOption, check_report
from peakwise.cli.scheduler import SchedulerOption, check_scheduler, cluster_on_workers
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import reporting_errors, working_on
from peakwise.cli.wishes import Outputs, Wishes, check_wishes
from peakwise.io.formats import STANDARD_STREAM
from peakwise.io.read_options import ReadOptions
from peakwise.registry import DEFAULT_METHOD, MAIN_METHODS


def _column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text, rich_help_panel=TABLE)


def _file(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel=RESULTS)


@reads_table
@takes_parameters
def cluster(
    context: Context,
    source: Source,
    *,
    output: Output = None,
    n_clusters: ClusterCount = None,
    as_json: JsonOption = False,
    columns: ColumnNames = None,
    truth: TruthColumn = None,
    missing: MissingOption = Missing.error,
    scale: ScaleOption = Scale("auto"),  # noqa: B008
    weight: Annotated[str | None, _column("How many rows each stands for.")] = None,
    group_by: Annotated[str | None, _column("Cluster each value's rows alone.")] = None,
    label_column: LabelColumn = None,
    summary: Annotated[Path | None, _file("CSV", "Write a row for each cluster here.")] = None,
    report: ReportOption = None,
    save: Annotated[Path | None, _file("NPZ", "Save the model, for predict and cut.")] = None,
    compact: Annotated[
        bool, Option("--compact", help="Save representative rows only, for predict.", rich_help_panel=RESULTS)
    ] = False,
    match: Annotated[Path | None, _file("OLD_MODEL", "Keep this saved model's cluster numbers.")] = None,
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"{', '.join(MAIN_METHODS)}, or more: see `peakwise methods`.",
            rich_help_panel=METHOD,
        ),
    ] = None,
    seed: Seed = 0,
    metric: SearchMetricOption = None,
    periods: Periods = None,
    parameters: dict[str, Any],
    memory: MemoryOption = None,
    device: DeviceOption = Device.auto,
    n_jobs: Threads = None,
    scheduler: SchedulerOption = None,
    reading: ReadOptions,
) -> None:
    """Cluster the rows of a table, and print a summary.

    Any parameter of a method is an option too: `peakwise methods NAME` lists them.
    """
    with reporting_errors(), limiting(memory):
        stopwatch, name = Stopwatch(), method or DEFAULT_METHOD
        wishes = Wishes(
            split_names(columns), truth, scale.value, weight, group_by, bool(metric), missing is Missing.skip
        )
        outputs = Outputs(output, label_column, summary, report, save, compact, match)
        given = parameters | method_options(context) | ({"n_clusters": n_clusters} if n_clusters else {})
        common = metric_options(metric or Metric.euclidean, periods)
        common |= {"random_state": seed, "device": device.value, "n_jobs": n_jobs}

        def make(name: str) -> Any:
            check_parameters(name, given, common["metric"])
            model = make_model(name, stopwatch, with_defaults(name, given), **common)
            check_wishes(name, model, wishes, outputs)
            return model

        check_paths(source, model=match, output=output, summary=summary, save=save, report=report)
        if scheduler is not None:
            check_scheduler(name, wishes, outputs, memory)
        model = make(name)
        if report is not None:
            check_report(report)

        from peakwise.cli.categorical import has_only_text
        from peakwise.cli.cluster_job import cluster_here

        with working_on(f"Reading {source}"):
            table = open_source(source, reading, n_jobs)
        if scheduler is not None:
            facts = cluster_on_workers(name, model, table, wishes, outputs, scheduler, stopwatch)
        else:
            if method is None and has_only_text(table, wishes.columns, truth):
                model = make(name := "kmodes" if n_clusters else "hcas")
                table.note(f"the columns hold only text, so the method is {name} (--method chooses another)")
            facts = cluster_here(name, model, table, wishes, outputs, stopwatch)
    print_facts(facts, as_json=as_json, to_stderr=output == STANDARD_STREAM)
