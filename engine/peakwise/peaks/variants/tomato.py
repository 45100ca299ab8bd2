"""ToMATo."""

import math
import warnings

import numpy as np

from peakwise_kernels import Array

from ..checks import check_between
from ..rows import Rows
from ..stages.cores import trees_of
from ..stages.list_borders import list_saddles
from ..stages.listing import densest_around, mean_squares
from ..stages.merging import prominences, saddle_sweep
from ..stages.symmetric import SymmetricGraph
from .base import Result
from .families import CountedVariant, KnnVariant


class ToMATo(KnnVariant, CountedVariant):
    """Keeps the peaks that stand highest above their saddles (after Chazal and others, 2013).

    `density_` is a log density. `prominences_` has every peak's, the largest first; the highest peak in each
    part of the graph has an infinite one.

    Parameters
    ----------
    n_clusters : int, optional
        The number of clusters. Without it or `min_prominence`, the widest gap between prominences decides.
    min_prominence : float, optional
        Keep the peaks whose prominence exceeds this.
    """

    n_neighbors: int = 10
    min_prominence: float | None = None

    def check_options(self) -> None:
        super().check_options()
        if self.min_prominence is not None:
            check_between("min_prominence", self.min_prominence, 0, math.inf)
            if self.n_clusters is not None:
                raise ValueError("Give only one of n_clusters and min_prominence.")

    def cluster(self, rows: Rows) -> Result:
        backend, xp, graph = rows.backend, rows.xp, SymmetricGraph(rows, self.n_neighbors)
        squares = xp.maximum(mean_squares(rows, graph.k), rows.smallest_distance**2)
        density, rank = xp.log(squares) * (rows.points.shape[1] / -2), backend.rank(-squares, rows.order)
        basins = trees_of(rows, densest_around(rows, rank, graph.highest), rank)
        peaks = backend.to_host(density[basins.centers])
        saddles = list_saddles(rows, graph.lists, basins, density)
        heights = prominences(peaks, saddles)
        self.prominences_ = np.sort(heights)[::-1].copy()
        is_kept = np.isinf(heights) | self._is_prominent(heights)
        return Result(saddle_sweep(rows, basins, peaks, saddles, is_kept), density=density)

    def _is_prominent(self, heights: Array) -> Array:
        if self.min_prominence is not None:
            return heights > self.min_prominence
        if self.n_clusters is None:
            steps = np.sort(np.append(heights[np.isfinite(heights)], 0))
            return heights > steps[np.diff(steps, append=steps[-1]).argmax()]
        if not (n_parts := np.isinf(heights).sum()) <= self.n_clusters <= len(heights):
            warnings.warn(
                f"n_clusters is {self.n_clusters}, but the graph has {n_parts} unconnected parts and "
                f"{len(heights)} peaks, and the number of clusters lies between those. Change n_neighbors.",
                stacklevel=4,
            )
        return np.argsort(-heights, kind="stable").argsort() < self.n_clusters
