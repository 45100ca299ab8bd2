"""Runs and scores the methods of `peakwise compare`."""

import contextlib
import warnings
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from peakwise import metrics
from peakwise.cli.facts import Fact
from peakwise.cli.preparing import Prepared
from peakwise.cli.summary import count
from peakwise.cli.terminal import shows_progress
from peakwise.neighbors.graph import NeighborGraph, knn_graph
from peakwise.running import reporter
from peakwise_kernels import Progress

_REHEARSED_ROWS = 300
_SILHOUETTE_ROWS = 10_000
_SCORES = {"ARI": "adjusted_rand", "AMI": "adjusted_mutual_info", "Accuracy": "matched_accuracy"}
_SEARCH_OPTIONS = ("metric", "metric_params", "neighbors", "min_recall", "device", "n_jobs", "random_state")


@dataclass
class Entry:
    method: str
    model: Any  # never fitted, as each fit holds a copy of the rows
    failure: str | None = None
    cells: dict[str, str] = field(default_factory=dict)
    input_facts: list[Fact] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    took_graph: bool = False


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
    """Fills in each entry's cells, or its failure."""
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
        X, rows = inputs[entry.method].X, slice(_REHEARSED_ROWS)
        return X[rows] if isinstance(X, np.ndarray) else {name: column[rows] for name, column in X.items()}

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
        entry.failure = str(error)
        return
    seconds, labels = perf_counter() - start, model.labels_
    entry.input_facts = prepared.describe(model)
    entry.notes = list(dict.fromkeys(str(warning.message) for warning in caught))
    entry.took_graph = getattr(model, "neighbors_", None) == "supplied"
    entry.cells = {
        "Method": entry.method,
        "Clusters": f"{model.n_clusters_:,}",
        "Noise": f"{(labels < 0).mean():.1%}",
    }
    if classes is not None and (is_known := classes >= 0).any():
        scores = metrics.label_scores(classes[is_known], labels[is_known])
        entry.cells |= {heading: f"{scores[name]:.4f}" for heading, name in _SCORES.items()}
    if isinstance(X, np.ndarray):
        entry.cells["Silhouette"] = _silhouette(model, X, labels)
    entry.cells["Seconds"] = f"{seconds:.3f}"
    if shared is not None:
        entry.cells["Graph"] = f"+{shared.seconds:.3f}" if entry.took_graph else ""


def describe(entries: list[Entry], shared: Shared | None, prepared: Prepared) -> list[Fact]:
    facts = []
    if shared is not None:
        (graph, seconds), n_users = shared, sum(entry.took_graph for entry in entries)
        lists = f"{count(graph.indices.shape[1], 'neighbour')} by {graph.neighbors_} in {seconds:.2f} s"
        recall = "" if graph.recall_ == 1 else f", recall {graph.recall_:.3f}"
        facts.append(("Graph", f"{lists}{recall}, shared by {count(n_users, 'method')}"))
    if isinstance(prepared.X, np.ndarray) and prepared.n_rows > _SILHOUETTE_ROWS:
        facts.append(("Silhouette", f"among {_SILHOUETTE_ROWS:,} random rows"))
    facts += [("Note", f"{entry.method}: {note}") for entry in entries for note in entry.notes]
    return facts + [("Failed", f"{entry.method}: {entry.failure}") for entry in entries if entry.failure]


def tabulate(entries: list[Entry]) -> list[list[str]]:
    return [list(entries[0].cells), *(list(entry.cells.values()) for entry in entries)]


def _neighbors_wanted(model: Any, X: Any) -> int:
    """A method that projects the rows first has other neighbours."""
    if not hasattr(model, "neighbors_wanted") or getattr(model, "pca", None) or model.metric == "precomputed":
        return 0
    return int(model.neighbors_wanted(len(X)))


def _silhouette(model: Any, X: Any, labels: Any) -> str:
    options = {
        name: getattr(model, name) for name in ("metric", "metric_params", "n_jobs") if hasattr(model, name)
    }
    sample = _SILHOUETTE_ROWS if len(X) > _SILHOUETTE_ROWS else None
    try:
        return f"{metrics.silhouette_score(X, labels, sample_size=sample, **options):.4f}"
    except ValueError:  # one cluster has none
        return ""
