"""k-means++ in one scan per seed. Only the candidates' numbers and total potentials reach the host."""

import numpy as np

from ...backend import Array
from ...draws import draw_by_potential
from ...metric import EUCLIDEAN
from ..points import Points, pack
from ..searches import CudaIndex, Searches


class CudaSeeding:
    def __init__(
        self,
        searches: Searches,
        X: Array,
        rows: Points,
        weights: Array | None,
        first: int,
        closest: Array | None,
    ) -> None:
        self.searches, self.xp, self.X, self.rows = searches, searches.xp, X, rows
        weights = self.xp.ones(len(X)) if weights is None else weights
        # With a total weight of 1, no sum of potentials overflows.
        self.weights = weights / (float(weights.sum()) or 1)
        self.potentials = self.xp.full(len(X), np.inf) if closest is None else closest * self.weights
        self.keep_best(np.array([first]))

    def draw(self, uniforms: Array) -> Array:
        if not self.potential:
            return np.full(len(uniforms), -1)
        return draw_by_potential(self.xp, self.potentials, self.potential, self.xp.asarray(uniforms)).get()

    def keep_best(self, candidates: Array) -> int:
        xp, chosen = self.xp, self.xp.asarray(candidates)
        index = CudaIndex("tiles", EUCLIDEAN, chosen, pack(xp, self.X, chosen), None, None)
        trials = xp.empty((len(candidates), len(self.X)))
        self.searches.search(
            index, "Trials", (self.weights, self.potentials, trials, len(self.X)), None, self.rows
        )
        totals = trials.sum(axis=1).get()
        best = int(totals.argmin())
        self.potentials, self.potential = trials[best], float(totals[best])
        return int(candidates[best])
