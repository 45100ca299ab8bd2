"""The scores that commands report."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peakwise import metrics
from peakwise.cli.facts import Fact, values_of
from peakwise.cli.summary import count
from peakwise.metrics.labels import count_labels

_HEADINGS = {
    "adjusted_rand": "ARI",
    "rand": "Rand",
    "fowlkes_mallows": "FMI",
    "pair_f1": "Pair F1",
    "adjusted_mutual_info": "AMI",
    "normalized_mutual_info": "NMI",
    "mutual_info": "MI, nats",
    "entropy": "Entropy, bits",
    "matched_accuracy": "Accuracy",
    "class_f": "Class F",
    "purity": "Purity",
    "mean_purity": "Mean purity",
}
_IN_BRIEF = ("AMI", "NMI", "Pair F1", "Accuracy", "Purity")
NOISE_RULES = {
    "cluster": "scored as one cluster",
    "singletons": "scored as a cluster each",
    "drop": "not scored",
}


class Truth(NamedTuple):
    name: str
    classes: NDArray[np.intp]  # -1 where the class is not known


def describe_agreement(truth: Truth, labels: NDArray[Any], noise: str = "cluster") -> list[Fact]:
    """Every score, on the rows whose class is known. The first also says which those are."""
    n_unknown = int(count_labels(truth.classes)[0])
    about = Fact("Truth", None, truth=truth.name, n_without_truth=n_unknown)
    if n_unknown == len(labels):
        return [about, Fact("ARI", f"none, because {truth.name} is empty", **dict.fromkeys(_HEADINGS))]
    scores = metrics.label_scores(truth.classes, labels, noise=noise, ignore_true_noise=True)
    first, *others = (
        Fact(heading, f"{scores[name]:.4f}", **{name: scores[name]}) for name, heading in _HEADINGS.items()
    )
    unscored = f" (not scored: {count(n_unknown, 'row')} where it is missing)" if n_unknown else ""
    first.text = f"{first.text} against {truth.name}{unscored}"
    return [about, first, *others]


def describe_agreement_briefly(truth: Truth, labels: NDArray[Any]) -> list[Fact]:
    about, first, *others = describe_agreement(truth, labels)
    text = ", ".join(f"{fact.heading} {fact.text}" for fact in others if fact.heading in _IN_BRIEF)
    if text and labels.min() < 0:
        text += f"; noise is {NOISE_RULES['cluster']}"
    return [about, first, Fact("Scores", text or None, **values_of(others))]


def describe_separation(
    X: NDArray[Any], labels: NDArray[Any], noise: str, most_rows: int, metric: dict[str, Any], **machine: Any
) -> list[Fact]:
    n_scored = len(labels) - (int(count_labels(labels)[0]) if noise == "drop" else 0)
    sample = most_rows if n_scored > most_rows else None
    score = metrics.silhouette_score(X, labels, noise=noise, sample_size=sample, **metric, **machine)
    among = f" among {sample:,} random rows (see --sample)" if sample else ""
    facts = [Fact("Silhouette", f"{score:.4f}{among}", silhouette=score, silhouette_sample=sample)]
    if metric["metric"] in ("euclidean", "sqeuclidean"):
        options = {"noise": noise, "device": machine["device"], "n_jobs": machine["n_jobs"]}
        score = metrics.calinski_harabasz_score(X, labels, **options)
        facts.append(Fact("Calinski-Harabasz", f"{score:.6g}", calinski_harabasz=score))
    return facts
