"""Runs and scores the methods of `peakwise compare`."""

import contextlib
import warnings
from dataclasses import dataclass, field
from itertools import starmap
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from peakwise import metrics
from peakwise.cli.facts import Fact
from peakwise.cli.groups import rows_of
from peakwise.cli.parameters import in_words_of_options
from peakwise.cli.preparing import Prepared
from peakwise.cli.summary import count, describe_skipped
from peakwise.cli.terminal import shows_progress
from peakwise.neighbors.graph import NeighborGraph, knn_graph
from peakwise.running import reporter
from peakwise_kernels import Progress

_REHEARSED_ROWS = 300
_SILHOUETTE_ROWS = 10_000
_SCORES = ("adjusted_rand", "adjusted_mutual_info", "matched_accuracy")
# The heading and the form of each result in the table.
_COLUMNS = {
    "n_clusters": ("Clusters", "{:,}"),
    "noise_share": ("Noise", "{:.1%}"),
    "adjusted_rand": ("ARI", "{:.4f}"),
    "adjusted_mutual_info": ("AMI", "{:.4f}"),
    "matched_accuracy": ("Accuracy", "{:.4f}"),
    "silhouette": ("Silhouette", "{:.4f}"),
    "seconds": ("Seconds", "{:.3f}"),
    "graph_seconds": ("Graph", "+{:.3f}"),
}
_SEARCH_OPTIONS = ("metric", "metric_params", "neighbors", "min_recall", "device", "n_jobs", "random_state")


@dataclass
class Entry:
    method: str
    model: Any  # never fitted, as each fit holds a copy of the rows
    failure: str | None = None
    results: dict[str, Any] = field(default_factory=dict)
    input_facts: list[Fact] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Shared(NamedTuple):
    graph: NeighborGraph
    seconds: float


def _share_search(entries: list[Entry], X: Any, progress: Progress | None) -> Shared | None:
    """The longest lists that any of them wants, if two want some."""
    takers = [entry.model for entry in entries if _neighbors_wanted(entry.model, X)]
    if len(takers) < 2:
        return None
    # One method that insists on exact lists does not make all the others wait for them.
    chosen = min(takers, key=lambda model: bool(model.neighbors == "exact"))
    options = {name: value for name, value in chosen.get_params().items() if name in _SEARCH_OPTIONS}
    k, start = max(_neighbors_wanted(model, X) for model in takers), perf_counter()
    return Shared(knn_graph(X, k, progress=progress or False, **options), perf_counter() - start)


def run_all(entries: list[Entry], inputs: dict[str, Prepared], classes: Any) -> Shared | None:
    """Fills in each entry's results, or its failure."""
    entries = [entry for entry in entries if entry.model is not None]
    with reporter(shows_progress()) as report:

        def progress_of(name: str) -> Progress | None:
            if report is None:
                return None
            report(name, 0, 1)
            return lambda stage, done, total: report(f"{name}: {stage}", done, total)

        progress_of("starting")
        _rehearse(entries, inputs)
        shared = _share_search(entries, inputs[entries[0].method].X, progress_of("shared graph"))
        for entry in entries:
            _run(entry, inputs[entry.method], shared, classes, progress_of(entry.method))
    return shared


def _rehearse(entries: list[Entry], inputs: dict[str, Prepared]) -> None:
    """Fit a few rows, so that no method's time includes loading the kernels that it is first to use."""

    def few_rows(entry: Entry) -> Any:
        return rows_of(inputs[entry.method].X, slice(_REHEARSED_ROWS))

    with warnings.catch_warnings(action="ignore"):
        shared = _share_search(entries, few_rows(entries[0]), None)
        for entry in entries:
            with contextlib.suppress(ValueError, MemoryError):  # the real fit will say, if it fails too
                _fit(entry.model, few_rows(entry), shared, None)


