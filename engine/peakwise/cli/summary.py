"""The facts that a command reports about its input and its result."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from peakwise.cli.terminal import Fact
from peakwise.io.columns import ColumnChoice, list_briefly
from peakwise.io.table import Matrix, Table

if TYPE_CHECKING:
    from peakwise import DensityPeaks

_MOST_SIZES = 20
_NAMES_OF_CLASSES = {"label", "class", "target", "truth"}


def describe_input(table: Table, choice: ColumnChoice, X: Matrix) -> list[Fact]:
    by_reason = defaultdict(list)
    for column, reason in choice.left_out.items():
        by_reason[reason].append(_name(table, column))
    used = [_name(table, column) for column in choice.used]
    return [
        ("Input", f"{table.path}: {_count(len(X), 'row')}"),
        ("Columns", f"{list_briefly(used)} ({X.dtype})"),
        *(("Left out", f"{list_briefly(names)} ({reason})") for reason, names in by_reason.items()),
    ]


def suspect_columns(table: Table, choice: ColumnChoice) -> list[str]:
    """Notes on clustered columns whose names suggest that they hold the answer."""
    return [
        f"{name} was clustered on; if it holds known classes, pass --truth {name}"
        for name in (table.names[column].strip() for column in choice.used)
        if name.lower() in _NAMES_OF_CLASSES
    ]


def describe_model(model: DensityPeaks) -> list[Fact]:
    route = f"{model.neighbors_} on {model.device_}"
    if model.n_neighbors_:
        route += f", {_count(model.n_neighbors_, 'neighbour')}"
    if model.radius_ is not None:
        route += f", radius {model.radius_:.6g}"
    counts = np.bincount(model.labels_ + 1, minlength=model.n_clusters_ + 1)
    facts = [("Route", route), ("Clusters", f"{model.n_clusters_:,}"), ("Sizes", _describe_sizes(counts[1:]))]
    if counts[0]:
        facts.append(("Noise", f"{_count(counts[0], 'row')} ({counts[0] / counts.sum():.1%}), labelled -1"))
    return facts


def describe_agreement(classes: NDArray[np.intp], labels: NDArray[Any], truth: str) -> Fact:
    from sklearn.metrics import adjusted_rand_score

    is_known = classes >= 0
    if not is_known.any():
        return "ARI", f"none, because {truth} is empty"
    text = f"{adjusted_rand_score(classes[is_known], labels[is_known]):.4f} against {truth}"
    if not is_known.all():
        text += f" (not scored: {_count(int((~is_known).sum()), 'row')} where it is missing)"
    return "ARI", text


def _describe_sizes(sizes: NDArray[np.intp]) -> str:
    if len(sizes) <= _MOST_SIZES:
        return "  ".join(f"{size:,}" for size in sizes) or "none"
    ordered = np.sort(sizes)[::-1]
    largest = "  ".join(f"{size:,}" for size in ordered[:5])
    return f"largest {largest}; median {np.median(sizes):,.0f}; smallest {ordered[-1]:,}"


def _name(table: Table, column: int) -> str:
    return table.names[column].strip() or f"unnamed column {column + 1}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
