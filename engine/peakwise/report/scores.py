"""The scores on a page."""

from typing import Any, NamedTuple

import numpy as np

from peakwise_kernels import Array

from ..metrics import calinski_harabasz_score, label_scores
from ..metrics.labels import encode_labels
from ..plot.axes import counted
from ..plot.inputs import Points
from ..plot.silhouettes import Silhouettes

_AGREEMENTS = {
    "adjusted_rand": "Adjusted Rand index",
    "adjusted_mutual_info": "Adjusted mutual information",
    "normalized_mutual_info": "Normalised mutual information",
    "pair_f1": "Pair F1",
    "matched_accuracy": "Matched accuracy",
    "purity": "Purity",
}


class Score(NamedTuple):
    name: str
    value: str
    remark: str = ""


def score_separation(model: Any, points: Points, labels: Array, found: Silhouettes) -> list[Score]:
    if not len(found.values):
        return [Score("Silhouette", "none", "needs two clusters, and more rows than clusters")]
    scores = [Score("Silhouette", f"{found.values.mean():.3f}", "; ".join(found.notes) or "all rows")]
    if points.metric in ("euclidean", "sqeuclidean"):
        value = calinski_harabasz_score(
            points.X, labels, noise="drop", device=model.device, n_jobs=model.n_jobs
        )
        remark = "all rows but noise" if labels.min() < 0 else "all rows"
        scores.append(
            Score("Calinski-Harabasz", f"{value:,.0f}" if 1e3 < value < 1e12 else f"{value:.4g}", remark)
        )
    return scores


def score_agreement(name: str, classes: Any, labels: Array) -> list[Score]:
    n_unknown = int(np.count_nonzero(encode_labels(classes, "truth")[1]))
    if n_unknown == len(labels):
        return [Score(_AGREEMENTS["adjusted_rand"], "none", f"{name} is empty")]
    values = label_scores(classes, labels, ignore_true_noise=True)
    remarks = [f"against {name}"] + ["noise counts as one cluster"] * bool(labels.min() < 0)
    remarks += [f"without {counted(n_unknown, 'row')} of no class"] * bool(n_unknown)
    first, *others = (Score(heading, f"{values[key]:.4f}") for key, heading in _AGREEMENTS.items())
    return [first._replace(remark="; ".join(remarks)), *others]
