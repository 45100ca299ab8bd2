"""Density peaks on natural reverse nearest neighbours."""

import numpy as np

from ..cores import decision_by_paths, through_cores, trees_of
from ..listing import NATURAL_START, natural_length, reverse_sums
from ..rows import Rows
from ..symmetric import SymmetricGraph
from .base import ListVariant, PeakVariant, Result


class RNNDPC(ListVariant, PeakVariant):
    """Local peaks of a reverse-neighbour density, clustered by the paths between them (after Liu and Wan, 2021).

    The data chooses the lists' length, up to 100, and `n_neighbors_` reports it. Only the local peaks have a
    `delta_`; any other row has its peak for a parent.
    """

    def neighbors_wanted(self, n_rows: int) -> int:
        return min(NATURAL_START, n_rows - 1)

    def cluster(self, rows: Rows) -> Result:
        graph = SymmetricGraph(rows, natural_length(rows))
        distances = graph.lists.distances.astype(np.float64, copy=False)
        unit = max(float(distances.mean()), rows.smallest_distance)
        density = reverse_sums(rows, graph.k, rows.xp.exp(distances / -unit))
        rank = rows.backend.rank(density, rows.order)
        heights = -rank.astype(np.float64)
        peaks = trees_of(rows, graph.nearest_above(heights, heights)[1], rank)
        decision = decision_by_paths(rows, graph.lists, peaks, density)
        clusters, decision = through_cores(
            rows, peaks, decision, self.choose_centers(rows, decision), density
        )
        return Result(clusters, decision, n_neighbors=graph.k)
