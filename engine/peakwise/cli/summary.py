"""The facts that a command reports about its input and its labels."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from peakwise.cli.terminal import Fact
from peakwise.io.columns import ColumnChoice, list_briefly
from peakwise.io.table import Matrix, Table
from peakwise.metrics.labels import count_labels

if TYPE_CHECKING:
    from peakwise.io.writer import LabelWriter

_MOST_SIZES = 20
_NAMES_OF_CLASSES = {"label", "class", "target", "truth"}


def describe_table(table: Table, n_rows: int) -> Fact:
    return "Input", f"{table.path}: {count(n_rows, 'row')}"


def describe_input(table: Table, choice: ColumnChoice, X: Matrix) -> list[Fact]:
    used = list_briefly([name_of(table, column) for column in choice.used])
    return [
        describe_table(table, len(X)),
        ("Columns", f"{used} ({X.dtype})"),
        *describe_left_out(table, choice),
    ]


def describe_left_out(table: Table, choice: ColumnChoice) -> list[Fact]:
    by_reason = defaultdict(list)
    for column, reason in sorted(choice.left_out.items()):
        by_reason[reason].append(name_of(table, column))
    return [("Left out", f"{list_briefly(names)} ({reason})") for reason, names in by_reason.items()]


def describe_output(writer: LabelWriter) -> Fact:
    content = (
        "the labels alone" if writer.writes_labels_alone else f"labels in {', '.join(writer.result_names)}"
    )
    return "Output", f"{writer.path} ({content})"


def suspect_columns(table: Table, choice: ColumnChoice) -> list[str]:
    """Notes on clustered columns whose names suggest that they hold the answer."""
    return [
        f"{name} was clustered on; if it holds known classes, pass --truth {name}"
        for name in (table.names[column].strip() for column in choice.used)
        if name.lower() in _NAMES_OF_CLASSES
    ]


def describe_counts(counts: NDArray[np.intp]) -> list[Fact]:
    """From the number of rows with each label, from -1 up."""
    facts = [("Clusters", f"{len(counts) - 1:,}"), ("Sizes", _describe_sizes(counts[1:]))]
    return [*facts, ("Noise", f"{_describe_noise(counts)}, labelled -1")] if counts[0] else facts


def describe_labels(labels: NDArray[np.intp], name: str, noise_rule: str) -> list[Fact]:
    counts = count_labels(labels)
    facts = [("Clusters", f"{np.count_nonzero(counts[1:]):,} in {name}")]
    return [*facts, ("Noise", f"{_describe_noise(counts)}, {noise_rule}")] if counts[0] else facts


def _describe_noise(counts: NDArray[np.intp]) -> str:
    return f"{count(counts[0], 'row')} ({counts[0] / counts.sum():.1%})"


def _describe_sizes(sizes: NDArray[np.intp]) -> str:
    if len(sizes) <= _MOST_SIZES:
        return "  ".join(f"{size:,}" for size in sizes) or "none"
    ordered = np.sort(sizes)[::-1]
    largest = "  ".join(f"{size:,}" for size in ordered[:5])
    return f"largest {largest}; median {np.median(sizes):,.0f}; smallest {ordered[-1]:,}"


def name_of(table: Table, column: int) -> str:
    return table.names[column].strip() or f"unnamed column {column + 1}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
