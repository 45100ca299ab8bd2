"""Takes out the rows that have missing values, and puts their results back in place."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from peakwise.io.errors import DataError, quoted
from peakwise.io.table import Table
from peakwise.labelling import NOISE
from peakwise_kernels import spill
from peakwise_kernels.residence import room_on

_VALUES_PER_BLOCK = 1 << 18
_MOST_COPIED = 1 / 4  # of the memory; a larger copy goes to a scratch file


class Gaps:
    """Of some rows, those that are skipped. Where none is, nothing is copied."""

    def __init__(self, is_skipped: Any = None) -> None:
        self.n_skipped = 0 if is_skipped is None else int(np.count_nonzero(is_skipped))
        self.is_kept: Any = ~is_skipped if self.n_skipped else None

    @classmethod
    def find(cls, *inputs: Any) -> "Gaps":
        """In matrices, columns and dictionaries of columns, which all have the same rows."""
        parts = [part for each in inputs for part in (each.values() if isinstance(each, dict) else [each])]
        return cls(np.logical_or.reduce([_has_gap(part) for part in parts if part is not None]))

    def drop(self, values: Any) -> Any:
        """The kept rows of a matrix, a column or a dictionary of columns."""
        if values is None or not self.n_skipped:
            return values
        if isinstance(values, dict):
            return {name: self.drop(column) for name, column in values.items()}
        if not isinstance(values, np.ndarray):
            return values[self.is_kept]
        if self.n_skipped == len(values) or values.nbytes <= room_on("cpu") * _MOST_COPIED:
            return values.compress(self.is_kept, axis=0)
        return spill.join(values[rows][self.is_kept[rows]] for rows in _blocks(values))

    def restore(self, values: Any, fill: float = NOISE) -> Any:
        """The results of the kept rows, with `fill` for each skipped row; in a CSR matrix, an empty row."""
        if not self.n_skipped:
            return values
        if isinstance(values, np.ndarray):
            whole = np.full(len(self.is_kept), fill, values.dtype)
            whole[self.is_kept] = values
            return whole
        starts = np.append(0, self.restore(np.diff(values.indptr), 0).cumsum())
        return type(values)((values.data, values.indices, starts), (len(self.is_kept), values.shape[1]))

    def rows_in_table(self, rows: Any) -> Any:
        """The numbers that kept rows have among all."""
        return np.flatnonzero(self.is_kept)[rows] if self.n_skipped else rows

    def rows_among_kept(self, rows: list[Any]) -> list[Any]:
        """The reverse, for rows that a user names. Whatever is no row is left for its taker to refuse."""
        if not self.n_skipped or not all(row in range(len(self.is_kept)) for row in rows):
            return rows
        if skipped := [row for row in rows if not self.is_kept[int(row)]]:
            raise DataError(f"row {skipped[0]}, counted from 0, has a missing value and is skipped")
        return [int(self.is_kept[: int(row)].sum()) for row in rows]


def find_gaps(table: Table, columns: Sequence[int], X: Any, *more: Any) -> Gaps:
    """The rows that `--missing skip` leaves out of X, which holds these columns, and of `more`."""
    if not table.allows_gaps:
        return Gaps()
    gaps = Gaps.find(X, *more)
    if gaps.n_skipped and not gaps.is_kept.any():
        shares = [_has_gap(values).mean() for values in (X.values() if isinstance(X, dict) else X.T)]
        worst = table.names[table.stored_column(columns[int(np.argmax(shares))])]
        share = max(shares)  # 0 if it is the weights that are missing
        advice = f"; {quoted(worst)} lacks {share:.0%}, so leave it out of --columns" if share else ""
        raise DataError(f"every row of {table.path} has a missing value{advice}")
    return gaps


def _has_gap(values: Any) -> Any:
    if not isinstance(values, np.ndarray):  # coded categories
        return values.codes < 0
    matrix = values.reshape(len(values), -1)
    found = np.zeros(len(matrix), bool)
    for rows in _blocks(matrix):
        found[rows][np.flatnonzero(~np.isfinite(matrix[rows])) // matrix.shape[1]] = True
    return found


def _blocks(values: Any) -> list[slice]:
    step = 1 + _VALUES_PER_BLOCK * len(values) // max(values.size, 1)
    return [slice(start, start + step) for start in range(0, len(values), step)]
