"""Turns batches, of whatever sizes they come in, into a model's chunks and labelled rows of text."""

from typing import Any

import numpy as np

from peakwise.cli.streaming.batches import Batch
from peakwise.cli.streaming.units import Units
from peakwise.io.table import Matrix


class Labeller:
    """Chunks are cut by row number, so the labels do not depend on when the rows arrive.

    Rows that the model has seen already are passed over. `at_once` labels rows before it learns from them.
    """

    def __init__(self, model: Any, units: Units, row_end: bytes, *, at_once: bool) -> None:
        self.model, self._units, self._row_end, self._at_once = model, units, row_end, at_once
        self._n_to_pass = self.n_learnt
        self._waiting: list[Matrix] = []  # the rows of the unfinished chunk
        self._n_waiting = 0
        self._texts: list[bytes] = []  # of those of them that are not written yet

    @property
    def n_learnt(self) -> int:
        return int(getattr(self.model, "n_rows_seen_", 0))

    def take(self, batch: Batch) -> tuple[bytes, bytes]:
        """The rows that can be written now: up to the end of the last whole chunk, and after it."""
        self._units.follow(batch.X)
        start = min(self._n_to_pass, len(batch.X))
        self._n_to_pass -= start
        finished, early = [], b""
        while start < len(batch.X):
            stop = min(start + self.model.chunk_size - self._n_waiting, len(batch.X))
            X, texts = batch.X[start:stop], batch.texts[start:stop]
            if self._at_once and self.n_learnt > 0:
                early = self._joined(texts, self.model.predict(self._units.scaled(X)))
            else:
                self._texts += texts
            self._waiting.append(X.copy())  # a view would keep the whole batch
            self._n_waiting += len(X)
            if self._n_waiting == self.model.chunk_size:
                finished += [early, self.finish_chunk()]
                early = b""
            start = stop
        return b"".join(finished), early

    def finish_chunk(self) -> bytes:
        """Learn from the waiting rows, and give those that were held back for their labels."""
        if not self._waiting:
            return b""
        self.model.partial_fit(self._units.scaled(np.concatenate(self._waiting)))
        text = self._joined(self._texts, self.model.labels_) if self._texts else b""
        self._waiting, self._n_waiting, self._texts = [], 0, []
        return text

    def _joined(self, texts: list[bytes], labels: Any) -> bytes:
        numbers = labels.tolist()
        endings = {number: b"%d%b" % (number, self._row_end) for number in set(numbers)}
        pieces = texts * 2
        pieces[::2], pieces[1::2] = texts, map(endings.__getitem__, numbers)
        return b"".join(pieces)
