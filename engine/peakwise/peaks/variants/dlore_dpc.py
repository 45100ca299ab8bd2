"""DLORE-DPC."""

import math

from ...validation import check_count
from ..checks import check_between
from ..rows import Rows
from ..stages.cores import decision_by_overlap, local_cores, through_cores, without_sparse_cores
from ..stages.listing import MOST_NEIGHBORS, natural_length, reverse_sums
from .base import Result
from .families import ListVariant, PeakVariant


class DLOREDPC(ListVariant, PeakVariant):
    """Local cores, clustered by how much their members' lists overlap (Cheng, Zhang and Huang, 2020).

    Only the cores have a `delta_`; any other row has its core for a parent. The result depends on the units,
    so scale the columns.

    Parameters
    ----------
    n_neighbors : int, optional
        The length of neighbour lists. By default they grow, to at most 100, until they name no new row.
        The density takes as many neighbours, to 100, as the most often named row has lists that name it.
    sparse_share : float
        The share of the rows, the sparsest, that neither are cores nor join them up.
    """

    n_neighbors: int | None = None
    sparse_share: float = 0.0

    def check_options(self) -> None:
        super().check_options()
        check_count("n_neighbors", self.n_neighbors)
        check_between("sparse_share", self.sparse_share, 0, 1)

    def neighbors_wanted(self, n_rows: int) -> int:
        # In few columns the density seldom takes more than this, so one search will do.
        usual = min(2 * (self.n_neighbors or 1 + math.log2(n_rows)), MOST_NEIGHBORS)
        return min(int(max(usual, self.n_neighbors or 0)), n_rows - 1)

    def cluster(self, rows: Rows) -> Result:
        searched = rows.neighbors(self.neighbors_wanted(len(rows))).indices.shape[1]
        lists = rows.neighbors(self.n_neighbors or natural_length(rows, searched))
        k = min(int(reverse_sums(rows, lists).max()), MOST_NEIGHBORS)
        mean = rows.backend.neighbor_distances(rows.neighbors(max(k, searched)), None, k)[0]
        density = 1 / rows.xp.maximum(mean, rows.smallest_distance)
        rank, n_sparse = rows.backend.rank(density, rows.order), int(self.sparse_share * len(rows))
        is_dense = density >= (rows.xp.partition(density, n_sparse - 1)[n_sparse - 1] if n_sparse else 0)
        cores = without_sparse_cores(rows, local_cores(rows, lists, rank), is_dense)
        decision = decision_by_overlap(rows, lists, cores, density, is_dense)
        centers = self.choose_centers(rows, decision)
        return Result(
            *through_cores(rows, cores, decision, centers, density), n_neighbors=lists.indices.shape[1]
        )
