"""`predict` for the models that label a new row by the nearest row they kept."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array, Backend, Index, gpu_of, move

from ..base import Estimator
from ..blocks.rowwise import in_blocks
from ..distances.spaces import Space
from ..labelling import NOISE
from ..neighbors.routes import searching
from ..running import open_backend
from ..validation import check_switch
from .checks import check_between
from .new_rows import label_by_nearest, label_new_rows
from .strength import StrengthScale, strengths


@dataclass(frozen=True)
class Landmarks:
    """The kept rows, by position."""

    index: Index
    dtype: Any
    labels: Array
    radii: Array  # the distance to the k-th neighbour or, if k is 0, the density's radius
    heights: Array
    k: int
    dimension: float


def place_new_rows(backend: Backend, marks: Landmarks, points: Array) -> tuple[Array, Array]:
    """On the host: labels, and the nearest kept row's height less what a wider neighbourhood takes off."""
    xp, found = backend.xp, backend.query(marks.index, points, min(marks.k + 1, len(marks.labels)))
    distance, nearest = found.distances[:, 0], found.indices[:, 0]
    labels = label_by_nearest(backend, marks.labels, marks.radii, distance, nearest)
    if marks.k:
        # A kept row is not its own neighbour.
        distance = xp.where(distance == 0, found.distances[:, -1], found.distances[:, -2])
    heights, radii, distance = (
        backend.to_host(values).astype(np.float64)
        for values in (marks.heights.take(nearest), marks.radii.take(nearest), distance)
    )
    with np.errstate(all="ignore"):
        ratio = np.where(distance == radii, 1, distance / radii) ** (
            0.5 if marks.index.metric.is_squared else 1
        )
        drop = marks.dimension * np.log(ratio) if marks.k else np.where(distance == 0, 0, ratio**2)
    return backend.to_host(labels), heights - np.nan_to_num(drop, nan=np.inf, posinf=np.inf, neginf=0)


class NearestRowModel(Estimator):
    _space: Space

    def predict(self, X: ArrayLike, *, min_strength: float = 0.0, return_strength: bool = False) -> Any:
        """Give each new row the label of the nearest fitted row, or -1 if that is far away.

        Far is over three times the fitted row's distance to its last neighbour or, without lists, the radius.
        A row whose strength is below `min_strength` is -1 too. `return_strength` gives (labels, strengths).
        """
        check_is_fitted(self, "n_clusters_")
        check_between("min_strength", min_strength, 0, 1)
        check_switch("return_strength", return_strength)
        if not (min_strength or return_strength):
            return self._labels_of(X)
        found = self._labels_and_strengths_of(X, float(min_strength))
        labels = found[:, 0].astype(np.int32)
        return (labels, found[:, 1].astype(np.float32)) if return_strength else labels

    def _landmarks(self, backend: Backend) -> Landmarks:
        raise NotImplementedError

    def _strength_scale(self) -> StrengthScale:
        raise NotImplementedError

    @in_blocks
    def _labels_of(self, X: ArrayLike) -> Array:
        table = self._space.check(X, self, reset=False)
        with open_backend(self.device_, self.n_jobs, self.progress) as backend:
            backend, marks, points = self._prepare(backend, table)
            return move(
                label_new_rows(backend, marks.index, marks.labels, marks.radii, points), gpu_of(table)
            )

    @in_blocks
    def _labels_and_strengths_of(self, X: ArrayLike, min_strength: float) -> Array:
        table = self._space.check(X, self, reset=False)
        with open_backend(self.device_, self.n_jobs, self.progress) as backend:
            labels, heights = place_new_rows(*self._prepare(backend, table))
            found = strengths(self._strength_scale(), heights, labels)
            return move(
                np.column_stack([np.where(found < min_strength, NOISE, labels), found]), gpu_of(table)
            )

    def _prepare(self, backend: Backend, table: Array) -> tuple[Backend, Landmarks, Array]:
        marks = self._landmarks(backend)
        points = self._space.embed_new(backend, table, marks.dtype)
        return searching(self._space.searches(backend), marks.index), marks, points
