"""Which columns are clustered, and what the column of labels is called."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Self

import numpy as np

from peakwise.io.errors import DataError, UsageError, quoted
from peakwise.io.sql_table import SqlTable
from peakwise.io.table import Matrix, Table
from peakwise.tables.identifiers import (
    is_identifier,
    is_suspect,
    is_timestamp,
    may_count_rows,
    resembles_identifier,
)
from peakwise.tables.names import names_a_listed_code

_EARLIER_LABELS = re.compile(r"cluster(_\d+)?", re.IGNORECASE)
_BESIDE_LABELS = re.compile(r"(strength|sure_clusters|possible_clusters)(_\d+)?")
_IDENTIFIER, _COUNTER = "an identifier", "counts the rows"
LISTED_CODE = "a code, by its name"
_GLANCED_ROWS, _SAMPLED_ROWS = 64, 50_000
_COUNTER_PLACES = 16  # a counter with an ordinary name is sought among so many columns
_SHORTEST_EMBEDDING = 8  # beside several plain numbers, a shorter list is rather a colour or a box


@dataclass(frozen=True)
class ColumnChoice:
    used: list[int]
    left_out: dict[int, str]  # each with its reason
    truth: int | None

    def without(self, reasons: Mapping[int, str]) -> Self:
        used = [column for column in self.used if column not in reasons]
        return replace(self, used=used, left_out={**self.left_out, **reasons})


def choose_columns(
    table: Table,
    wanted: Sequence[str] | None = None,
    truth: str | None = None,
    *,
    aside: Mapping[int, str] | None = None,
    any_kind: bool = False,
) -> ColumnChoice:
    """Take the `wanted` columns, or else every column of measurements; with `any_kind`, text too.

    `aside` says what some columns hold that have another use.
    """
    truth_column = None if truth is None else find_column(table, truth)
    left_out = {**dict.fromkeys(earlier_labels(table), "earlier cluster labels"), **(aside or {})}
    if truth_column is not None:
        left_out[truth_column] = "the truth"
    others = [column for column in range(table.n_stored) if column not in left_out]

    if wanted is not None:
        used = _find_all(table, wanted, barred=left_out)
        left_out |= dict.fromkeys(set(others) - set(used), "not in --columns")
    else:
        left_out |= _unsuitable(table, others, any_kind=any_kind)
        used = [column for column in others if column not in left_out]
        if not any_kind and (vector := _find_embedding(table, others, len(used))) is not None:
            left_out, used = left_out | dict.fromkeys(used, "not the embedding"), [vector]
            del left_out[vector]
    left_out = dict(sorted(left_out.items()))
    if not used:
        raise DataError(_nothing_to_cluster(table, left_out))
    return ColumnChoice(list(dict.fromkeys(table.unfolded(used))), left_out, truth_column)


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


def _unsuitable(table: Table, columns: Sequence[int], *, any_kind: bool) -> dict[int, str]:
    """Those that measure nothing, each with the reason."""
    names = {column: table.names[column].strip() for column in columns}
    first_result = min(earlier_labels(table), default=len(table.names))
    reasons = {
        column: "written with earlier labels"
        for column in columns
        if column > first_result and _BESIDE_LABELS.fullmatch(names[column])
    }
    if names.get(0) == "":  # the index, as pandas and R write it
        reasons[0] = _IDENTIFIER
    if isinstance(table, SqlTable):  # an array holds only measurements
        reasons |= _find_identifiers(table, [column for column in columns if column not in reasons])
        if not any_kind:
            reasons = _find_codes(table, columns) | reasons
    rest = [column for column in columns if column not in reasons]
    reasons |= {at: "lists" for at in rest if at in table.vectors} if any_kind else table.non_numeric(rest)
    # With no other column, one that happens to count is what there is to cluster.
    is_alone = len(reasons) == len(columns) and not table.vectors
    return {column: reason for column, reason in reasons.items() if not (is_alone and reason == _COUNTER)}


def _find_identifiers(table: SqlTable, columns: Sequence[int]) -> dict[int, str]:
    """By their names and first rows. A few rows clear most columns, and the others are read further."""
    named = [column for column in columns if is_suspect(table.names[column])]
    others = [column for column in columns[:_COUNTER_PLACES] if column not in named]
    glanced = _heads(table, others, _GLANCED_ROWS).items()
    counters = [at for at, head in glanced if may_count_rows(table.names[at], head[np.isfinite(head)])]
    reasons = {}
    for column, head in _heads(table, [*named, *counters], _SAMPLED_ROWS).items():
        name = table.names[column]
        if is_identifier(name, values := head[np.isfinite(head)], len(head)):
            reasons[column] = _IDENTIFIER if is_suspect(name) else _COUNTER
        elif is_timestamp(name, values):
            reasons[column] = "a timestamp"
    return reasons


def _find_codes(table: SqlTable, columns: Sequence[int]) -> dict[int, str]:
    heads = _heads(table, [at for at in columns if names_a_listed_code(table.names[at])], _GLANCED_ROWS)
    return {at: LISTED_CODE for at, head in heads.items() if set(head[np.isfinite(head)] % 1) == {0}}


def doubtful_identifiers(table: Table, columns: Sequence[int]) -> list[int]:
    """Those of the chosen columns that could as well name the rows as measure them."""
    if not isinstance(table, SqlTable):
        return []
    found = [column for column in columns[:_COUNTER_PLACES] if column < table.n_stored]
    for n_rows in (_GLANCED_ROWS, _SAMPLED_ROWS):
        heads = _heads(table, found, n_rows)
        found = [column for column in found if resembles_identifier(table.names[column], heads[column])]
    return found


def seldom_repeats(table: Table, column: int) -> bool:
    """As names and addresses do, in the first rows of a long table."""
    if not isinstance(table, SqlTable):
        return False
    ((n_values,),) = table.fetch(f"SELECT count(DISTINCT c{column}) FROM (FROM source LIMIT {_SAMPLED_ROWS})")
    return bool(n_values > 0.9 * _SAMPLED_ROWS)


def _heads(table: SqlTable, columns: Sequence[int], n_rows: int) -> dict[int, Matrix]:
    """Each column's first rows as numbers, or none where its type is neither numbers nor text."""
    other_types = SqlTable.non_numeric(table, columns)
    read = [column for column in columns if column not in other_types or table.types[column] == "varchar"]
    heads = zip(read, table.head(read, n_rows).T if read else (), strict=True)
    return dict.fromkeys(columns, np.empty(0)) | dict(heads)


