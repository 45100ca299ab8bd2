"""The KPrototypes estimator."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from peakwise_kernels import Array, Progress

from ..frames.columns import Columns
from ..frames.reading import holds_numbers
from ..saving.checks import checked_array, require
from .centers import CenterEstimator
from .prototypes import Problem
from .rows import Rows


class KPrototypes(CenterEstimator):
    """k-means for tables of numbers and categories (Huang, 1998).

    A row's cost is its squared distance to a centre's means, plus `gamma` for each mismatch with its modes.
    A missing number adds nothing to a cost or a mean. A missing category is one more value.

    Parameters
    ----------
    n_clusters : int
        How many clusters.
    categorical : names or positions, optional
        Columns of numbers that are codes. Text, truth values and categorical types need not be named, except
        in an array of strings, whose other columns are then read as numbers.
    gamma : float, optional
        The cost of a mismatch. By default the mean variance of the numbers, which is 1 once standardised.
    standardize : bool, optional
        Divide each column of numbers by its standard deviation, so that units do not matter. By default
        this is done unless `gamma` is given.
    init : {"k-means++", "cao", "random"} or rows
        How the centres start.
    n_init : int
        Random starts, of which the best is kept. On many rows they are compared on a sample.
    max_iter : int
        The most rounds in a run.
    tol : float
        A run ends once no mode changes and the means' squared moves are this share of the mean variance.
    random_state : int or RandomState, optional
        None starts differently each time, and leaves NumPy's global generator alone.
    drop_identifiers : bool
        Leave out categories that few rows share, such as ids, and serial numbers.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).

    Attributes
    ----------
    labels_, n_clusters_, n_iter_, device_
    cluster_centers_
        In the table's own units and values.
    cost_, gamma_
        The cost of all rows, and of a mismatch, with the numbers divided by `scale_`.
    scale_
        What each column was divided by; 1 where it was not.
    is_categorical_, categories_, identifier_columns_
        Which columns hold categories, and their values; the positions of the columns that were left out.
    """

    _refills = True

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        categorical: Sequence[str | int] | str | int | None = None,
        gamma: float | None = None,
        standardize: bool | None = None,
        init: Any = "k-means++",
        n_init: int = 10,
        max_iter: int = 100,
        tol: float = 1e-4,
        random_state: int | np.random.RandomState | None = None,
        drop_identifiers: bool = True,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.categorical = categorical
        self.gamma = gamma
        self.standardize = standardize
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.drop_identifiers = drop_identifiers
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress

    def _check_options(self) -> None:
        super()._check_options()
        for name, value in (("gamma", 0 if self.gamma is None else self.gamma), ("tol", self.tol)):
            if not (isinstance(value, Real) and 0 <= float(value) <= 1e280):
                raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")
        if not isinstance(self.standardize, bool | np.bool_ | None):
            raise ValueError(f"standardize must be True, False or None, not {self.standardize!r}.")

    def _find_categorical(self, table: Columns) -> Array:
        n_columns, is_named = len(table.items), np.zeros(len(table.items), bool)
        named = np.array([] if self.categorical is None else self.categorical, object).ravel().tolist()
        if named and all(isinstance(item, bool) for item in named) and len(named) == n_columns:
            named = np.flatnonzero(named).tolist()
        for item in named:
            if item in (table.names or ()):
                is_named[(table.names or []).index(item)] = True
            elif (
                isinstance(item, Integral)
                and not isinstance(item, bool)
                and -n_columns <= int(item) < n_columns
            ):
                is_named[int(item)] = True
            else:
                raise ValueError(f"categorical holds {item!r}, which is no column's name or position in X.")
        kinds = {getattr(getattr(column, "dtype", None), "kind", None) for column in table.items}
        if named and kinds <= {"U", "S"} and not table.names:
            return is_named
        return np.array(
            [is_named[place] or not holds_numbers(item) for place, item in enumerate(table.items)]
        )

    def _fit(self, rows: Rows) -> tuple[Array, int]:
        self._origin, deviations = (
            np.array([_center_and_spread(rows.numbers[place]) for place in range(len(rows.numbers))])
            .reshape(-1, 2)
            .T.copy()
        )
        self.scale_ = np.ones(self.n_features_in_)
        if self.gamma is None if self.standardize is None else self.standardize:
            self.scale_[self._number_columns] = np.where(deviations > 0, deviations, 1)
        variances = (deviations / self.scale_[self._number_columns])[deviations > 0] ** 2
        variance = float(variances.mean()) if len(variances) else 0.0
        self.gamma_ = (variance or 1.0) if self.gamma is None else float(self.gamma)
        return self._solve(Problem(self._problem(rows).rows, self.gamma_, variance), self.tol)

    def _problem(self, rows: Rows) -> Problem:
        numbers, upload = rows.numbers, rows.backend.asarray
        numbers -= upload(self._origin[:, None])
        numbers /= upload(self.scale_[self._number_columns, None])
        return Problem(rows, self.gamma_)

    def _means_in_units(self) -> Array:
        return self._means * self.scale_[self._number_columns] + self._origin

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        checked_array(state, "scale_", np.float64, (self.n_features_in_,))
        checked_array(state, "_origin", np.float64, (len(self._number_columns),))
        require(isinstance(self.gamma_, float) and math.isfinite(self.gamma_), "gamma_ is no number")


def _center_and_spread(numbers: Array) -> tuple[float, float]:
    """The mean and the standard deviation of those that are there. A constant column has exactly none."""
    if math.isnan(float(numbers.sum())):
        numbers = numbers[numbers == numbers]
    if not len(numbers):
        return 0.0, 0.0
    first = float(numbers[0])
    offsets = numbers - first
    mean = float(offsets.mean())
    offsets -= mean
    offsets *= offsets
    return first + mean, math.sqrt(float(offsets.mean()))
