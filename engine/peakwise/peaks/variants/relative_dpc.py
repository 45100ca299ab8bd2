"""Density peaks on a relative density."""

from ..centers import assign
from ..parents import decision_graph
from ..rows import Rows
from ..stages.densities import list_distances
from ..stages.listing import count_subordinates
from .base import Result
from .families import KnnVariant, PeakVariant


class RelativeDPC(KnnVariant, PeakVariant):
    """Centres are the rows that many neighbours hang on, however sparse (after Hou, Zhang and Qi, 2020).

    `density_` is 1 plus that number. Parents follow one over the mean distance to the neighbours.
    """

    def cluster(self, rows: Rows) -> Result:
        base = decision_graph(rows, 1 / list_distances(rows, self.n_neighbors)[0])
        decision = base._replace(density=count_subordinates(rows, self.n_neighbors, base) + 1)
        return Result(assign(rows, decision.parent, self.choose_centers(rows, decision)), decision)
