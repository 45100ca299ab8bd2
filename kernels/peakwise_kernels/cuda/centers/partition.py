"""The Partition on a GPU. Each form of the rows is made when it is first needed, and then kept."""

from functools import cached_property, partial

import numpy as np

from ...backend import Array, Seeding
from ..points import LEAF, Points, central_point, pack
from ..searches import Searches
from .assignment import Assigner
from .seeding import CudaSeeding
from .sums import LabelSums


class CudaPartition:
    def __init__(self, searches: Searches, X: Array, weights: Array | None) -> None:
        self.searches, self.xp, self.X, self.weights = searches, searches.xp, X, weights
        self.label_sums: LabelSums | None = None

    @cached_property
    def origin(self) -> Array:
        return central_point(self.xp, len(self.X), partial(self.X.take, axis=0)).get()

    def assign(self, centers: Array) -> Array:
        return self._assigner.assign(np.array(centers, self.X.dtype, order="C"))

    def sums(self, labels: Array, n_labels: int, *, afresh: bool = False) -> tuple[Array, int]:
        if self.label_sums is None or len(self.label_sums.totals) != n_labels:
            origin = self.xp.asarray(self.origin)
            self.label_sums = LabelSums(self.searches.launch, self.X, self.weights, origin, n_labels)
        n_changed = self.label_sums.update(labels, afresh)
        return self.label_sums.totals.get(), n_changed

    def costs(self, centers: Array, labels: Array) -> Array:
        X, costs = self.X, self.xp.empty(len(self.X))
        team = min(LEAF, 1 << X.shape[1].bit_length() - 1)
        arguments = (
            X,
            *X.shape,
            self._upload(centers),
            self.xp.ascontiguousarray(labels, np.int32),
            team,
            costs,
        )
        self.searches.launch("measure_costs", X.dtype, len(X) * team, *arguments)
        return costs

    def distances(self, centers: Array) -> Array:
        return self.searches.distances(self.X, self._upload(centers))

    def rows(self, numbers: Array) -> Array:
        return self.X.take(self.xp.asarray(numbers), axis=0).get()

    def seeding(self, first: int, closest: Array | None = None) -> Seeding:
        return CudaSeeding(self.searches, self.X, self._points, self.weights, first, closest)

    @cached_property
    def _points(self) -> Points:
        return pack(self.xp, self.X, self.xp.arange(len(self.X), dtype=np.int32))

    @cached_property
    def _assigner(self) -> Assigner:
        return Assigner(self.searches, self._points, self.origin)

    def _upload(self, centers: Array) -> Array:
        return self.xp.asarray(np.ascontiguousarray(centers, self.X.dtype))
