"""Rescales a stream's columns by its first chunk."""

from collections.abc import Sequence

import numpy as np

from peakwise.io.table import Matrix, Table
from peakwise.tables.scaling import TableScaler


class Units:
    """A resumed run reads the first chunk again, so no checkpoint need hold the scaling."""

    def __init__(self, scale: str, table: Table, columns: Sequence[int], chunk_size: int) -> None:
        self._scale, self._n_lacking = scale, chunk_size
        self._names = [table.names[column].strip() for column in columns]
        self._is_embedding = max(columns) >= table.n_stored  # its components share a unit
        self._first_rows: list[Matrix] = []
        self._scaler: TableScaler | None = None

    def follow(self, X: Matrix) -> None:
        """Takes every row of the stream, before it is scaled."""
        if self._n_lacking:
            self._first_rows.append(X[: self._n_lacking].copy())
            self._n_lacking -= len(self._first_rows[-1])

    @property
    def scaler(self) -> TableScaler:
        """Once the first chunk is complete, or the stream has ended."""
        self._scaler = self._scaler or self._fitted(self._scale)
        return self._scaler

    @property
    def differ(self) -> bool:
        """Whether the columns are left in units that plainly differ."""
        return not self.scaler.changes_values() and self._fitted("auto").changes_values()

    def scaled(self, X: Matrix) -> Matrix:
        return self.scaler.transform(X) if self.scaler.changes_values() else X

    def _fitted(self, scale: str) -> TableScaler:
        scale = "none" if scale == "auto" and self._is_embedding else scale
        scaler = TableScaler(scale, drop_categories=False, smooth=False)
        return scaler.fit_numbers(np.concatenate(self._first_rows), self._names)
