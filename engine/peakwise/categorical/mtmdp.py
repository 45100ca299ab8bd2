"""The MTMDP estimator."""

import numpy as np

from peakwise_kernels import Array

from .divisive import WorstLeafEstimator
from .leaves import Leaf
from .rows import column_of_slots


class MTMDP(WorstLeafEstimator):
    """Splits the least cohesive cluster on the value that the other columns predict best.

    After Li, Deng, Wang, Feng and Fan (2014); the formulas are reconstructed.

    Parameters
    ----------
    n_clusters : int
        How many clusters.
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

    def _disorder(self, leaf: Leaf) -> float:
        return -float(leaf.squared_shares.mean())

    def _score_columns(self, leaf: Leaf) -> Array:
        return leaf.per_column(self._score_values(leaf, None)) / leaf.n_values

    def _score_values(self, leaf: Leaf, column: int | None) -> Array:
        shares = leaf.varies[column_of_slots(leaf.starts)] / np.maximum(leaf.counts, 1)
        sums = leaf.per_slot(lambda other, together: shares[other] * together * together, column)
        # Where one column alone varies, all its values tie.
        return sums / np.maximum(leaf.counts, 1) / max(np.count_nonzero(leaf.varies) - 1, 1)
