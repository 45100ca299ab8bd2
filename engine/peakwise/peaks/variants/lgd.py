"""LGD."""

import numpy as np

from peakwise_kernels import Array

from ..centers import around_densest
from ..checks import check_between
from ..parents import NO_PARENT
from ..rows import Rows
from ..stages.listing import nearest_marked
from ..stages.symmetric import SymmetricGraph
from .base import Result
from .families import CountedVariant, KnnVariant

_THRESHOLDS = [percent / 100 for percent in range(55, 101, 5)]


class LGD(KnnVariant, CountedVariant):
    """The largest connected groups of rows that are dense beside their neighbours (Li and others, 2019).

    It needs `n_clusters`, and at least as many groups. `threshold_` is the threshold that was used.

    Parameters
    ----------
    threshold : float, optional
        A core row has at least this share of its densest neighbour's density. By default it rises from 0.55,
        in steps of 0.05, until there are enough groups.
    """

    n_neighbors: int = 10
    threshold: float | None = None

    def check_options(self) -> None:
        super().check_options()
        if self.threshold is not None:
            check_between("threshold", self.threshold, 0, 1)
        self.required_count()

    def cluster(self, rows: Rows) -> Result:
        xp, graph = rows.xp, SymmetricGraph(rows, self.n_neighbors, joins_copies=False)
        tightness = graph.degrees() ** 2 / xp.maximum(graph.squared_lengths(), rows.smallest_distance**2)
        density = tightness / xp.maximum(graph.highest(tightness), 1e-300)
        labels = self._largest_groups(rows, graph, density)
        cores = around_densest(rows, labels, density)
        links = graph.nearest_above(density, density)[1]
        if len(stranded := xp.flatnonzero((links == NO_PARENT) & (labels < 0))):
            links[stranded] = nearest_marked(rows, labels >= 0, stranded)[1]
        return Result(cores._replace(labels=rows.backend.propagate(links, cores.labels)), density=density)

    def _largest_groups(self, rows: Rows, graph: SymmetricGraph, density: Array) -> Array:
        xp, count, most = rows.xp, self.required_count(), 0
        for threshold in _THRESHOLDS if self.threshold is None else [self.threshold]:
            is_border = density < threshold
            to_border = graph.nearest_above(is_border.astype(np.float64), xp.zeros(len(rows)))[0]
            roots = graph.components(xp.where(is_border, -1, to_border))
            groups, sizes = xp.unique(roots[roots >= 0], return_counts=True)
            if (most := max(most, len(groups))) >= count:
                break
        else:
            advice = "" if self.threshold is None else ", or leave the threshold to be found"
            raise ValueError(
                f"n_clusters is {count}, but the core rows form only {most} groups. "
                f"Try fewer n_neighbors{advice}."
            )
        self.threshold_ = float(threshold)
        largest = (rows.order.take(groups) - sizes * len(rows)).argsort()[:count]
        names = xp.full(len(rows) + 1, -1, np.int32)  # a root of -1 picks the entry at the end
        names[groups.take(largest)] = xp.arange(count, dtype=np.int32)
        return names.take(roots)

    def _publish(self, rows: Rows, result: Result, home: int | None) -> None:
        super()._publish(rows, result, home)
        if rows.n_distinct == 1:
            self.threshold_ = _THRESHOLDS[0] if self.threshold is None else float(self.threshold)
