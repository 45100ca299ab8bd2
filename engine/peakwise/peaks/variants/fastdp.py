"""FastDP."""

from ..centers import assign
from ..parents import decision_graph
from ..rows import Rows
from ..stages.densities import list_distances
from .base import Result
from .families import KnnVariant, TreeVariant


class FastDP(KnnVariant, TreeVariant):
    """Density peaks on one over the mean distance to the neighbours (Sieranoja and Fränti, 2019).

    The authors always approximate the lists. Here `neighbors` does so only where that saves time.
    """

    n_neighbors: int = 30

    def cluster(self, rows: Rows) -> Result:
        decision = decision_graph(rows, 1 / list_distances(rows, self.n_neighbors)[0])
        return Result(assign(rows, decision.parent, self.choose_centers(rows, decision)), decision)
