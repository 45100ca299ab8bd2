"""The facts that a command reports about its input and its labels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from peakwise.cli.facts import Fact
from peakwise.io.columns import ColumnChoice, doubtful_identifiers, list_briefly
from peakwise.io.formats import STANDARD_STREAM
from peakwise.io.table import Matrix, Table
from peakwise.metrics.labels import count_labels

if TYPE_CHECKING:
    from peakwise.io.writer import LabelWriter

_MOST_SIZES = 20
_NAMES_OF_CLASSES = {"label", "class", "target", "truth"}


def describe_table(table: Table, n_rows: int) -> Fact:
    return Fact("Input", f"{table.path}: {count(n_rows, 'row')}", input=table.path, n_rows=n_rows)


def describe_input(table: Table, choice: ColumnChoice, X: Matrix) -> list[Fact]:
    """Only the length and the type of X matter."""
    return [describe_table(table, len(X)), *describe_choice(table, choice, X.dtype)]


def describe_choice(table: Table, choice: ColumnChoice, dtype: Any) -> list[Fact]:
    return [describe_columns(table, choice.used, str(dtype), dtype=dtype), *describe_left_out(table, choice)]


def describe_columns(table: Table, columns: Sequence[int], kind: str, **values: Any) -> Fact:
    columns = table.folded(columns)
    widths = {vector: f" of {count(len(parts), 'number')}" for vector, parts in table.vectors.items()}
    listed = list_briefly([name_of(table, column) + widths.get(column, "") for column in columns])
    return Fact("Columns", f"{listed} ({kind})", columns=[table.names[at] for at in columns], **values)


def describe_left_out(table: Table, choice: ColumnChoice) -> list[Fact]:
    by_reason, listed = defaultdict(list), []
    for column, reason in sorted(choice.left_out.items()):
        by_reason[reason].append(name_of(table, column))
        listed.append({"column": table.names[column], "reason": reason})
    lines = [Fact("Left out", f"{list_briefly(names)} ({reason})") for reason, names in by_reason.items()]
    return [Fact("Left out", None, left_out=listed), *lines]


def describe_output(writer: LabelWriter) -> Fact:
    names = writer.result_names
    content = "the labels alone" if writer.writes_labels_alone else f"labels in {', '.join(names)}"
    place = "standard output" if writer.path == STANDARD_STREAM else writer.path
    return Fact("Output", f"{place} ({content})", output=writer.path, output_columns=names)


def suspect_columns(table: Table, choice: ColumnChoice) -> list[str]:
    """Notes on clustered columns that may hold the answer, or name the rows."""
    doubts = [
        f"{name_of(table, column)} was clustered on; if it is an identifier, name the others with --columns"
        for column in (doubtful_identifiers(table, choice.used) if len(choice.used) > 1 else ())
    ]
    return doubts + [
        f"{name} was clustered on; if it holds known classes, pass --truth {name}"
        for name in (table.names[column].strip() for column in choice.used)
        if name.lower() in _NAMES_OF_CLASSES
    ]


def describe_counts(counts: NDArray[np.intp], numbers: Any = None) -> list[Fact]:
    """From the number of rows of noise, and then of each cluster. Those go by `numbers`, or from 0."""
    sizes = counts[1:]
    numbers = np.arange(len(sizes)) if numbers is None else numbers
    return [
        Fact("Clusters", f"{len(sizes):,}", n_clusters=len(sizes)),
        Fact("Sizes", _describe_sizes(sizes), cluster_numbers=numbers, sizes=sizes),
        _describe_noise(counts, "labelled -1"),
    ]


def describe_skipped(n_rows: int, fate: str = "labelled -1") -> Fact:
    text = f"{count(n_rows, 'row')} with missing values, {fate}"
    return Fact("Skipped", text if n_rows else None, n_skipped=n_rows)


def describe_labels(labels: NDArray[np.intp], name: str, noise_rule: str) -> list[Fact]:
    counts = count_labels(labels)
    n_clusters = np.count_nonzero(counts[1:])
    return [
        Fact("Clusters", f"{n_clusters:,} in {name}", labels=name, n_clusters=n_clusters),
        _describe_noise(counts, noise_rule),
    ]


def _describe_noise(counts: NDArray[np.intp], fate: str) -> Fact:
    text = f"{count(counts[0], 'row')} ({counts[0] / counts.sum():.1%}), {fate}" if counts[0] else None
    return Fact("Noise", text, n_noise=counts[0])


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
