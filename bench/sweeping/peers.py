"""The fastest peer of each workload. A function takes the rows and our settings, and gives a name and a call.

Whatever a peer needs converted is converted here, before the clock starts.
"""

from functools import partial

import dbscan
import fastcluster
import genieclust
import numpy as np
import pydpc
import quitefastmst
import skfuzzy
from kmodes.kmodes import KModes
from kmodes.kprototypes import KPrototypes
from sklearn import cluster, metrics, neighbors
from suite.workloads import N_NEIGHBORS, ROUNDS, feed

_TREE_COLUMNS = range(2, 21)  # what the compiled trees take


def _neighbors(X, settings):
    if X.shape[1] in _TREE_COLUMNS:
        return "quitefastmst", partial(quitefastmst.knn_euclid, X, N_NEIGHBORS)
    return "scikit-learn", lambda: neighbors.NearestNeighbors(n_neighbors=N_NEIGHBORS).fit(X).kneighbors()


def _neighbors_alone(X, settings):
    name, call = _neighbors(X, settings)
    return f"{name}, neighbours alone", call


def _same_name(estimator, X, settings):
    return "scikit-learn", partial(estimator(**settings).fit, X)


def _dbscan(X, settings):
    if X.shape[1] in _TREE_COLUMNS:
        return "dbscan", partial(dbscan.DBSCAN, X.astype(np.float64), **settings)
    return _same_name(cluster.DBSCAN, X, settings)


def _fastcluster(function, method, X, settings):
    return "fastcluster", partial(function, X, method)


def _single(X, settings):
    # A new model each time, as a fitted one keeps its tree.
    return "genieclust", lambda: genieclust.Genie(settings["n_clusters"], gini_threshold=1).fit(X)


def _fuzzy(X, settings):
    return "scikit-fuzzy", partial(skfuzzy.cmeans, X.T, settings["n_clusters"], 2, 0, ROUNDS, seed=0)


def _mini_batches(X, settings):
    model = partial(cluster.MiniBatchKMeans, settings.get("n_clusters", 30), random_state=0)
    return "MiniBatchKMeans", lambda: feed(model(), X)


def _kmodes(X, settings):
    return "kmodes", partial(KModes(settings["n_clusters"]).fit, X)


def _kprototypes(X, settings):
    model = KPrototypes(settings["n_clusters"], random_state=0)
    return "kmodes", partial(model.fit, X, categorical=settings["categorical"])


def _pydpc(X, settings):
    return "pydpc", partial(pydpc.Cluster, X.astype(np.float64), fraction=0.02, autoplot=False)


def _function(name, X, settings):
    return "scikit-learn", partial(getattr(metrics, name), X, **settings)


def _agreement(name, labels, settings):
    return "scikit-learn", partial(getattr(metrics, name), *labels)


PEERS = {
    "density-peaks": _neighbors_alone,
    "knn_graph": _neighbors,
    "kmeans": partial(_same_name, cluster.KMeans),
    "kmeans, 20 rounds": partial(_same_name, cluster.KMeans),
    "bisecting-kmeans": partial(_same_name, cluster.BisectingKMeans),
    "dbscan": _dbscan,
    "agglomerative, ward": partial(_fastcluster, fastcluster.linkage_vector, "ward"),
    "agglomerative, average": partial(_fastcluster, fastcluster.linkage, "average"),
    "agglomerative, single": _single,
    "fuzzy-cmeans": _fuzzy,
    "kmodes": _kmodes,
    "kprototypes": _kprototypes,
    "dpc": _pydpc,
}
PEERS |= dict.fromkeys(("cw-stream", "hpstream", "castream"), _mini_batches)
PEERS |= {
    name: partial(_function, name)
    for name in ("pairwise_distances", "silhouette_score", "calinski_harabasz_score")
}
PEERS |= {name: partial(_agreement, name) for name in ("adjusted_rand_score", "adjusted_mutual_info_score")}
