"""`peakwise cluster`: its options, and the checks that need no data."""

import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from peakwise.cli.facts import print_facts
from peakwise.cli.fitting import make_model
from peakwise.cli.hierarchy import BisectingStrategy, DistanceThreshold, LinkageOption, check_hierarchy
from peakwise.cli.large import MemoryOption, limiting
from peakwise.cli.metric import (
    SEARCH_ONLY,
    Metric,
    Periods,
    SearchMetricOption,
    metric_options,
)
from peakwise.cli.options import (
    METHOD,
    TABLE,
    ClusterCount,
    ColumnNames,
    Device,
    DeviceOption,
    Header,
    Scale,
    ScaleOption,
    Seed,
    Source,
    Threads,
    TruthColumn,
    check_source,
    parse_eps,
    split_names,
)
from peakwise.cli.parameters import method_options, parse_value
from peakwise.cli.saved_options import LabelColumn
from peakwise.cli.scheduler import SchedulerOption, check_scheduler, cluster_on_workers
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import reporting_errors, working_on
from peakwise.io.destination import check_destination
from peakwise.io.errors import UsageError
from peakwise.io.formats import format_of
from peakwise.peaks.rule_names import CENTER_RULES, RADIUS_RULES
from peakwise.registry import CATEGORICAL_METHODS, DEFAULT_METHOD, MAIN_METHODS

Density = StrEnum("Density", ["knn", "kth", "cutoff", "gaussian"])
Neighbors = StrEnum("Neighbors", ["auto", "exact", "approximate", "nndescent"])

_PEAKS, _KMEANS = "Density peaks", "k-means"
_RESULTS = "Results"


