"""DPC-DBFN."""

import warnings

from ...validation import check_positive
from ..parents import decision_graph
from ..rows import Rows
from ..stages.densities import list_distances
from ..stages.spreading import flood_in_turn, join_closest
from .base import Result
from .families import KnnVariant, PeakVariant


class DPCDBFN(KnnVariant, PeakVariant):
    """Labels spread along a backbone of dense rows, and the rest join the closest (Lotfi and others, 2020).

    Density is 1 less the mean distance to the neighbours, so the columns must be scaled.

    Parameters
    ----------
    noise : float, optional
        Label -1 the sparse rows whose delta exceeds so many times delta's variance. The authors take 45.
    """

    noise: float | None = None

    def check_options(self) -> None:
        super().check_options()
        if self.noise is not None:
            check_positive("noise", self.noise)

    def cluster(self, rows: Rows) -> Result:
        xp, lists, mean = rows.xp, rows.neighbors(self.n_neighbors), list_distances(rows, self.n_neighbors)[0]
        density = xp.maximum(1 - mean, 0)
        if not float(density.max()):
            message = "Every row's neighbours are 1 or more away, so its density is taken as one over that"
            warnings.warn(
                f"{message} distance. The method expects smaller ones: try scale=True.", stacklevel=3
            )
            density = 1 / mean
        decision = decision_graph(rows, density, order_by=-mean)
        delta, top = decision.delta, int(decision.rank.argmin())
        delta[top] = rows.backend.distances(rows.points[top : top + 1], rows.points, rows.metric).max()
        gamma = density**2 * delta
        centers = self.choose_centers(rows, decision, gamma=gamma)
        centers = centers[xp.argsort(-gamma[centers], kind="stable")]
        is_backbone = rows.backend.gather(density > density.mean(), lists.indices.ravel())
        clusters = join_closest(rows, flood_in_turn(rows, lists, is_backbone, centers), self.n_neighbors)
        if self.noise is not None:
            variance = ((delta.astype(float) - delta.mean()) ** 2).sum() / (len(rows) - 1)
            is_noise = (density < density.mean()) & (delta > self.noise * variance)
            is_noise[centers] = False
            clusters.labels[is_noise] = -1
        return Result(clusters, decision)
