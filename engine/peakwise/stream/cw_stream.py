"""The CWStream estimator."""

import numpy as np
from numpy.typing import ArrayLike

from peakwise_kernels import Array, Backend, Progress, move
from peakwise_kernels.memberships import Step

from ..blocks.rowwise import in_blocks
from ..kmeans.inputs import check_centers
from ..saving.checks import FLOATS, State, checked_array
from ..validation import (
    check_choice,
    check_count,
    check_not_negative,
    check_points,
    check_positive,
    check_switch,
    on_host,
)
from .base import StreamEstimator
from .chunks import Chunk, Past, measure_chunk
from .numbering import match_centers
from .peak_start import AUTO_CLUSTERS, density_peaks
from .restarts import SIGNIFICANT, Scatter, jumps, restart
from .rounds import Settled, check_fuzzifier, settle

_LONGEST_WAIT = 243  # chunks between two attempts at a restart, when nothing calls for one
_SLOWLY = 1 / 16
_ATTEMPTS = 8  # in one chunk
_NONE = np.empty(0, np.int64)
# Attempts that leave more than this share of the inertia run up a debt. Past its limit, one is made in every
# eighth chunk, and in those that fit a tenth worse than usual.
_LITTLE_GAIN, _MOST_DEBT, _REPAID, _MISFIT = 0.8, 8, 1 / 8, 1.1


