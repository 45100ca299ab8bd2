"""The stream methods in plain NumPy, and streams to try them on."""

import numpy as np
from scipy.spatial.distance import cdist


def memberships(X, centers, m):
    squares = cdist(X, centers, "sqeuclidean")
    with np.errstate(all="ignore"):
        shares = 1 / ((squares[:, :, None] / squares[:, None, :]) ** (1 / (m - 1))).sum(axis=2)
    on_center = squares == 0
    is_on = on_center.any(axis=1)
    shares[is_on] = on_center[is_on] / on_center[is_on].sum(axis=1, keepdims=True)
    return shares


def fuzzy_rounds(X, weights, centers, m, n_rounds):
    for _ in range(n_rounds):
        shares = weights[:, None] * memberships(X, centers, m) ** m
        centers = shares.T @ X / shares.sum(axis=0)[:, None]
    return centers


def hpstream(rows, clusters, k, n_dimensions, fading, now, spread=2):
    """Each cluster is a dictionary with a number, a last row, and faded sums of 1, x and x²."""

    def variances(sums):
        return np.maximum(sums[2] / sums[0] - (sums[1] / sums[0]) ** 2, 0)

    next_number, usual = len(clusters), 0
    for time, row in enumerate(rows, start=now):
        powers = np.array([np.ones(len(row)), row, row**2])
        for cluster in clusters:
            cluster["sums"] = cluster["sums"] * fading
        tried = np.array([variances(cluster["sums"] + powers) for cluster in clusters])
        chosen = tried <= np.sort(tried.ravel())[n_dimensions * len(clusters) - 1]
        alive = [(cluster, own) for cluster, own in zip(clusters, chosen, strict=True) if own.any()]
        gaps = [np.abs(row - cluster["sums"][1] / cluster["sums"][0])[own].mean() for cluster, own in alive]
        squares = np.array([variances(cluster["sums"])[own].mean() for cluster, own in alive])
        weights, best = np.array([cluster["sums"][0, 0] for cluster, _ in alive]), np.argmin(gaps)
        square = (
            squares[best] if weights[best] >= 10 else max(squares[best], squares @ weights / weights.sum())
        )
        usual = square if weights[best] >= 10 else usual
        if all(cluster["sums"][0, 0] < 10 for cluster in clusters):
            square = max(square, usual)
        clusters = [cluster for cluster, _ in alive]
        if gaps[best] > spread * np.sqrt(square):
            clusters.append({"number": next_number, "sums": 0})
            best, next_number = -1, next_number + 1
        clusters[best].update(sums=clusters[best]["sums"] + powers, last=time)
        yield clusters[best]["number"]
        clusters = sorted(clusters, key=lambda cluster: cluster["last"])[-k:]


def far_centers(k, n_columns=10, seed=0):
    return np.random.default_rng(seed).uniform(-20, 20, (k, n_columns))


def blobs(centers, n_rows, seed=0):
    random = np.random.default_rng(seed)
    truth = random.integers(len(centers), size=n_rows)
    return centers[truth] + random.normal(size=(n_rows, centers.shape[1])), truth