def cluster(
    context: Context,
    source: Source,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Write the rows and their labels here, in any of those formats."),
    ] = None,
    n_clusters: ClusterCount = None,
    columns: ColumnNames = None,
    truth: TruthColumn = None,
    scale: ScaleOption = Scale("auto"),  # noqa: B008
    weight: Annotated[
        str | None, Option(metavar="COLUMN", help="How many rows each stands for.", rich_help_panel=TABLE)
    ] = None,
    group_by: Annotated[
        str | None, Option(metavar="COLUMN", help="Cluster each value's rows alone.", rich_help_panel=TABLE)
    ] = None,
    label_column: LabelColumn = None,
    header: Header = None,
    summary: Annotated[
        Path | None,
        Option(metavar="CSV", help="Write a row for each cluster here.", rich_help_panel=_RESULTS),
    ] = None,
    save: Annotated[
        Path | None,
        Option(metavar="NPZ", help="Save the model, for predict and cut.", rich_help_panel=_RESULTS),
    ] = None,
    compact: Annotated[
        bool,
        Option("--compact", help="Save representative rows only, for predict.", rich_help_panel=_RESULTS),
    ] = False,
    match: Annotated[
        Path | None,
        Option(
            metavar="OLD_MODEL", help="Keep this saved model's cluster numbers.", rich_help_panel=_RESULTS
        ),
    ] = None,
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
    density: Annotated[
        Density | None,
        Option(metavar="KIND", help="knn (default), kth, cutoff or gaussian.", rich_help_panel=_PEAKS),
    ] = None,
    n_neighbors: Annotated[
        int | None, Option(min=1, metavar="N", help="Neighbours of each row.", rich_help_panel=_PEAKS)
    ] = None,
    radius: Annotated[
        str | None,
        Option(
            metavar="R",
            help=f"Of a cutoff or gaussian density; or {', '.join(RADIUS_RULES)}.",
            rich_help_panel=_PEAKS,
        ),
    ] = None,
    centers: Annotated[
        str | None,
        Option(
            metavar="RULE",
            help=f"saddle (default), gamma, {', '.join(CENTER_RULES)}.",
            rich_help_panel=_PEAKS,
        ),
    ] = None,
    noise: Annotated[
        str | None,
        Option(
            metavar="SHARE", help="Rows to label -1: auto (default), none or a share.", rich_help_panel=_PEAKS
        ),
    ] = None,
    max_radius: Annotated[
        float | None,
        Option(metavar="R", help="How far a cluster may reach; km on the Earth.", rich_help_panel=_PEAKS),
    ] = None,
    min_cluster_size: Annotated[
        int | None, Option(min=1, metavar="N", help="Fewest rows in a cluster.", rich_help_panel=_PEAKS)
    ] = None,
    halo: Annotated[
        bool, Option("--halo", help="Label each cluster's sparse fringe -1.", rich_help_panel=_PEAKS)
    ] = False,
    neighbors: Annotated[
        Neighbors | None, Option(help="How neighbours are searched for.", rich_help_panel=_PEAKS)
    ] = None,
    min_recall: Annotated[
        float | None,
        Option(
            min=0.01,
            max=1,
            metavar="SHARE",
            help="Of an approximate search. Default: 0.95.",
            rich_help_panel=_PEAKS,
        ),
    ] = None,
    init: Annotated[
        str | None,
        Option(
            metavar="START",
            help="k-means++ (default), forgy, random-partition, density-peaks.",
            rich_help_panel=_KMEANS,
        ),
    ] = None,
    n_init: Annotated[
        int | None, Option(min=1, metavar="N", help="Runs to keep the best of.", rich_help_panel=_KMEANS)
    ] = None,
    max_iter: Annotated[
        int | None, Option(min=1, metavar="N", help="Most rounds in a run.", rich_help_panel=_KMEANS)
    ] = None,
    max_clusters: Annotated[
        int | None,
        Option(min=3, metavar="N", help="Without -k: the most to try. Default: 10.", rich_help_panel=_KMEANS),
    ] = None,
    eps: Annotated[
        str | None,
        Option(metavar="R", help="How near neighbours are. Default: auto.", rich_help_panel="DBSCAN"),
    ] = None,
    min_samples: Annotated[
        int | None,
        Option(
            min=1, metavar="N", help="Rows within --eps of a core row. Default: 5.", rich_help_panel="DBSCAN"
        ),
    ] = None,
    linkage: LinkageOption = None,
    distance_threshold: DistanceThreshold = None,
    bisecting_strategy: BisectingStrategy = None,
    memory: MemoryOption = None,
    device: DeviceOption = Device.auto,
    n_jobs: Threads = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Cluster the rows of a table, and print a summary.

    Any parameter of a method is an option too: `peakwise methods NAME` lists them.
    """
    with reporting_errors(), limiting(memory):
        stopwatch, name, measure = Stopwatch(), method or DEFAULT_METHOD, metric or Metric.euclidean
        # The estimator refuses these too, but in the library's words.
        if isinstance(size := parse_value(radius or ""), int | float) and not 0 < size < math.inf:
            raise UsageError(f"--radius must be a positive number, not {radius}")
        if name == DEFAULT_METHOD and radius and density in (None, Density.knn, Density.kth) and not halo:
            raise UsageError("--radius needs --density cutoff, --density gaussian or --halo")
        if centers == "gamma" and (n_clusters is None or min_cluster_size is not None):
            raise UsageError("--centers gamma needs -k, and does not take --min-cluster-size")
        if name == "kmeans" and measure not in (Metric.euclidean, Metric.cosine):
            raise UsageError("--method kmeans takes --metric euclidean or cosine")
        if measure in SEARCH_ONLY and neighbors is Neighbors.approximate:
            raise UsageError(f"--metric {metric} takes --neighbors auto, exact or nndescent")
        check_hierarchy(name, n_clusters, linkage, distance_threshold, measure)
        options = metric_options(measure, periods) | {
            "n_clusters": n_clusters or ("auto" if name == "kmeans" else None),
            "density": density and density.value,
            "n_neighbors": n_neighbors,
            "max_radius": max_radius,
            "min_cluster_size": min_cluster_size,
            "halo": halo or None,
            "neighbors": neighbors and neighbors.value,
            "min_recall": min_recall,
            "init": init,
            "n_init": n_init,
            "max_iter": max_iter,
            "max_clusters": max_clusters,
            "eps": parse_eps(eps) if name == "dbscan" else eps,
            "min_samples": min_samples,
            "random_state": seed,
            "linkage": linkage and linkage.value,
            "distance_threshold": distance_threshold,
            "bisecting_strategy": bisecting_strategy and bisecting_strategy.name,
            "device": device.value,
            "n_jobs": n_jobs,
        }
        texts = {"radius": radius, "centers": centers, "noise": noise}
        parameters = method_options(context) | {key: parse_value(text) for key, text in texts.items() if text}
        parameters |= {} if distance_threshold is None else {"n_clusters": None}
        _check_paths(source, output, summary, save, match)
        if scheduler is not None:
            check_scheduler(
                name, truth=truth, group_by=group_by, summary=summary, save=save, match=match, memory=memory
            )
        model = make_model(name, stopwatch, parameters, **options)

        from peakwise.cli.categorical import ONLY_TEXT, has_only_text
        from peakwise.cli.cluster_job import Outputs, check_wishes, cluster_rows
        from peakwise.cli.preparing import Wishes, prepare_categories, prepare_numbers
        from peakwise.io.reader import open_table

        wishes = Wishes(split_names(columns), truth, scale.value, weight, group_by, metric is not None)
        outputs = Outputs(output, label_column, summary, save, compact, match)
        check_wishes(name, model, wishes, outputs)
        with working_on(f"Reading {source}"):
            table = open_table(source, has_header=header, n_threads=n_jobs)
        if method is None and scheduler is None and has_only_text(table, wishes.columns, truth):
            name = "hcas" if n_clusters is None else "kmodes"
            table.note(ONLY_TEXT.replace("hcas", name))
            model = make_model(name, Stopwatch(), parameters, **options)
            check_wishes(name, model, wishes, outputs)
        if scheduler is not None:
            facts, notes = cluster_on_workers(name, model, table, wishes, outputs, scheduler, stopwatch)
        else:
            with working_on(f"Reading {source}"):
                if name in CATEGORICAL_METHODS:
                    prepared = prepare_categories(table, wishes, model)
                else:
                    prepared = prepare_numbers(table, wishes, {name: model})
            facts, notes = cluster_rows(name, model, prepared, wishes, outputs, stopwatch)
    print_facts([*facts, ("Time", str(stopwatch)), *(("Note", note) for note in notes)])


def _check_paths(
    source: Path, output: Path | None, summary: Path | None, save: Path | None, match: Path | None
) -> None:
    check_source(source)
    if match is not None and not match.is_file():
        raise UsageError(f"there is no file {match}")
    written = [path for path in (output, summary, save) if path is not None]
    for path in written:
        check_destination(path, source=source)
        if path is not save:  # a refit may replace the model that it matched
            check_destination(path, source=match)
    if len({path.resolve() for path in written}) < len(written):
        raise UsageError("--output, --summary and --save need a file each")
    if output is not None:
        format_of(output)
    if summary is not None and summary.suffix.lower() not in (".csv", ".tsv"):
        raise UsageError(f"--summary writes a .csv or .tsv file, not {summary}")
