"""The matrix to cluster: every value finite, or an error that says where one is not."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from peakwise.io.errors import DataError, quoted
from peakwise.io.table import Matrix, Table
from peakwise.io.text_numbers import looks_like_number

_MOST_SPREADSHEET_ROWS = 2**20
_TOTALS = "the last row is the sum of the others; if it is a row of totals, remove it"


def read_features(table: Table, columns: Sequence[int]) -> Matrix:
    X = table.numbers(columns)
    is_finite = np.isfinite(X)
    if not is_finite.all():
        row, place = divmod(int(is_finite.argmin()), X.shape[1])
        if not table.is_padding_from(row):
            n_bad = len(X) - int(is_finite[:, place].sum())
            raise DataError(describe_bad_value(table, row, columns[place], n_bad))
        table.note_padding(len(X) - row)
        X = X[:row]
    if len(X) == 0:
        raise DataError(f"{table.path} has no rows")
    if not table.is_chunk and _ends_with_totals(_sums(X, len(X)), X[-1], len(X)):
        table.note(_TOTALS)
    return X


def feature_chunks(table: Table, columns: Sequence[int], n_rows: int) -> Iterator[tuple[Table, Matrix]]:
    """Each of `table.chunks(n_rows)`, with its features."""
    n_read, sums = 0, np.zeros(len(columns))
    for chunk in table.chunks(n_rows):
        X = read_features(chunk, columns)
        n_read += len(X)
        with np.errstate(over="ignore", invalid="ignore"):
            sums, last = sums + _sums(X, n_read), X[-1].copy()
        yield chunk, X
    if n_read == 0:
        raise DataError(f"{table.path} has no rows")
    if _ends_with_totals(sums, last, n_read):
        table.note(_TOTALS)


def _sums(X: Matrix, n_rows_so_far: int) -> Matrix:
    with np.errstate(over="ignore", invalid="ignore"):
        sums: Matrix = X[: None if n_rows_so_far <= _MOST_SPREADSHEET_ROWS else 0].sum(
            axis=0, dtype=np.float64
        )
    return sums


def _ends_with_totals(sums: Matrix, last: Matrix, n_rows: int) -> bool:
    if not 3 < n_rows <= _MOST_SPREADSHEET_ROWS or not last.any():
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        return np.allclose(sums - last, last, rtol=1e-4, atol=0)


def describe_bad_value(table: Table, row: int, column: int, n_bad: int) -> str:
    text = table.text_at(row, column)
    advice = "Correct or remove such rows"
    if text is None or not text.strip():
        problem = "the value is missing"
    elif re.fullmatch(r"[-+]?(nan|inf|infinity|[\d.]+e\+?\d+)", text.strip(), re.IGNORECASE):
        problem = f"{quoted(text)} is not a finite number"
    elif looks_like_number(text):
        problem = f"{quoted(text)} is not a plain number"
        advice = "Write numbers like -1234.5, with no decimal comma, thousands separator or unit"
    else:
        problem = f"{quoted(text)} is not a number"
        if table.first_row + row == 0:
            advice = "Correct or remove such rows (a row of units too)"
    others = f" (the first of {'at least ' * table.is_chunk}{n_bad:,} in this column)" if n_bad > 1 else ""
    return (
        f"{table.path}, row {table.first_row + row + 1:,}, column {quoted(table.names[column])}: "
        f"{problem}{others}. {advice}, or choose other columns with --columns"
    )
