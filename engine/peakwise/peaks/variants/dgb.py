"""DGB."""

import math

from ...validation import check_count
from ..centers import around_densest
from ..checks import check_between
from ..rows import Rows
from ..stages.grid import Grid
from .base import Result, Variant


class DGB(Variant):
    """Connected dense nodes of a grid (after Wu and Wilamowski, 2017), in up to six columns.

    Rows with no dense node around them are noise. `radius_` is a cell's diagonal.

    Parameters
    ----------
    n_cells : int, optional
        The cells along each column. By default there is about one cell for every two rows.
    min_density : float
        The share of the highest density that a node needs.
    """

    n_cells: int | None = None
    min_density: float = 0.4

    def cluster(self, rows: Rows) -> Result:
        # A root that should be whole can come out a little above.
        usual = math.ceil((len(rows) / 2) ** (1 / rows.points.shape[1]) - 1e-9)
        grid = Grid(rows, int(self.n_cells or usual))
        groups, density = grid.read(grid.components(grid.density >= self.min_density * grid.density.max()))
        return Result(around_densest(rows, groups, density), radius=math.hypot(*grid.sides), density=density)

    def check_options(self) -> None:
        super().check_options()
        check_count("n_cells", self.n_cells)
        check_between("min_density", self.min_density, 0, 1)
        if self.metric != "euclidean":
            raise ValueError(f"A grid measures no distances, so DGB has no use for metric={self.metric!r}.")