class CWStream(StreamEstimator):
    """CW-Stream (Hua, Du and Qu): fuzzy c-means on each chunk and the old centres, whose weights fade.

    Parameters
    ----------
    n_clusters : int or "auto"
        How many clusters. "auto" finds 2 to 20 in the first chunk; with `restart`, more can appear, up to 20.
    m : float
        The fuzzifier, above 1.
    decay : float
        Weights fade by 2^-decay with each chunk.
    chunk_size : int
        The rows in a chunk. `partial_fit` takes whatever it is given as one.
    restart : bool
        Whether centres jump to clusters that appear or move, and ignore lone far rows. False is the
        published method.
    init : "density-peaks" or centres
        The starting centres.
    radius : float, optional
        The radius of the start's density. By default, the 2% quantile of the positive distances.
    max_iter : int
        The most rounds on a chunk.
    tol : float
        Rounds end when no centre moves more than this share of the rows' standard deviation, or when
        after the first chunk, all moves gain less than this share of the objective.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).

    Attributes
    ----------
    labels_
        The nearest centres of the last call's rows; -1 until there have been as many rows as clusters.
    cluster_centers_, cluster_weights_
        The centres and their faded sums of memberships, as NumPy arrays on every device.
    restarted_
        The clusters whose centres jumped in the last chunk, so that their numbers have a new meaning.
    n_clusters_, n_restarts_, n_rows_seen_, n_iter_, device_
        `n_restarts_` counts all jumps so far, and `n_iter_` the last chunk's rounds.
    """

    _label_type = np.int32
    _debt = 0.0  # for models that were saved without one

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        m: float = 1.05,
        decay: float = 0.125,
        chunk_size: int = 1980,
        restart: bool = True,
        init: str | ArrayLike = "density-peaks",
        radius: float | None = None,
        max_iter: int = 100,
        tol: float = 3e-3,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.decay = decay
        self.chunk_size = chunk_size
        self.restart = restart
        self.init = init
        self.radius = radius
        self.max_iter = max_iter
        self.tol = tol
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress

    @in_blocks
    def predict_proba(self, X: ArrayLike) -> Array:
        """Each row's membership of each cluster, without learning. They sum to 1, once there are clusters."""
        with self._open(X, reset=False, progress=self.progress) as (backend, rows, home):
            if not self.n_clusters_:
                return move(backend.xp.zeros((len(rows), 0), rows.dtype), home)
            return move(backend.memberships.table(*self._in_one_type(rows), float(self.m)), home)

    def _check_options(self) -> None:
        super()._check_options()
        if not (isinstance(self.n_clusters, str) and self.n_clusters == "auto"):
            check_count("n_clusters, unless 'auto',", self.n_clusters, optional=False)
        check_fuzzifier(self.m)
        check_count("max_iter", self.max_iter, optional=False)
        check_not_negative("tol", self.tol)
        if self.radius is not None:
            check_positive("radius", self.radius)
        if isinstance(self.init, str):
            check_choice("init, unless centres,", self.init, ["density-peaks"])
        check_switch("restart", self.restart)

    @property
    def _counts(self) -> range:
        """How many clusters there may be."""
        if isinstance(self.n_clusters, str):
            return range(2, AUTO_CLUSTERS + 1)
        return range(self.n_clusters, self.n_clusters + 1)

    def _begin(self, n_columns: int) -> None:
        centers = np.empty((0, n_columns), np.float32)
        if not isinstance(self.init, str):
            centers = check_points(on_host(self.init))
            if centers.shape[1] != n_columns or len(centers) not in self._counts:
                raise ValueError(
                    f"init has shape {centers.shape}, but X has {n_columns} columns "
                    f"and n_clusters is {self.n_clusters!r}."
                )
        super()._begin(n_columns)
        self.cluster_centers_, self.cluster_weights_ = centers.copy(), np.zeros(len(centers))
        self.restarted_, self.n_restarts_, self.n_iter_ = _NONE, 0, 0
        self._early_rows = centers[:0]  # those that wait for the start
        self._inertia = 0.0  # faded, like the weights
        self._coarsest = 0.0  # the largest inertia of a row in a chunk; it fades very slowly
        self._idle_pull = 0.0  # the pull at which the last attempts at a restart found nothing; it fades too
        self._debt = 0.0
        self._wait, self._patience = 0, 1  # chunks until the next attempt, and after that one

    def _restore(self, state: State) -> None:
        if "n_rows_seen_" in state:
            k = len(checked_array(state, "cluster_centers_", FLOATS, (None, state["n_features_in_"])))
            checked_array(state, "cluster_weights_", np.float64, (k,), within=(0, 1e30))
            checked_array(state, "_early_rows", FLOATS, (None, state["n_features_in_"]))
        super()._restore(state)

    def _fade(self, fading: float) -> None:
        self.cluster_weights_ = self.cluster_weights_ * fading
        self._inertia, self._idle_pull = self._inertia * fading, self._idle_pull * fading

    def _predict(self, backend: Backend, rows: Array) -> Array:
        rows, centers = self._in_one_type(rows)
        return backend.partition(rows, None).assign(centers)

    def _in_one_type(self, rows: Array) -> tuple[Array, Array]:
        centers = self.cluster_centers_
        if len(centers):
            check_centers(centers, rows)
        dtype = np.promote_types(rows.dtype, centers.dtype)
        return rows.astype(dtype, copy=False), np.ascontiguousarray(centers, dtype)

    def _learn(self, backend: Backend, rows: Array, fading: float) -> Array:
        n_rows, first = len(rows), len(self._early_rows)
        if first:
            rows = backend.xp.concatenate([backend.asarray(self._early_rows), rows])
        rows, centers = self._in_one_type(rows)
        if not len(centers) and len(rows) < self._counts[-1]:
            self._early_rows = backend.to_host(rows).copy()
            return self._noise(backend, rows[first:])
        past = Past(centers, self.cluster_weights_ * fading)
        if ((past.weights < 1) & (self.cluster_weights_ >= 1)).any():  # a centre has become free to go
            self._wait = 0
        if len(centers) < self._counts[0]:
            past = self._start(backend, rows, past)
        chunk = self._measure(backend, rows, past)
        self._fade(fading)
        if self.restart and not self.n_clusters_:  # peaks are single rows, and far from their clusters' means
            chunk = self._measure(backend, rows, Past(self._settle(chunk).centers, past.weights))
        chunk, self.restarted_ = self._restart(backend, chunk) if self.restart else (chunk, _NONE)
        self.n_restarts_ += len(self.restarted_)
        settled = self._settle(chunk)
        labels = chunk.blend.labels
        if len(chunk.outliers.far):
            labels = backend.partition(rows, None).assign(settled.centers)
        self.cluster_centers_, self.cluster_weights_ = settled.centers, settled.step.weights.copy()
        self.n_clusters_, self.n_iter_ = len(settled.centers), settled.n_rounds
        self._inertia, self._early_rows = self._inertia + settled.step.inertia, self._early_rows[:0]
        # It at most doubles, so that an outlier does not raise it.
        coarseness = min(settled.step.inertia / len(rows), 2 * self._coarsest or np.inf)
        self._coarsest = max(self._coarsest * fading**_SLOWLY, coarseness)
        return labels[first : first + n_rows]

    def _measure(self, backend: Backend, rows: Array, past: Past) -> Chunk:
        return measure_chunk(
            backend, rows, past, self.m, self.tol, self._coarsest if self.restart else np.inf
        )

    def _settle(self, chunk: Chunk) -> Settled:
        """The start goes on through slow rounds, since later its weight would hold it where it stopped."""
        least_gain = self.tol if self.n_clusters_ else 0.0
        return settle(chunk.blend, chunk.step, self.max_iter, self.tol, least_gain=least_gain)

    def _start(self, backend: Backend, rows: Array, past: Past) -> Past:
        """While too few rows have differed, each kind is a centre, and the start is made again."""
        points = backend.xp.concatenate([backend.asarray(past.centers), rows])
        count = None if isinstance(self.n_clusters, str) else self.n_clusters
        peaks = density_peaks(backend, points, count, self.radius, self.n_jobs, rough=self.restart)
        others = peaks[match_centers(past.centers, peaks)[len(past.centers) :]]
        return Past(np.concatenate([past.centers, others]), np.append(past.weights, np.zeros(len(others))))

    def _restart(self, backend: Backend, chunk: Chunk) -> tuple[Chunk, Array]:
        """The chunk with the past to go on from, and the centres that jumped.

        Attempts are dear. They are made when rows pull at a centre, and otherwise ever more seldom.
        """
        past, inertia, pull = chunk.past, chunk.step.inertia, float(chunk.pulls.max())
        # Rows that stay coarse beside an idle centre are no burst: they may be clusters under one centre.
        if past.weights.min() < 1 and 2 * inertia >= self._coarsest * len(chunk.rows):
            self._coarsest = 0.0
        # One chunk of garbage would raise the scatter, and so hide every pull, for hundreds of chunks.
        scatter = min(self._scatter(chunk.step), 4 * inertia / len(chunk.rows))
        usual = Scatter(scatter, self._coarsest / 4)
        is_pulled = pull > max(SIGNIFICANT * max(usual), 2 * self._idle_pull)
        is_pulled |= len(chunk.outliers.far) > len(chunk.outliers.lone)
        self._wait, self._debt = self._wait - 1, max(self._debt - _REPAID, 0.0)
        if self._wait > 0 and not is_pulled:
            return chunk, _NONE
        if self._debt > _MOST_DEBT and inertia * past.weights.sum() < _MISFIT * self._inertia * len(
            chunk.rows
        ):
            return chunk, _NONE
        better, jumped = self._attempt(backend, chunk, usual), _NONE
        if better is not chunk:
            jumped = jumps(past.centers, better.past.centers, self._scatter(better.step))
        has_paid = better.step.inertia < _LITTLE_GAIN * inertia
        self._debt = 0.0 if has_paid else min(self._debt, _MOST_DEBT) + 1
        self._idle_pull = max(pull, self._idle_pull) if better is chunk else 0.0
        if not len(jumped):
            self._patience = min(3 * self._patience, _LONGEST_WAIT)
        self._wait = self._patience = 1 if len(jumped) and is_pulled else self._patience
        return better, jumped if self.n_clusters_ else _NONE

    def _attempt(self, backend: Backend, chunk: Chunk, usual: Scatter) -> Chunk:
        """Again while centres jump. If some did in the last chunk too, a few more can wait for the next."""
        better = chunk
        for attempt in range(_ATTEMPTS):
            last = better.past
            found = restart(backend, better, self.m, usual, self._counts, self.n_rows_seen_ + attempt + 1)
            if found is None:
                break
            order = match_centers(chunk.past.centers, found.centers) if attempt else slice(None)
            better = self._measure(backend, chunk.rows, Past(found.centers[order], found.weights[order]))
            enough = len(last.centers) / 2 if len(self.restarted_) else 1
            if len(jumps(last.centers, found.centers, usual.recent)) < enough:
                break
        return better

    def _scatter(self, step: Step) -> float:
        """A row's usual squared distance to its centre."""
        return (self._inertia + step.inertia) / float(step.weights.sum())
