"""NDPC."""

from ..centers import assign
from ..parents import decision_graph
from ..rows import Rows
from ..stages.listing import reverse_sums
from .base import Result
from .families import KnnVariant, TreeVariant


class NDPC(KnnVariant, TreeVariant):
    """Density peaks on the number of rows that list a row (after Guo and others, 2018)."""

    def cluster(self, rows: Rows) -> Result:
        decision = decision_graph(rows, reverse_sums(rows, rows.neighbors(self.n_neighbors)))
        return Result(assign(rows, decision.parent, self.choose_centers(rows, decision)), decision)
