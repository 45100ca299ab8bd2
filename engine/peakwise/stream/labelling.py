"""Turns a table's batches, of whatever sizes they come in, into a model's chunks and labelled CSV rows."""

import itertools
from typing import Any

import numpy as np

from peakwise.io.table import Matrix, Table
from peakwise.io.writer import LabelWriter

_QUOTE, _NEWLINE = b'"\n'


class Labeller:
    """Chunks are cut by row number, so the labels do not depend on when the rows arrive.

    Rows that the model has seen already are passed over. `at_once` labels rows before it learns from them.
    """

    def __init__(self, model: Any, writer: LabelWriter, *, at_once: bool) -> None:
        self.model, self.writer, self.at_once = model, writer, at_once
        self.n_rows = 0
        self.dtype: Any = np.float64  # of the rows
        self._n_passed = self.n_learnt
        self._waiting: list[Matrix] = []  # the rows of the unfinished chunk
        self._n_waiting = 0
        self._lines: list[bytes] = []  # those of them that are not written yet, up to the label
        self.n_unfinished_bytes = 0  # what has been written of them

    @property
    def n_learnt(self) -> int:
        return int(getattr(self.model, "n_rows_seen_", 0))

    def take(self, batch: Table, X: Matrix) -> bytes:
        """The rows that can be written now."""
        first = min(max(self._n_passed - self.n_rows, 0), len(X))
        self.n_rows, self.dtype = self.n_rows + len(X), X.dtype
        if first == len(X):
            return b""
        labels, start, n_labelled, n_finished, earlier = np.zeros(len(X), np.int64), first, first, None, b""
        while start < len(X):
            stop = min(start + self.model.chunk_size - self._n_waiting, len(X))
            is_predicted = self.at_once and self.n_learnt > 0
            if is_predicted:
                labels[start:stop], n_labelled = self.model.predict(X[start:stop]), stop
            self._waiting.append(X[start:stop])
            self._n_waiting += stop - start
            if self._n_waiting == self.model.chunk_size:
                earlier += self.finish_chunk()
                if not is_predicted:
                    labels[start:stop], n_labelled = self.model.labels_[start - stop :], stop
                n_finished = stop
            start = stop
        if self._waiting:
            self._waiting[-1] = self._waiting[-1].copy()  # a view would keep the whole batch
        text = self.writer.csv_rows(batch, labels)
        starts = _row_starts(text)
        held = starts[n_labelled:].tolist()
        self._lines += [text[start : stop - len(b"0\n")] for start, stop in itertools.pairwise(held)]
        if n_finished is not None:
            self.n_unfinished_bytes = 0
        self.n_unfinished_bytes += int(starts[n_labelled] - starts[n_finished or first])
        return earlier + text[starts[first] : starts[n_labelled]]

    def finish_chunk(self) -> bytes:
        """Learn from the waiting rows, and give the lines that were held back for their labels."""
        if not self._waiting:
            return b""
        self.model.partial_fit(np.concatenate(self._waiting))
        labels = self.model.labels_[: len(self._lines)].tolist()
        text = b"".join([b"%b%d\n" % row for row in zip(self._lines, labels, strict=True)])
        self._waiting, self._n_waiting, self._lines = [], 0, []
        return text


def _row_starts(text: bytes) -> Any:
    """And the end of the last row. A line break between quotes belongs to a value."""
    characters = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(characters == _NEWLINE)
    if _QUOTE in text:
        ends = ends[np.searchsorted(np.flatnonzero(characters == _QUOTE), ends) % 2 == 0]
    return np.append(0, ends + 1)
