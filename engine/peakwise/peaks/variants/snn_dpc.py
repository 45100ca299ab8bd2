"""SNN-DPC."""

from ..rows import Rows
from ..stages.shared import shared_neighbors, weighted_decision_graph
from ..stages.spreading import flood, vote
from .base import Result
from .families import KnnVariant, PeakVariant


class SNNDPC(KnnVariant, PeakVariant):
    """Density peaks on shared neighbours, whose labels spread by them too (Liu, Wang and Yu, 2018).

    Parameters
    ----------
    n_neighbors : int
        The size of a neighbourhood which, as in the paper, counts the row itself.
    """

    n_neighbors: int = 15

    def check_options(self) -> None:
        super().check_options()
        if self.n_neighbors < 2:
            raise ValueError("n_neighbors counts the row itself here, so it must be at least 2.")

    def neighbors_wanted(self, n_rows: int) -> int:
        return min(int(self.n_neighbors), n_rows) - 1

    def cluster(self, rows: Rows) -> Result:
        k = self.neighbors_wanted(len(rows))
        counts, density = shared_neighbors(rows, k)
        decision = weighted_decision_graph(rows, density, k)
        centers = self.choose_centers(rows, decision)
        centers = centers[rows.order.take(centers).argsort()]
        clusters = flood(rows, rows.neighbors(k), counts > k // 2, centers)
        return Result(vote(rows, rows.neighbors(k), clusters), decision, n_neighbors=k + 1)
