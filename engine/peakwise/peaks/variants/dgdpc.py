"""DGDPC."""

from ...validation import check_count
from ..centers import assign, centers_where
from ..checks import check_between
from ..parents import decision_graph
from ..rows import Rows
from ..stages.borders import borders_within
from ..stages.densities import kernel_density
from ..stages.merging import absorb_small, union
from ..stages.summaries import density_quantiles
from .base import Result
from .families import RadiusVariant


class DGDPC(RadiusVariant):
    """A cluster for every local peak, joined where density decays little (after Zhang and others, 2021).

    Parameters
    ----------
    merge_quantile : float
        Two clusters join if they meet above this quantile of either one's densities. Larger merges less.
    min_cluster_size : int
        A cluster with fewer rows joins the one that holds its nearest denser row.
    """

    merge_quantile: float = 0.25
    min_cluster_size: int = 1

    def cluster_at(self, rows: Rows, radius: float) -> Result:
        decision = decision_graph(rows, kernel_density(rows, radius))
        clusters = assign(rows, decision.parent, centers_where(rows, decision, decision.delta > radius))
        pairs, heights = borders_within(rows, clusters, decision.density, radius)
        levels = density_quantiles(rows, clusters, decision, self.merge_quantile)
        clusters = union(rows, clusters, pairs[heights >= levels[pairs].min(axis=1)])
        return Result(absorb_small(rows, clusters, decision, self.min_cluster_size), decision)

    def check_options(self) -> None:
        super().check_options()
        check_between("merge_quantile", self.merge_quantile, 0, 1)
        check_count("min_cluster_size", self.min_cluster_size, optional=False)
