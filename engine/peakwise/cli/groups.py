"""Fitting: once for a table, or with `--group-by` once for each value of a column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from peakwise.cli.facts import Fact
from peakwise.cli.fitting import fit_model
from peakwise.cli.preparing import Prepared
from peakwise.cli.stopwatch import Stopwatch
from peakwise.io.errors import DataError, quoted
from peakwise.tables.model import TableModel


@dataclass
class Part:
    """Rows that were clustered together."""

    model: Any
    rows: Any  # their numbers, or a slice
    first_label: int = 0
    group: object = None

    @property
    def fitted(self) -> Any:
        """The method, without any scaling."""
        return self.model.model_ if isinstance(self.model, TableModel) else self.model


def rows_of(X: Any, rows: Any) -> Any:
    if isinstance(X, dict):
        return {name: column[rows] for name, column in X.items()}
    return None if X is None else X[rows]


def with_scaling(model: Any, prepared: Prepared) -> Any:
    """The fitted model, as one that takes the table's own values."""
    return model if prepared.scaler is None else TableModel.of(model, prepared.scaler)


def fit_groups(
    model: Any, prepared: Prepared, column: int, stopwatch: Stopwatch
) -> tuple[list[Part], Any, list[str]]:
    """The parts, labels that no two groups share, and notes. Groups go by their first rows."""
    groups = prepared.categories_of(column)
    # A stray space would make a group of one row.
    values = [each.strip() if isinstance(each, str) else each for each in groups.values]
    firsts: dict[object, int] = {}
    codes = np.array([*(firsts.setdefault(value, code) for code, value in enumerate(values)), -1])[
        groups.codes
    ]
    order = codes.argsort(kind="stable")
    members = sorted(np.split(order, np.flatnonzero(np.diff(codes[order])) + 1), key=lambda rows: rows[0])
    labels, parts, notes, n_clusters = np.empty(prepared.n_rows, np.int32), [], [], 0
    for rows in members:
        value = None if codes[rows[0]] < 0 else values[codes[rows[0]]]
        fitted = clone(model).set_params(progress=False)
        try:
            notes += fit_model(
                fitted, rows_of(prepared.X, rows), Stopwatch(), rows_of(prepared.weights, rows)
            )
        except ValueError as error:
            name = "with no value" if value is None else quoted(str(value))
            raise DataError(f"in the group {name}: {error}") from error
        labels[rows] = np.where(fitted.labels_ < 0, -1, fitted.labels_ + n_clusters)
        parts.append(Part(with_scaling(fitted, prepared), rows, n_clusters, value))
        n_clusters += max(fitted.n_clusters_, int(fitted.labels_.max()) + 1)
    stopwatch.lap("cluster")
    return parts, labels, notes


def describe_groups(parts: list[Part], name: str, method: str) -> Fact:
    groups = [
        {"group": part.group, "n_rows": len(part.rows), "first_cluster": part.first_label}
        | {"n_clusters": part.fitted.n_clusters_}
        for part in parts
    ]
    text = f"{len(parts):,} by {name}, each clustered alone by {method}"
    return Fact("Groups", text, method=method, device=parts[0].fitted.device_, group_by=name, groups=groups)
