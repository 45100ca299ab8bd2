"""Fuzzy-CFSFDP."""

from ..centers import assign
from ..parents import decision_graph
from ..rows import Rows
from ..rules.centers import centers_by_rule
from ..stages.borders import borders_within
from ..stages.densities import kernel_density
from ..stages.merging import union
from ..stages.summaries import cluster_means
from .base import Result
from .families import RadiusVariant


class FuzzyCFSFDP(RadiusVariant):
    """Local peaks, joined where they meet above their mean density (after Bie and others, 2016).

    Despite the name, every row has one label.
    """

    def cluster_at(self, rows: Rows, radius: float) -> Result:
        decision = decision_graph(rows, kernel_density(rows, radius))
        clusters = assign(rows, decision.parent, centers_by_rule(rows, decision, "box"))
        pairs, heights = borders_within(rows, clusters, decision.density, radius, height="mean")
        levels = cluster_means(rows, clusters, decision.density)
        return Result(union(rows, clusters, pairs[heights >= levels[pairs].min(axis=1)]), decision)
