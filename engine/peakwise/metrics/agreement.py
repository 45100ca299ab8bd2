"""The public scores of a clustering against known classes."""

from collections.abc import Callable
from typing import Protocol

from numpy.typing import ArrayLike

from . import information, matching, pairs
from .table import Table, tabulate

SCORES: dict[str, Callable[[Table], float]] = {
    "adjusted_rand": pairs.adjusted_rand,
    "rand": pairs.rand,
    "fowlkes_mallows": pairs.fowlkes_mallows,
    "pair_f1": pairs.pair_f1,
    "adjusted_mutual_info": information.adjusted_mutual_info,
    "normalized_mutual_info": information.normalized_mutual_info,
    "mutual_info": information.mutual_info,
    "entropy": information.entropy,
    "matched_accuracy": matching.matched_accuracy,
    "class_f": matching.class_f,
    "purity": matching.purity,
    "mean_purity": matching.mean_purity,
}


class _Score(Protocol):
    def __call__(
        self,
        labels_true: ArrayLike,
        labels_pred: ArrayLike,
        *,
        noise: str = "cluster",
        ignore_true_noise: bool = False,
    ) -> float: ...


def _from_labels(of_table: Callable[[Table], float]) -> _Score:
    def score(
        labels_true: ArrayLike,
        labels_pred: ArrayLike,
        *,
        noise: str = "cluster",
        ignore_true_noise: bool = False,
    ) -> float:
        return of_table(tabulate(labels_true, labels_pred, noise, ignore_true_noise))

    # Under its own name it can be pickled, as parallel searches over parameters need.
    score.__name__ = score.__qualname__ = f"{of_table.__name__}_score"
    score.__doc__ = f"{of_table.__doc__}\n\nSee `label_scores` for the options."
    return score


rand_score = _from_labels(pairs.rand)
adjusted_rand_score = _from_labels(pairs.adjusted_rand)
fowlkes_mallows_score = _from_labels(pairs.fowlkes_mallows)
pair_f1_score = _from_labels(pairs.pair_f1)
mutual_info_score = _from_labels(information.mutual_info)
entropy_score = _from_labels(information.entropy)
matched_accuracy_score = _from_labels(matching.matched_accuracy)
class_f_score = _from_labels(matching.class_f)
purity_score = _from_labels(matching.purity)
mean_purity_score = _from_labels(matching.mean_purity)


def normalized_mutual_info_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike,
    *,
    average_method: str = "arithmetic",
    noise: str = "cluster",
    ignore_true_noise: bool = False,
) -> float:
    """Mutual information over the "arithmetic" or "geometric" mean, "min" or "max" of the two entropies.

    See `label_scores` for the other options.
    """
    table = tabulate(labels_true, labels_pred, noise, ignore_true_noise)
    return information.normalized_mutual_info(table, average_method)


def adjusted_mutual_info_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike,
    *,
    average_method: str = "arithmetic",
    noise: str = "cluster",
    ignore_true_noise: bool = False,
) -> float:
    """`normalized_mutual_info_score` corrected for chance (Vinh, Epps and Bailey), with the same options."""
    table = tabulate(labels_true, labels_pred, noise, ignore_true_noise)
    return information.adjusted_mutual_info(table, average_method)


def label_scores(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise: str = "cluster", ignore_true_noise: bool = False
) -> dict[str, float]:
    """Every score against known classes, from one pass over the labels.

    Parameters
    ----------
    labels_true, labels_pred : array of shape (rows,)
        Numbers or text. The number -1 is noise.
    noise : {"cluster", "singletons", "drop"}
        Predicted noise counts as one ordinary cluster, as in scikit-learn; or as one cluster for each row;
        or its rows are left out.
    ignore_true_noise : bool
        Leave out the rows whose true label is -1, which otherwise form an ordinary class.
    """
    table = tabulate(labels_true, labels_pred, noise, ignore_true_noise)
    return {name: score(table) for name, score in SCORES.items()}
