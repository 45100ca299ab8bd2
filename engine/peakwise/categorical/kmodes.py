"""The KModes estimator."""

from typing import Any

import numpy as np

from peakwise_kernels import Array, Progress

from .centers import CenterEstimator
from .prototypes import Problem
from .rows import Rows


class KModes(CenterEstimator):
    """k-means for categories (Huang, 1998): distances count mismatches, and centres hold commonest values.

    All rows are assigned, then all modes updated, until nothing changes. Ties go to the first mode and to
    the first value in sorted order.

    Parameters
    ----------
    n_clusters : int
        How many clusters.
    init : {"cao", "k-means++", "random"} or rows
        How the modes start. "cao" takes dense rows that are far apart, and is not random.
    n_init : int
        Random starts, of which the best is kept. On many rows they are compared on a sample.
    max_iter : int
        The most rounds in a run.
    random_state : int or RandomState, optional
        None starts differently each time, and leaves NumPy's global generator alone.
    drop_identifiers : bool
        Leave out columns in which few rows share a value, such as ids.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).

    Attributes
    ----------
    labels_, cluster_centers_, n_clusters_, n_iter_, device_
    cost_
        The mismatches of all rows with their modes.
    categories_, identifier_columns_
        Each column's values, with None for missing ones; the positions of the columns that were left out.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "cao",
        n_init: int = 10,
        max_iter: int = 100,
        random_state: int | np.random.RandomState | None = None,
        drop_identifiers: bool = True,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.drop_identifiers = drop_identifiers
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress

    def _fit(self, rows: Rows) -> tuple[Array, int]:
        return self._solve(Problem(rows))
