"""FastDPeak."""

from ..centers import assign
from ..parents import decision_graph
from ..rows import Rows
from ..stages.densities import list_distances
from .base import Result
from .families import KnnVariant, TreeVariant


class FastDPeak(KnnVariant, TreeVariant):
    """Density peaks on one over the distance to the k-th neighbour (Chen and others, 2020).

    Parameters
    ----------
    neighbors : {"exact", "auto", "approximate", "nndescent"}
        How neighbours are searched. The method is defined on exact lists.
    """

    n_neighbors: int = 11
    neighbors: str = "exact"

    def cluster(self, rows: Rows) -> Result:
        decision = decision_graph(rows, 1 / list_distances(rows, self.n_neighbors)[1])
        return Result(assign(rows, decision.parent, self.choose_centers(rows, decision)), decision)
