"""LGD."""

import numpy as np

from peakwise_kernels import Array

from ..centers import around_densest
from ..checks import check_between
from ..listing import nearest_marked
from ..parents import NO_PARENT
from ..rows import Rows
from ..symmetric import SymmetricGraph
from .base import CountedVariant, KnnVariant, Result


class LGD(KnnVariant, CountedVariant):
    """The largest connected groups of rows that are dense beside their neighbours (Li and others, 2019).

    It needs `n_clusters`, and at least as many groups.

    Parameters
    ----------
    threshold : float
        A core row has at least this share of its densest neighbour's density.
    """

    n_neighbors: int = 10
    threshold: float = 0.55

    def check_options(self) -> None:
        super().check_options()
        check_between("threshold", self.threshold, 0, 1)
        self.required_count()

    def cluster(self, rows: Rows) -> Result:
        xp, graph = rows.xp, SymmetricGraph(rows, self.n_neighbors, joins_copies=False)
        tightness = graph.degrees() ** 2 / xp.maximum(graph.squared_lengths(), rows.smallest_distance**2)
        density = tightness / xp.maximum(graph.highest(tightness), 1e-300)
        is_border = density < self.threshold
        to_border = graph.nearest_above(is_border.astype(np.float64), xp.zeros(len(rows)))[0]
        labels = self._largest_groups(rows, graph.components(xp.where(is_border, -1, to_border)))
        cores = around_densest(rows, labels, density)
        links = graph.nearest_above(density, density)[1]
        if len(stranded := xp.flatnonzero((links == NO_PARENT) & (labels < 0))):
            links[stranded] = nearest_marked(rows, labels >= 0, stranded)[1]
        return Result(cores._replace(labels=rows.backend.propagate(links, cores.labels)), density=density)

    def _largest_groups(self, rows: Rows, roots: Array) -> Array:
        xp, count = rows.xp, self.required_count()
        groups, sizes = xp.unique(roots[roots >= 0], return_counts=True)
        if len(groups) < count:
            raise ValueError(
                f"n_clusters is {count}, but the core rows form only {len(groups)} groups. "
                "Try fewer n_neighbors or a higher threshold."
            )
        largest = (rows.order.take(groups) - sizes * len(rows)).argsort()[:count]
        names = xp.full(len(rows) + 1, -1, np.int32)  # a root of -1 picks the entry at the end
        names[groups.take(largest)] = xp.arange(count, dtype=np.int32)
        return names.take(roots)
