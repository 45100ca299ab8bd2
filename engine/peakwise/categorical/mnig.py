"""The MNIG estimator."""

import numpy as np

from peakwise_kernels import Array

from .divisive import WorstLeafEstimator
from .leaves import Leaf


class MNIG(WorstLeafEstimator):
    """Splits the cluster of highest entropy on the column that shares most information with the others.

    MNIG-style: after Wei, Liang, Guo, Song and Sun (2019), with formulas that are reconstructed.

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
        return float(leaf.entropies.sum())

    def _score_columns(self, leaf: Leaf) -> Array:
        sums = leaf.entropies[:, None] + leaf.entropies
        gains = 2 * leaf.mutual_information() / np.where(sums > 0, sums, 1)
        return leaf.mean_over_others(gains)

    def _score_values(self, leaf: Leaf, column: int) -> Array:
        return -(leaf.bits_with(column) + leaf.bits_without(column)) / leaf.size
