"""The matrix to cluster: every value finite, or an error that says where one is not."""

import re
from collections.abc import Sequence

import numpy as np

from peakwise.io.errors import DataError, quoted
from peakwise.io.table import Matrix, Table
from peakwise.io.text_numbers import looks_like_number

_MOST_SPREADSHEET_ROWS = 2**20


def read_features(table: Table, columns: Sequence[int]) -> Matrix:
    X = table.numbers(columns)
    is_finite = np.isfinite(X)
    if not is_finite.all():
        row, place = divmod(int(is_finite.argmin()), X.shape[1])
        if not table.is_padding_from(row):
            n_bad = len(X) - int(is_finite[:, place].sum())
            raise DataError(_describe_bad_value(table, row, columns[place], n_bad))
        table.notes.append(f"empty rows at the end of the file are ignored: {len(X) - row:,}")
        X = X[:row]
    if len(X) == 0:
        raise DataError(f"{table.path} has no rows")
    if _ends_with_totals(X):
        table.notes.append("the last row is the sum of the others; if it is a row of totals, remove it")
    return X


def _ends_with_totals(X: Matrix) -> bool:
    if not 3 < len(X) <= _MOST_SPREADSHEET_ROWS or not X[-1].any():
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        return np.allclose(X[:-1].sum(axis=0, dtype=np.float64), X[-1], rtol=1e-4, atol=0)


def _describe_bad_value(table: Table, row: int, column: int, n_bad: int) -> str:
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
        if row == 0:
            advice = "Correct or remove such rows (a row of units too)"
    others = f" (the first of {n_bad:,} in this column)" if n_bad > 1 else ""
    return (
        f"{table.path}, row {row + 1:,}, column {quoted(table.names[column])}: {problem}{others}. "
        f"{advice}, or choose other columns with --columns"
    )
