"""DADC."""

from ...validation import check_count, check_switch
from ..centers import assign, centers_where
from ..checks import check_between
from ..parents import decision_graph
from ..rows import Rows
from ..stages.fusion import Fusion, domain_density
from ..stages.greedy import merge_greedily
from ..stages.list_borders import list_borders
from ..stages.listing import MOST_NEIGHBORS, densest_listed
from .base import Result
from .families import ListVariant


class DADC(ListVariant):
    """A cluster for every local peak, fused where densities are alike and lists cross (Chen and Yu, 2021).

    Parameters
    ----------
    n_neighbors : int, optional
        The length of neighbour lists. By default 5% of the rows, and at most 100.
    merge : bool
        Fuse clusters. The degree of fusion is relative to the best pair, so true clusters may be fused too.
    threshold : float
        The degree of fusion above which two clusters are fused.
    """

    n_neighbors: int | None = None
    merge: bool = True
    threshold: float = 0.6

    def check_options(self) -> None:
        super().check_options()
        check_count("n_neighbors", self.n_neighbors)
        check_switch("merge", self.merge)
        check_between("threshold", self.threshold, 0, 1)

    def neighbors_wanted(self, n_rows: int) -> int:
        return min(int(self.n_neighbors or min(max(1, n_rows // 20), MOST_NEIGHBORS)), n_rows - 1)

    def cluster(self, rows: Rows) -> Result:
        k = self.neighbors_wanted(len(rows))
        decision, lists = decision_graph(rows, domain_density(rows, k)), rows.neighbors(k)
        is_peak = densest_listed(rows, lists, decision.rank) == rows.xp.arange(len(rows))
        clusters = assign(rows, decision.parent, centers_where(rows, decision, is_peak))
        if self.merge:
            borders = list_borders(rows, lists, clusters, decision.density)
            rule = Fusion(rows, clusters, borders, decision.density, k, self.threshold)
            clusters = merge_greedily(rows, clusters, borders.pairs, rule, fewest=2)
        return Result(clusters, decision)
