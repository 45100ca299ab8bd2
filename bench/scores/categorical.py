"""The categorical methods on the published sets, and their costs beside the kmodes package's."""

import numpy as np
from sklearn.metrics import adjusted_rand_score
from suite.categorical import mixed, planted
from suite.data import PUBLISHED

import peakwise as pw

from .tables import print_head, print_row


def published_sets():
    for path in sorted((PUBLISHED / "categorical").iterdir()):
        rows = np.loadtxt(path, str, delimiter=",", skiprows=1)
        yield path.name.partition(".")[0], np.where(rows[:, :-1] == "?", "", rows[:, :-1]), rows[:, -1]


def score(truth, labels):
    """Each noise row is a cluster of its own."""
    return adjusted_rand_score(truth, np.where(labels < 0, -1 - np.arange(len(labels)), labels))


def agreement():
    given = pw.KModes, pw.MGR, pw.MTMDP, pw.MNIG, pw.ROCK
    print_head("Set", "Classes", "HCAS finds", "HCAS", *(kind.__name__ for kind in given), "ROCK, theta 0.7")
    for name, X, truth in published_sets():
        hcas, k = pw.HCAS().fit(X), len(set(truth))
        models = [*(kind(k) for kind in given), pw.ROCK(k, theta=0.7)]
        scores = [score(truth, model.fit_predict(X)) for model in models]
        print_row(name, k, hcas.n_clusters_, score(truth, hcas.labels_), *scores)


def costs():
    from kmodes.kmodes import KModes
    from kmodes.kprototypes import KPrototypes

    print_head("Set", "k", "Cost", "kmodes package", "Difference")

    def compare(name, model, peer):
        gap = f"{model.cost_ / peer.cost_ - 1:+.2%}"
        print_row(name, model.n_clusters, f"{model.cost_:,.0f}", f"{peer.cost_:,.0f}", gap)

    sets = [(name, X, len(set(truth))) for name, X, truth in published_sets()]
    sets += [(f"planted, fidelity {f}", planted(10_000, 20, 10, fidelity=f)[0], 10) for f in (0.6, 0.3, 0)]
    for name, X, k in sets:
        compare(name, pw.KModes(k).fit(X), KModes(k).fit(X))
    X, categorical, _ = mixed(1500, 20, 10)
    peer = KPrototypes(10, random_state=0).fit(X, categorical=categorical)
    compare(
        "mixed", pw.KPrototypes(10, categorical=categorical, gamma=peer.gamma, random_state=0).fit(X), peer
    )


PARTS = {"categorical": agreement, "categorical-costs": costs}
