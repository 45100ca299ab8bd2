"""ADPC-KNN."""

import numpy as np

from ...validation import check_switch
from ..centers import assign, centers_where
from ..parents import decision_graph
from ..rows import Rows
from ..rules.radius import spread_radius
from ..stages.borders import borders_within
from ..stages.densities import list_gaussian_density
from ..stages.merging import union
from ..stages.summaries import cluster_spreads
from .base import Result
from .families import KnnVariant


class ADPCKNN(KnnVariant):
    """Many small clusters from neighbour lists, joined where they touch (after Liu and others, 2017).

    Parameters
    ----------
    merge : bool
        Join the clusters whose borders reach each other. That is nearly all that touch.
    """

    merge: bool = True

    def cluster(self, rows: Rows) -> Result:
        radius = spread_radius(rows, self.n_neighbors)
        decision = decision_graph(rows, list_gaussian_density(rows, self.n_neighbors, radius))
        clusters = assign(rows, decision.parent, centers_where(rows, decision, decision.delta > radius))
        if self.merge:
            reach = np.nextafter(cluster_spreads(rows, clusters), 0)  # strictly within
            pairs, heights = borders_within(rows, clusters, decision.density, reach, height="mean")
            border = np.zeros(len(reach))
            np.maximum.at(border, pairs, heights[:, None])
            is_below = decision.density < rows.backend.asarray(border).take(clusters.labels)
            pairs, both_below = borders_within(rows, clusters, is_below.astype(np.float64), reach)
            clusters = union(rows, clusters, pairs[both_below > 0])
        return Result(clusters, decision, radius)

    def check_options(self) -> None:
        super().check_options()
        check_switch("merge", self.merge)