def _find_embedding(table: Table, columns: Sequence[int], n_numeric: int) -> int | None:
    """A list of numbers that outweighs the plain ones, which would only be noise beside it."""
    shortest = max(n_numeric + 1, _SHORTEST_EMBEDDING if n_numeric > 1 else 0)
    vectors = [column for column in columns if len(table.vectors.get(column, ())) >= shortest]
    if len(vectors) > 1:
        names = list_briefly([quoted(table.names[column]) for column in vectors])
        raise UsageError(f"{table.path} has several lists of numbers: {names}. Choose one with --columns")
    return vectors[0] if vectors else None


def find_column(table: Table, name: str) -> int:
    """An exact match, or else one that ignores case and outer spaces."""
    exact = [column for column, other in enumerate(table.names) if other == name]
    matches = exact or [column for column, other in enumerate(table.names) if _fold(other) == _fold(name)]
    if not matches:
        known = list_briefly([quoted(other) for other in table.names[: table.n_stored]])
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
    if not left_out or not table.n_rows:
        return f"{table.path} has no {'rows' if left_out else 'columns'}"
    reasons = list_briefly([f"{quoted(table.names[column])} ({why})" for column, why in left_out.items()])
    return f"{table.path} has no numeric column to cluster; left out: {reasons}. See --columns"
