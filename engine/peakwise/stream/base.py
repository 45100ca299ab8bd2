"""What the stream estimators share."""

import contextlib
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin

from peakwise_kernels import Array, Backend, Progress, gpu_of, move

from ..base import Estimator
from ..blocks.rowwise import in_blocks
from ..labelling import NOISE
from ..memory import check_memory
from ..running import open_backend
from ..validation import check_count, check_not_negative, check_points

_TERMS_WORTH_THREADS = 1 << 22


class StreamEstimator(ClusterMixin, Estimator):  # type: ignore[misc]
    """A model that sees each row once, labels it, and keeps a summary of bounded size."""

    chunk_size: int
    decay: float
    device: str
    n_jobs: int | None
    progress: bool | Progress
    n_clusters_ = 0  # before any rows
    _label_type: type = np.int64

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Start afresh, and take X in chunks of `chunk_size`. Rows keep the labels of their chunk."""
        self._check_options()
        self._check_memory(X)
        with self._open(X, reset=True, progress=self.progress) as (backend, rows, home):
            self._begin(rows.shape[1])
            labels = backend.xp.empty(len(rows), self._label_type)
            for start in range(0, len(rows), self.chunk_size):
                chunk = slice(start, start + self.chunk_size)
                labels[chunk] = self._take(backend, rows[chunk], None)
                backend.report("rows", self.n_rows_seen_, len(rows))
            self._publish(backend, labels, home)
        return self

    def partial_fit(self, X: ArrayLike, y: None = None, *, dt: float | None = None) -> Self:
        """Take X as one chunk, `dt` units of time after the last. `labels_` are those of this chunk.

        A chunk with no rows only lets that time pass.
        """
        self._check_options()
        if dt is not None:
            check_not_negative("dt", dt)
        is_first = not hasattr(self, "n_rows_seen_")
        if getattr(X, "shape", ())[:1] == (0,):
            if not is_first:
                self._fade(self._fading(0, dt))
            self.labels_ = move(np.empty(0, self._label_type), gpu_of(X))
            return self
        with self._open(X, reset=is_first, progress=False) as (backend, rows, home):
            if is_first:
                self._begin(rows.shape[1])
            self._publish(backend, self._take(backend, rows, dt), home)
        return self

    @in_blocks
    def predict(self, X: ArrayLike) -> Array:
        """Label rows without learning from them. While there are no clusters, every row is noise."""
        with self._open(X, reset=False, progress=self.progress) as (backend, rows, home):
            if not self.n_clusters_:
                return move(self._noise(backend, rows), home)
            return move(self._predict(backend, rows), home)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    @contextlib.contextmanager
    def _open(
        self, X: ArrayLike, *, reset: bool, progress: bool | Progress
    ) -> Iterator[tuple[Backend, Array, int | None]]:
        rows = check_points(X, self, reset=reset)
        # Even counting the cores takes a good part of a small chunk's time.
        n_jobs = self.n_jobs if reset or rows.size * self.n_clusters_ > _TERMS_WORTH_THREADS else 1
        # Chunks follow one another, so "auto" takes a GPU only for rows that are on it already.
        with open_backend(self.device, n_jobs, progress, rows, n_centers=1, parts=["memberships"]) as backend:
            yield backend, backend.asarray(rows), gpu_of(rows)

    def _take(self, backend: Backend, rows: Array, dt: float | None) -> Array:
        labels = self._learn(backend, rows, self._fading(len(rows), dt))
        self.n_rows_seen_ += len(rows)
        return labels

    def _publish(self, backend: Backend, labels: Array, home: int | None) -> None:
        self.labels_, self.device_ = move(labels, home), backend.device

    def _noise(self, backend: Backend, rows: Array) -> Array:
        return backend.xp.full(len(rows), NOISE, self._label_type)

    def _check_options(self) -> None:
        check_count("chunk_size", self.chunk_size, optional=False)
        check_not_negative("decay", self.decay)

    def _check_memory(self, X: Any) -> None:
        check_memory(X, 0, 16, "Pass the rows to partial_fit a chunk at a time, or use peakwise stream.")

    def _fading(self, n_rows: int, dt: float | None) -> float:
        """What is left of a weight after a chunk's time."""
        return float(2.0 ** (-float(self.decay) * (1 if dt is None else float(dt))))

    def _begin(self, n_columns: int) -> None:
        """Set up all the state, as before any rows."""
        self.n_rows_seen_, self.n_clusters_ = 0, 0

    def _fade(self, fading: float) -> None:
        raise NotImplementedError

    def _learn(self, backend: Backend, rows: Array, fading: float) -> Array:
        raise NotImplementedError

    def _predict(self, backend: Backend, rows: Array) -> Array:
        raise NotImplementedError
