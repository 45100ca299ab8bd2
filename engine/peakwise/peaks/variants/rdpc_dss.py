"""RDPC-DSS."""

import numpy as np

from peakwise_kernels import Array, Backend

from ...memory import require_host_memory
from ..centers import assign
from ..checks import check_between
from ..rows import Rows
from ..rules.pairs import FRACTION
from ..stages.geodesics import all_geodesics, decision_graph_of_matrix
from ..stages.symmetric import SymmetricGraph
from .base import Result
from .families import KnnVariant, PeakVariant

MAX_ROWS = 10_000
_LONGEST_STEP = 60  # in mean distances; longer ones would swamp all others


class RDPCDSS(KnnVariant, PeakVariant):
    """Classic density peaks on paths in which short steps are cheap (after Xu and others, 2020).

    It keeps the paths between all rows, and so takes at most 10,000. `delta_` is a path's length.

    Parameters
    ----------
    stretch : float
        A step of d mean neighbour distances costs stretch ** d - 1.
    fraction : float
        The share of all pairs that lie within the density's radius.
    """

    n_neighbors: int = 10
    stretch: float = 2.0
    fraction: float = FRACTION

    def check_options(self) -> None:
        super().check_options()
        check_between("stretch", self.stretch, 1, 100, ends=False)
        check_between("fraction", self.fraction, 0, 1, ends=False)

    def neighbors_wanted(self, n_rows: int) -> int:
        return 0 if n_rows > MAX_ROWS else super().neighbors_wanted(n_rows)

    def prepare(self, backend: Backend, X: Array, *, reset: bool) -> Array:
        if reset and len(X) > MAX_ROWS:
            raise ValueError(
                f"RDPCDSS keeps all paths, so it takes at most {MAX_ROWS:,} rows, not {len(X):,}. "
                "RNNDPC and DLOREDPC also follow paths, at any size."
            )
        return super().prepare(backend, X, reset=reset)

    def cluster(self, rows: Rows) -> Result:
        require_host_memory(13 * len(rows) ** 2, "Pass fewer rows.")
        graph = SymmetricGraph(rows, self.n_neighbors)
        edges, unit = graph.adjacency(), float(graph.lists.distances.astype(np.float64).mean()) or 1
        costs = self.stretch ** np.minimum(edges.lengths.astype(np.float64) / unit, _LONGEST_STEP) - 1
        paths = all_geodesics(rows, edges._replace(lengths=costs))
        decision = decision_graph_of_matrix(rows, paths, self.fraction)
        return Result(assign(rows, decision.parent, self.choose_centers(rows, decision)), decision)
