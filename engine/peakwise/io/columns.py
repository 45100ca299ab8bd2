"""Which columns are clustered, and what the column of labels is called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count

from peakwise.io.errors import DataError, UsageError, quoted
from peakwise.io.table import Table

_EARLIER_LABELS = re.compile(r"cluster(_\d+)?", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(.*[_ ])?id|index|unnamed: 0|__index_level_\d+__", re.IGNORECASE)


@dataclass(frozen=True)
class ColumnChoice:
    used: list[int]
    left_out: dict[int, str]  # each with its reason
    truth: int | None


def choose_columns(
    table: Table,
    wanted: Sequence[str] | None = None,
    truth: str | None = None,
    *,
    labels: int | None = None,
    any_kind: bool = False,
) -> ColumnChoice:
    """Take the `wanted` columns, or else every column of measurements; with `any_kind`, text too."""
    truth_column = None if truth is None else find_column(table, truth)
    left_out = dict.fromkeys(earlier_labels(table), "earlier cluster labels")
    if labels is not None:
        left_out[labels] = "the labels"
    if truth_column is not None:
        left_out[truth_column] = "the truth"
    others = [column for column in range(len(table.names)) if column not in left_out]

    if wanted is not None:
        used = _find_all(table, wanted, barred=left_out)
        left_out |= dict.fromkeys(set(others) - set(used), "not in --columns")
    else:
        left_out |= {column: "an identifier" for column in others if _is_identifier(table, column)}
        if not any_kind:
            left_out |= table.non_numeric([column for column in others if column not in left_out])
        used = [column for column in others if column not in left_out]
    left_out = dict(sorted(left_out.items()))
    if not used:
        raise DataError(_nothing_to_cluster(table, left_out))
    return ColumnChoice(used, left_out, truth_column)


def earlier_labels(table: Table) -> list[int]:
    return [column for column, name in enumerate(table.names) if _EARLIER_LABELS.fullmatch(name.strip())]


def name_labels(taken: Sequence[str], wanted: str | None = None, *, stem: str = "cluster") -> str:
    """`wanted` if it is free; by default the first free one of cluster, cluster_2, cluster_3, ..."""
    folded = {_fold(name) for name in taken}
    if wanted is None:
        names = chain([stem], (f"{stem}_{number}" for number in count(2)))
        return next(name for name in names if name not in folded)
    if not wanted.strip() or not wanted.isprintable():
        raise UsageError(f"--label-column needs a printable name, not {quoted(wanted)}")
    if _fold(wanted) in folded:
        raise UsageError(f"the input already has a column {quoted(wanted)}; give --label-column a new name")
    return wanted


def list_briefly(items: Sequence[str], limit: int = 20) -> str:
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest


def _fold(name: str) -> str:
    return name.strip().lower()


def _is_identifier(table: Table, column: int) -> bool:
    name = table.names[column].strip()
    is_unnamed_index = column == 0 and not name  # as pandas and R write it
    return is_unnamed_index or _IDENTIFIER.fullmatch(name) is not None


def find_column(table: Table, name: str) -> int:
    """An exact match, or else one that ignores case and outer spaces."""
    exact = [column for column, other in enumerate(table.names) if other == name]
    matches = exact or [column for column, other in enumerate(table.names) if _fold(other) == _fold(name)]
    if not matches:
        known = list_briefly([quoted(other) for other in table.names])
        raise UsageError(f"{table.path} has no column {quoted(name)}; its columns are {known}")
    if len(matches) > 1:
        raise UsageError(f"{table.path} has {len(matches)} columns called {quoted(name)}; rename one")
    return matches[0]


def _find_all(table: Table, names: Sequence[str], barred: dict[int, str]) -> list[int]:
    if not names:
        raise UsageError("--columns names no column")
    found: list[int] = []
    for name in names:
        column = find_column(table, name)
        if column in barred:
            raise UsageError(f"column {quoted(name)} cannot be clustered on: it holds {barred[column]}")
        if column in found:
            raise UsageError(f"--columns names {quoted(name)} twice")
        found.append(column)
    return found


def _nothing_to_cluster(table: Table, left_out: dict[int, str]) -> str:
    if not left_out or table.is_padding_from(0):
        return f"{table.path} has no rows" if left_out else f"{table.path} has no columns"
    reasons = list_briefly([f"{quoted(table.names[column])} ({why})" for column, why in left_out.items()])
    return f"{table.path} has no numeric column to cluster; left out: {reasons}"
