"""Scores of a clustering: against known classes, or from the rows alone."""

from .agreement import (
    adjusted_mutual_info_score,
    adjusted_rand_score,
    class_f_score,
    entropy_score,
    fowlkes_mallows_score,
    label_scores,
    matched_accuracy_score,
    mean_purity_score,
    mutual_info_score,
    normalized_mutual_info_score,
    pair_f1_score,
    purity_score,
    rand_score,
)
from .overlap import bcubed_scores, omega_score, overlapping_nmi_score
from .separation import calinski_harabasz_score, silhouette_samples, silhouette_score

__all__ = [
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "bcubed_scores",
    "calinski_harabasz_score",
    "class_f_score",
    "entropy_score",
    "fowlkes_mallows_score",
    "label_scores",
    "matched_accuracy_score",
    "mean_purity_score",
    "mutual_info_score",
    "normalized_mutual_info_score",
    "omega_score",
    "overlapping_nmi_score",
    "pair_f1_score",
    "purity_score",
    "rand_score",
    "silhouette_samples",
    "silhouette_score",
]
