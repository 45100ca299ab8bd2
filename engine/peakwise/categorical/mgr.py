"""The MGR estimator."""

from numbers import Real

import numpy as np

from peakwise_kernels import Progress
from peakwise_kernels.categories import TIE

from ..validation import check_count
from .divisive import DivisiveEstimator
from .leaves import Leaf
from .rows import first_best


class MGR(DivisiveEstimator):
    """Peels off one cluster at a time, by mean gain ratio (Qin, Ma, Herawan and Zain, 2014).

    Each is the purest class of the column that tells most about the others. The last holds what remains.

    Parameters
    ----------
    n_clusters : int, optional
        How many clusters. By default as many as `min_fraction` allows.
    min_fraction : float
        The least share of all rows in a cluster.
    drop_identifiers : bool
        Leave out columns in which few rows share a value, such as ids.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).

    Attributes
    ----------
    labels_, n_clusters_, device_
    splits_
        The (cluster, column, value) of each split.
    categories_, identifier_columns_
        Each column's values, with None for missing ones; the positions of the columns that were left out.
    """

    _why_fewer = "no other value has min_fraction of the rows and leaves as many"

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        min_fraction: float = 0.03,
        drop_identifiers: bool = True,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_fraction = min_fraction
        self.drop_identifiers = drop_identifiers
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress

    def _check_options(self) -> None:
        super()._check_options()
        check_count("n_clusters", self.n_clusters)
        if not (isinstance(self.min_fraction, Real) and 0 <= float(self.min_fraction) <= 0.5):
            raise ValueError(f"min_fraction must be a number from 0 to 0.5, not {self.min_fraction!r}.")

    def _choose(self, leaves: list[Leaf], n_rows: int) -> tuple[int, int] | None:
        rest, least = leaves[-1], max(self.min_fraction * n_rows - TIE, 1)
        is_eligible = np.minimum(rest.counts, rest.size - rest.counts) >= least
        if not is_eligible.any():
            return None
        ratios = rest.mean_over_others(rest.mutual_information()) / np.where(rest.varies, rest.entropies, 1)
        column = first_best(ratios, rest.per_column(is_eligible.astype(np.int64)) > 0)
        purities = -rest.bits_with(column) / np.maximum(rest.counts, 1)
        return len(leaves) - 1, first_best(purities, is_eligible & rest.is_held(column))
