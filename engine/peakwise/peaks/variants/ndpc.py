"""NDPC."""

from ..centers import assign
from ..listing import reverse_sums
from ..parents import decision_graph
from ..rows import Rows
from .base import KnnVariant, Result, TreeVariant


class NDPC(KnnVariant, TreeVariant):
    """Density peaks on the number of rows that list a row (after Guo and others, 2018)."""

    def cluster(self, rows: Rows) -> Result:
        decision = decision_graph(rows, reverse_sums(rows, rows.neighbors(self.n_neighbors)))
        return Result(assign(rows, decision.parent, self.choose_centers(rows, decision)), decision)
