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

    def _score(self, leaf: Leaf) -> tuple[Array, Array]:
        pairs, varies = leaf.together.tocoo(), leaf.varies[column_of_slots(leaf.starts)]
        terms = (
            pairs.data / leaf.counts[pairs.col] * (pairs.data / leaf.counts[pairs.row]) * varies[pairs.col]
        )
        # Where one column alone varies, all its values tie.
        precisions = leaf.per_slot(pairs, terms) / max(np.count_nonzero(leaf.varies) - 1, 1)
        return leaf.per_column(precisions) / leaf.n_values, precisions
