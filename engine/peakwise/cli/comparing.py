"""Runs and scores the methods of `peakwise compare`."""

from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np

from peakwise import metrics
from peakwise.cli.preparing import Prepared
from peakwise.cli.summary import count
from peakwise.cli.terminal import Fact
from peakwise.neighbors.graph import NeighborGraph, knn_graph

_SILHOUETTE_ROWS = 10_000
_SCORES = {"ARI": "adjusted_rand", "AMI": "adjusted_mutual_info", "Accuracy": "matched_accuracy"}
_SEARCH_OPTIONS = ("metric", "metric_params", "neighbors", "min_recall", "device", "n_jobs", "random_state")


@dataclass
class Entry:
    method: str
    model: Any
    failure: str | None = None
    cells: dict[str, str] = field(default_factory=dict)


def shared_graph(models: list[Any], X: Any) -> NeighborGraph | None:
    """The longest lists that any of them wants, if two want some."""
    takers = [model for model in models if _neighbors_wanted(model, X)]
    if len(takers) < 2:
        return None
    options = {name: value for name, value in takers[0].get_params().items() if name in _SEARCH_OPTIONS}
    return knn_graph(X, max(_neighbors_wanted(model, X) for model in takers), **options)


def run(entry: Entry, X: Any, graph: NeighborGraph | None, classes: Any) -> None:
    """Fills in the entry's cells, or its failure."""
    model, start = entry.model, perf_counter()
    try:
        model.fit(X, **({"graph": graph} if graph is not None and _neighbors_wanted(model, X) else {}))
    except (ValueError, MemoryError) as error:
        entry.failure = str(error)
        return
    seconds, labels = perf_counter() - start, model.labels_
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


def describe(
    entries: list[Entry], graph: NeighborGraph | None, seconds: float, prepared: Prepared
) -> list[Fact]:
    facts = []
    if graph is not None:
        n_users = sum(getattr(entry.model, "neighbors_", None) == "supplied" for entry in entries)
        lists = f"{count(graph.indices.shape[1], 'neighbour')} by {graph.neighbors_} in {seconds:.2f} s"
        recall = "" if graph.recall_ == 1 else f", recall {graph.recall_:.3f}"
        facts.append(("Graph", f"{lists}{recall}, shared by {count(n_users, 'method')}"))
    if isinstance(prepared.X, np.ndarray) and prepared.n_rows > _SILHOUETTE_ROWS:
        facts.append(("Silhouette", f"among {_SILHOUETTE_ROWS:,} random rows"))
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
