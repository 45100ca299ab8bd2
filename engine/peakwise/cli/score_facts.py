"""The scores that commands report."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peakwise import metrics
from peakwise.cli.facts import Fact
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
    if (n_unknown := int(count_labels(truth.classes)[0])) == len(labels):
        return [("ARI", f"none, because {truth.name} is empty")]
    scores = metrics.label_scores(truth.classes, labels, noise=noise, ignore_true_noise=True)
    texts = {heading: f"{scores[name]:.4f}" for name, heading in _HEADINGS.items()}
    texts["ARI"] += f" against {truth.name}"
    if n_unknown:
        texts["ARI"] += f" (not scored: {count(n_unknown, 'row')} where it is missing)"
    return list(texts.items())


def describe_agreement_briefly(truth: Truth, labels: NDArray[Any]) -> list[Fact]:
    first, *others = describe_agreement(truth, labels)
    text = ", ".join(f"{heading} {value}" for heading, value in others if heading in _IN_BRIEF)
    if labels.min() < 0:
        text += f"; noise is {NOISE_RULES['cluster']}"
    return [first, ("Scores", text)] if others else [first]


def describe_separation(
    X: NDArray[Any], labels: NDArray[Any], noise: str, most_rows: int, metric: dict[str, Any], **machine: Any
) -> list[Fact]:
    n_scored = len(labels) - (int(count_labels(labels)[0]) if noise == "drop" else 0)
    sample = most_rows if n_scored > most_rows else None
    text = f"{metrics.silhouette_score(X, labels, noise=noise, sample_size=sample, **metric, **machine):.4f}"
    facts = [("Silhouette", f"{text} among {sample:,} random rows (see --sample)" if sample else text)]
    if metric["metric"] in ("euclidean", "sqeuclidean"):
        options = {"noise": noise, "device": machine["device"], "n_jobs": machine["n_jobs"]}
        facts.append(("Calinski-Harabasz", f"{metrics.calinski_harabasz_score(X, labels, **options):.6g}"))
    return facts
