"""`peakwise cluster`: read, fit, write, report."""

import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from peakwise.cli.fitting import fit_model, make_model
from peakwise.cli.hierarchy import BisectingStrategy, DistanceThreshold, LinkageOption, check_hierarchy
from peakwise.cli.metric import (
    SEARCH_ONLY,
    Metric,
    Periods,
    SearchMetric,
    SearchMetricOption,
    describe_metric,
    metric_options,
)
from peakwise.cli.options import (
    METHOD,
    TABLE,
    Device,
    DeviceOption,
    Header,
    Source,
    Threads,
    check_source,
    parse_eps,
    split_names,
)
from peakwise.cli.parameters import method_options
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import print_facts, reporting_errors, working_on
from peakwise.io.destination import check_destination
from peakwise.io.errors import UsageError
from peakwise.io.formats import format_of
from peakwise.registry import METHODS

if TYPE_CHECKING:
    Method = StrEnum
else:
    Method = StrEnum("Method", {name: name for name in METHODS})
Density = StrEnum("Density", ["knn", "kth", "cutoff", "gaussian"])
Centers = StrEnum("Centers", ["saddle", "gamma"])
Neighbors = StrEnum("Neighbors", ["auto", "exact", "approximate", "nndescent"])
Init = StrEnum("Init", ["k-means++", "forgy", "random-partition", "density-peaks"])

_PEAKS, _KMEANS = "Density peaks", "k-means"


def cluster(
    context: Context,
    source: Source,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Write the rows and their labels here, in any of those formats."),
    ] = None,
    n_clusters: Annotated[
        int | None,
        Option("--n-clusters", "-k", min=1, metavar="N", help="How many clusters. Default: found for you."),
    ] = None,
    columns: Annotated[
        str | None,
        Option(metavar="X,Y", help="What to cluster on. Default: all numbers.", rich_help_panel=TABLE),
    ] = None,
    truth: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Known classes, to score the result against.", rich_help_panel=TABLE),
    ] = None,
    label_column: Annotated[
        str | None,
        Option(metavar="NAME", help="Name of the new column. Default: cluster.", rich_help_panel=TABLE),
    ] = None,
    header: Header = None,
    method: Annotated[
        Method, Option(metavar="NAME", help=f"{', '.join(METHODS)}.", rich_help_panel=METHOD)
    ] = Method("density-peaks"),  # noqa: B008
    seed: Annotated[
        int, Option(min=0, max=2**32 - 1, metavar="N", help="For whatever is random.", rich_help_panel=METHOD)
    ] = 0,
    metric: SearchMetricOption = SearchMetric.euclidean,
    periods: Periods = None,
    density: Annotated[
        Density | None,
        Option(metavar="KIND", help="knn (default), kth, cutoff or gaussian.", rich_help_panel=_PEAKS),
    ] = None,
    n_neighbors: Annotated[
        int | None, Option(min=1, metavar="N", help="Neighbours of each row.", rich_help_panel=_PEAKS)
    ] = None,
    radius: Annotated[
        float | None,
        Option(metavar="R", help="Radius of the cutoff and gaussian densities.", rich_help_panel=_PEAKS),
    ] = None,
    centers: Annotated[
        Centers | None, Option(help="How centres are chosen. Default: saddle.", rich_help_panel=_PEAKS)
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
        Init | None,
        Option(metavar="START", help=f"{', '.join(Init)}. Default: the first.", rich_help_panel=_KMEANS),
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
    device: DeviceOption = Device.auto,
    n_jobs: Threads = None,
) -> None:
    """Cluster the rows of a table, and print a summary."""
    with reporting_errors():
        stopwatch = Stopwatch()
        is_kmeans = method == "kmeans"
        if radius is not None and not 0 < radius < math.inf:
            raise UsageError(f"--radius must be a positive number, not {radius}")
        # The estimator refuses these too, but only after the file is read, and not as usage errors.
        is_peaks = method == "density-peaks"
        if radius is not None and density in (None, Density.knn, Density.kth) and not halo and is_peaks:
            raise UsageError("--radius needs --density cutoff, --density gaussian or --halo")
        if centers is Centers.gamma and (n_clusters is None or min_cluster_size is not None):
            raise UsageError("--centers gamma needs -k, and does not take --min-cluster-size")
        if is_kmeans and metric not in (Metric.euclidean, Metric.cosine):
            raise UsageError("--method kmeans takes --metric euclidean or cosine")
        if metric in SEARCH_ONLY and neighbors is Neighbors.approximate:
            raise UsageError(f"--metric {metric} takes --neighbors auto, exact or nndescent")
        check_hierarchy(method.value, n_clusters, linkage, distance_threshold, metric)
        measuring = metric_options(metric, periods)
        check_source(source)
        if output is not None:
            check_destination(output, source=source)
            format_of(output)
        model = make_model(
            method.value,
            stopwatch,
            method_options(context) | ({} if distance_threshold is None else {"n_clusters": None}),
            n_clusters=n_clusters or ("auto" if is_kmeans else None),
            density=density and density.value,
            n_neighbors=n_neighbors,
            radius=radius,
            centers=centers and centers.value,
            min_cluster_size=min_cluster_size,
            halo=halo or None,
            neighbors=neighbors and neighbors.value,
            min_recall=min_recall,
            init=init and init.value,
            n_init=n_init,
            max_iter=max_iter,
            max_clusters=max_clusters,
            eps=parse_eps(eps) if method == "dbscan" else eps,
            min_samples=min_samples,
            random_state=seed,
            linkage=linkage and linkage.value,
            distance_threshold=distance_threshold,
            bisecting_strategy=bisecting_strategy and bisecting_strategy.name,
            device=device.value,
            n_jobs=n_jobs,
            **measuring,
        )

        from peakwise.cli import summary
        from peakwise.io.columns import choose_columns
        from peakwise.io.features import read_features
        from peakwise.io.reader import open_table
        from peakwise.io.writer import LabelWriter

        with working_on(f"Reading {source}"):
            table = open_table(source, has_header=header, n_threads=n_jobs)
            choice = choose_columns(table, split_names(columns), truth)
            measured = describe_metric(measuring, [table.names[column] for column in choice.used])
            writer = output and LabelWriter(table, output, clustered=choice.used, label_name=label_column)
            X = read_features(table, choice.used)
            classes = None if choice.truth is None else table.classes(choice.truth)[: len(X)]
        stopwatch.lap("read")

        notes = fit_model(model, X, stopwatch)
        facts = summary.describe_input(table, choice, X) + measured + summary.describe_model(model)
        notes = table.notes + notes
        if columns is None:
            notes += summary.suspect_columns(table, choice)

        if writer:
            with working_on(f"Writing {output}"):
                writer.write(model.labels_)
            stopwatch.lap("write")
        if truth is not None and classes is not None:
            from peakwise.cli.scoring import Truth, describe_agreement_briefly

            facts += describe_agreement_briefly(Truth(truth, classes), model.labels_)
        if writer:
            content = "the labels alone" if writer.writes_labels_alone else f"labels in {writer.label_name}"
            facts.append(("Output", f"{output} ({content})"))
            notes += writer.notes
    print_facts([*facts, ("Time", str(stopwatch)), *(("Note", note) for note in notes)])
