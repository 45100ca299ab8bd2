"""PPC."""

from ...validation import check_count
from ..centers import assign, centers_where
from ..checks import check_between
from ..parents import decision_graph
from ..rows import Rows
from ..rules.centers import Plot
from ..stages.borders import borders_within
from ..stages.densities import kernel_density
from ..stages.merging import absorb_small, prominences, saddle_sweep
from .base import Result
from .families import RadiusVariant


class PPC(RadiusVariant):
    """Keeps the peaks that stand well above their saddles (after Ni and others, 2019).

    Parameters
    ----------
    min_prominence : float
        How far a peak must stand above its saddle, as a share of the highest density.
    min_cluster_size : int
        A cluster with fewer rows joins the one that holds its nearest denser row.
    """

    min_prominence: float = 0.2
    min_cluster_size: int = 1

    def cluster_at(self, rows: Rows, radius: float) -> Result:
        decision = decision_graph(rows, kernel_density(rows, radius))
        plot = Plot(rows.backend, decision)
        centers = centers_where(rows, decision, plot.delta > sum(plot.moments(plot.delta)))
        clusters = assign(rows, decision.parent, centers)
        peaks = rows.backend.to_host(decision.density.take(centers))
        saddles = borders_within(rows, clusters, decision.density, radius)
        is_kept = prominences(peaks, saddles) > self.min_prominence * peaks[0]
        clusters = saddle_sweep(rows, clusters, peaks, saddles, is_kept)
        return Result(absorb_small(rows, clusters, decision, self.min_cluster_size), decision)

    def check_options(self) -> None:
        super().check_options()
        check_between("min_prominence", self.min_prominence, 0, 1)
        check_count("min_cluster_size", self.min_cluster_size, optional=False)