def _fit(model: Any, X: Any, shared: Shared | None, progress: Progress | None) -> Any:
    model = clone(model).set_params(progress=progress or False)
    if shared is None or not _neighbors_wanted(model, X):
        return model.fit(X)
    suits = model.neighbors != "exact" or shared.graph.neighbors_ in ("kdtree", "tiles")
    return model.fit(X, graph=shared.graph if suits else None)


def _run(
    entry: Entry, prepared: Prepared, shared: Shared | None, classes: Any, progress: Progress | None
) -> None:
    X, start = prepared.X, perf_counter()
    try:
        with warnings.catch_warnings(record=True) as caught:
            model = _fit(entry.model, X, shared, progress)
    except (ValueError, MemoryError) as error:
        entry.failure = in_words_of_options(str(error), entry.model)
        return
    seconds, labels = perf_counter() - start, model.labels_
    entry.input_facts = prepared.describe(model)
    entry.notes = [in_words_of_options(str(warning.message), model) for warning in caught]
    results = entry.results = {"n_clusters": model.n_clusters_, "noise_share": (labels < 0).mean()}
    if classes is not None and (is_known := classes >= 0).any():
        scores = metrics.label_scores(classes[is_known], labels[is_known])
        results |= {name: scores[name] for name in _SCORES}
    if isinstance(X, np.ndarray):
        results["silhouette"] = _silhouette(model, X, labels)
    results["seconds"] = seconds
    if shared is not None:
        took_graph = _neighbors_wanted(model, X) and model.neighbors_ == "supplied"
        results["graph_seconds"] = shared.seconds if took_graph else None


def describe(entries: list[Entry], shared: Shared | None, prepared: Prepared) -> list[Fact]:
    facts = [describe_skipped(prepared.gaps.n_skipped, "left out")]
    if shared is not None:
        graph, n_users = shared.graph, sum(bool(entry.results.get("graph_seconds")) for entry in entries)
        n_neighbors, recall = (
            graph.indices.shape[1],
            "" if graph.recall_ == 1 else f", recall {graph.recall_:.3f}",
        )
        lists = f"{count(n_neighbors, 'neighbour')} by {graph.neighbors_} in {shared.seconds:.2f} s"
        values = {"n_neighbors": n_neighbors, "neighbors": graph.neighbors_, "recall": graph.recall_}
        facts.append(Fact("Graph", f"{lists}{recall}, shared by {count(n_users, 'method')}", **values))
    if isinstance(prepared.X, np.ndarray) and prepared.n_rows > _SILHOUETTE_ROWS:
        facts.append(
            Fact("Silhouette", f"among {_SILHOUETTE_ROWS:,} random rows", silhouette_sample=_SILHOUETTE_ROWS)
        )
    return facts + [
        Fact(
            "Failed",
            entry.failure and f"{entry.method}: {entry.failure}",
            methods=[{"method": entry.method, "error": entry.failure, **entry.results}],
        )
        for entry in entries
    ]


def tabulate(entries: list[Entry]) -> list[list[str]]:
    headings = ["Method", *(_COLUMNS[name][0] for name in entries[0].results)]
    return [headings, *([entry.method, *starmap(_cell, entry.results.items())] for entry in entries)]


def _cell(name: str, value: float | None) -> str:
    return "" if value is None else _COLUMNS[name][1].format(value)


def _neighbors_wanted(model: Any, X: Any) -> int:
    """A method that projects the rows first has other neighbours."""
    if not hasattr(model, "neighbors_wanted") or getattr(model, "pca", None) or model.metric == "precomputed":
        return 0
    return int(model.neighbors_wanted(len(X)))


def _silhouette(model: Any, X: Any, labels: Any) -> float | None:
    params = model.get_params()
    options = {name: params[name] for name in ("metric", "metric_params", "n_jobs") if name in params}
    sample = _SILHOUETTE_ROWS if len(X) > _SILHOUETTE_ROWS else None
    try:
        return metrics.silhouette_score(X, labels, sample_size=sample, **options)
    except ValueError:  # one cluster has none
        return None
