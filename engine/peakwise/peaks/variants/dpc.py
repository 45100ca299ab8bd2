"""Classic density peaks."""

from ..centers import assign
from ..density import kernel_density
from ..parents import decision_graph
from ..radius import fraction_radius
from ..rows import Rows
from .base import PeakVariant, Result


class DPC(PeakVariant):
    """Classic density peaks (Rodriguez and Laio, 2014)."""

    def cluster(self, rows: Rows) -> Result:
        backend, space, distinct, points, search = rows.folded
        weights = backend.xp.empty_like(distinct.weights)
        weights[distinct.index.order] = distinct.weights
        radius = fraction_radius(backend, space, points, weights, search.random())
        decision = decision_graph(rows, kernel_density(rows, radius))
        return Result(assign(rows, decision.parent, self.choose_centers(rows, decision)), decision, radius)
