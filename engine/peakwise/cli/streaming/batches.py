"""A table as batches of rows to learn from, each row with the text that is written before its label."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from peakwise.io.errors import DataError
from peakwise.io.features import feature_chunks
from peakwise.io.gaps import Gaps
from peakwise.io.table import Matrix, Table
from peakwise.io.writer import LabelWriter
from peakwise.labelling import NOISE

_VALUES_PER_BATCH = 1 << 20


class Batch(NamedTuple):
    X: Matrix
    texts: list[bytes]


class Batches:
    """A skipped row is written, with its label, as part of the next row's text; or else it is in `rest`.

    The first `n_written` rows that are not skipped need no text. With `reads_ahead`, another thread
    prepares the next batch while the caller learns from one.
    """

    def __init__(
        self, table: Table, columns: Sequence[int], writer: LabelWriter, n_written: int, *, reads_ahead: bool
    ) -> None:
        self._table, self._columns, self._writer, self._n_written = table, columns, writer, n_written
        self._reads_ahead, self.header = reads_ahead, writer.text.header
        self.n_rows = self.n_skipped = 0
        self.dtype: Any = np.float64
        self._rest: list[bytes] = []

    @property
    def rest(self) -> bytes:
        return b"".join(self._rest)

    def __iter__(self) -> Iterator[Batch]:
        return _ahead(self._read()) if self._reads_ahead else self._read()

    def _read(self) -> Iterator[Batch]:
        table = self._table
        for chunk, X in feature_chunks(table, self._columns, 1 + _VALUES_PER_BATCH // len(table.names)):
            gaps = Gaps.find(X) if table.allows_gaps else Gaps()
            self.n_rows, self.n_skipped, self.dtype = (
                self.n_rows + len(X),
                self.n_skipped + gaps.n_skipped,
                X.dtype,
            )
            if self.n_rows - self.n_skipped < self._n_written:
                batch = Batch(gaps.drop(X), [])
            else:
                batch = Batch(gaps.drop(X), self._with_skipped(self._writer.unlabelled_rows(chunk), gaps))
            if len(batch.X):
                yield batch
        if self.n_skipped == self.n_rows:
            raise DataError(f"every row of {table.path} has a missing value")

    def _with_skipped(self, texts: list[bytes], gaps: Gaps) -> list[bytes]:
        if not gaps.n_skipped and not self._rest:
            return texts
        kept = []
        for text, is_kept in zip(texts, gaps.is_kept if gaps.n_skipped else [True] * len(texts), strict=True):
            if not is_kept:
                self._rest.append(b"%b%d%b" % (text, NOISE, self._writer.text.row_end))
            else:
                kept.append(self.rest + text)
                self._rest = []
        return kept


def _ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    with ThreadPoolExecutor(max_workers=1) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch
