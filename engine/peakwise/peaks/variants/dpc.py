"""Classic density peaks."""

from ...validation import check_choice, check_switch
from ..centers import assign
from ..density import RADIUS_DENSITIES
from ..halo import drop_halo
from ..parents import decision_graph
from ..rows import Rows
from ..stages.densities import kernel_density
from .base import Result
from .families import RadiusVariant, TreeVariant


class DPC(RadiusVariant, TreeVariant):
    """Classic density peaks (Rodriguez and Laio, 2014): centres are dense, and far from any denser row.

    Parameters
    ----------
    density : {"gaussian", "cutoff"}
        The Gaussian sum over the other rows, or their count within the radius.
    halo : bool
        Label -1 the rows that are less dense than their cluster's densest border.
    """

    density: str = "gaussian"
    halo: bool = False

    def cluster_at(self, rows: Rows, radius: float) -> Result:
        decision = decision_graph(rows, kernel_density(rows, radius, self.density))
        clusters = assign(rows, decision.parent, self.choose_centers(rows, decision))
        return Result(
            drop_halo(rows, clusters, decision.density, radius) if self.halo else clusters, decision
        )

    def check_options(self) -> None:
        super().check_options()
        check_choice("density", self.density, RADIUS_DENSITIES)
        check_switch("halo", self.halo)
