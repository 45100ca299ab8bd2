"""DLORE-DPC."""

from ..checks import check_between
from ..cores import decision_by_overlap, local_cores, through_cores, without_sparse_cores
from ..density import list_distances
from ..listing import MOST_NEIGHBORS, NATURAL_START, natural_length, reverse_sums
from ..rows import Rows
from .base import ListVariant, PeakVariant, Result


class DLOREDPC(ListVariant, PeakVariant):
    """Local cores, clustered by how much their members' lists overlap (Cheng, Zhang and Huang, 2020).

    The data chooses the lists' length, up to 100, and `n_neighbors_` reports it. Only the cores have a
    `delta_`; any other row has its core for a parent. The result depends on the units, so scale the columns.

    Parameters
    ----------
    sparse_share : float
        The share of the rows, the sparsest, that neither are cores nor join them up.
    """

    sparse_share: float = 0.0

    def check_options(self) -> None:
        super().check_options()
        check_between("sparse_share", self.sparse_share, 0, 1)

    def neighbors_wanted(self, n_rows: int) -> int:
        return min(2 * NATURAL_START, n_rows - 1)

    def cluster(self, rows: Rows) -> Result:
        rows.neighbors(self.neighbors_wanted(len(rows)))  # most often, one search then serves both lengths
        k = natural_length(rows)
        density = 1 / list_distances(rows, min(int(reverse_sums(rows, k).max()), MOST_NEIGHBORS))[0]
        lists, rank = rows.neighbors(k), rows.backend.rank(density, rows.order)
        n_sparse = int(self.sparse_share * len(rows))
        is_dense = density >= (rows.xp.partition(density, n_sparse - 1)[n_sparse - 1] if n_sparse else 0)
        cores = without_sparse_cores(rows, local_cores(rows, lists, rank), is_dense)
        decision = decision_by_overlap(rows, lists, cores, density, is_dense)
        clusters, decision = through_cores(
            rows, cores, decision, self.choose_centers(rows, decision), density
        )
        return Result(clusters, decision, n_neighbors=k)
