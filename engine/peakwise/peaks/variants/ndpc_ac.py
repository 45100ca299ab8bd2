"""NDPC-AC."""

from ...validation import check_count
from ..centers import assign, top_centers
from ..parents import decision_graph
from ..rows import Rows
from ..stages.greedy import AverageLinks, merge_closest, merge_greedily
from ..stages.list_borders import list_borders
from ..stages.listing import reverse_sums
from .base import Result
from .families import CountedVariant, KnnVariant


class NDPCAC(KnnVariant, CountedVariant):
    """NDPC with too many centres, merged where most list entries cross (after Guo and others, 2018).

    It needs `n_clusters`. Clusters that no entry joins are merged by their closest rows.

    Parameters
    ----------
    centers_per_cluster : int
        How many centres to start from, for each cluster that is wanted.
    """

    centers_per_cluster: int = 3

    def check_options(self) -> None:
        super().check_options()
        check_count("centers_per_cluster", self.centers_per_cluster, optional=False)
        self.required_count()

    def cluster(self, rows: Rows) -> Result:
        count, lists = self.required_count(), rows.neighbors(self.n_neighbors)
        decision = decision_graph(rows, reverse_sums(rows, lists))
        n_centers = max(count, min(count * self.centers_per_cluster, int((decision.delta > 0).sum())))
        clusters = assign(rows, decision.parent, top_centers(rows, decision, n_centers))
        borders = list_borders(rows, lists, clusters, decision.density)
        clusters = merge_greedily(rows, clusters, borders.pairs, AverageLinks(rows, clusters, borders), count)
        return Result(merge_closest(rows, clusters, count), decision)
