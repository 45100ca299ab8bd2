"""Density peaks on natural reverse nearest neighbours."""

import math

import numpy as np

from ...validation import check_count
from ..rows import Rows
from ..stages.cores import decision_by_paths, through_cores, trees_of
from ..stages.listing import natural_length, reverse_sums
from ..stages.symmetric import SymmetricGraph
from .base import Result
from .families import ListVariant, PeakVariant


class RNNDPC(ListVariant, PeakVariant):
    """Local peaks of a reverse-neighbour density, clustered by paths between them (after Liu and Wan, 2021).

    Only the local peaks have a `delta_`; any other row has its peak for a parent.

    Parameters
    ----------
    n_neighbors : int, optional
        The length of neighbour lists. By default they grow, to at most 100, until they name no new row.
    """

    n_neighbors: int | None = None

    def check_options(self) -> None:
        super().check_options()
        check_count("n_neighbors", self.n_neighbors)

    def neighbors_wanted(self, n_rows: int) -> int:
        # The natural length seldom exceeds this, so one search will do.
        return min(int(self.n_neighbors or 3 + math.log2(n_rows)), n_rows - 1)

    def cluster(self, rows: Rows) -> Result:
        graph = SymmetricGraph(
            rows, self.n_neighbors or natural_length(rows, self.neighbors_wanted(len(rows)))
        )
        mean = float(graph.lists.distances.sum(dtype=np.float64)) / graph.lists.distances.size
        density = reverse_sums(rows, graph.lists, max(mean, rows.smallest_distance))
        rank = rows.backend.rank(density, rows.order)
        heights = -rank.astype(np.float64)
        peaks = trees_of(rows, graph.nearest_above(heights, heights)[1], rank)
        decision = decision_by_paths(rows, graph.adjacency(), peaks, density)
        centers = self.choose_centers(rows, decision)
        return Result(*through_cores(rows, peaks, decision, centers, density), n_neighbors=graph.k)
