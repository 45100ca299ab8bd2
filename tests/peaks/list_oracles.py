"""The variants that rest on neighbour lists, as dense and plain as their definitions. Each gives labels."""

import itertools
import math
from collections import deque

import numpy as np
from scipy.optimize import brentq
from scipy.sparse.csgraph import connected_components, csgraph_from_dense, shortest_path
from scipy.special import logsumexp

from tests import oracles


class Dense:
    def __init__(self, X, k):
        self.n, self.k = len(X), min(k, len(X) - 1)
        self.d = np.sqrt(oracles.squared_distances(X))
        self.floor = self.d[self.d > 0].min()
        self.all_r, self.all_knn = oracles.nearest_rows(X, self.n - 1)
        self.r, self.knn = self.all_r[:, : self.k], self.all_knn[:, : self.k]
        self.mean = np.maximum(self.r.cumsum(axis=1)[:, -1] / self.k, self.floor)
        self.lists = np.zeros((self.n, self.n), bool)
        np.put_along_axis(self.lists, self.knn, True, axis=1)
        self.joined = self.lists | self.lists.T


def descending(values):
    return np.argsort(-values, kind="stable")


def ranks(values):
    return descending(values).argsort()


def link(d, rho):
    order, delta, parent = descending(rho), np.zeros(len(rho)), np.full(len(rho), -1)
    for place, row in enumerate(order[1:], start=1):
        parent[row] = order[d[row, order[:place]].argmin()]
        delta[row] = d[row, parent[row]]
    delta[order[0]] = delta.max()
    return delta, parent


def top(rho, delta, gamma, c):
    first, *others = descending(rho)
    others = np.array([row for row in others if delta[row] > 0], int)
    return sorted([first, *others[descending(gamma[others])[: c - 1]]], key=ranks(rho).__getitem__)


def follow(parent, centers):
    labels = np.full(len(parent), -1)
    labels[centers] = np.arange(len(centers))
    while (labels < 0).any():
        labels = np.where(labels < 0, labels[parent], labels)
    return labels


def classic(d, rho, c):
    delta, parent = link(d, rho)
    return follow(parent, top(rho, delta, rho * delta, c))


def paths(lengths):
    return shortest_path(csgraph_from_dense(lengths, null_value=np.inf), "D")


def fastdpeak(X, c, k=11):
    g = Dense(X, k)
    return classic(g.d, 1 / np.maximum(g.r[:, -1], g.floor), c)


def fastdp(X, c, k=30):
    g = Dense(X, k)
    return classic(g.d, 1 / g.mean, c)


def ndpc(X, c, k=20):
    g = Dense(X, k)
    return classic(g.d, g.lists.sum(axis=0), c)


def ndpc_ac(X, c, k=20):
    g, labels = Dense(X, k), ndpc(X, 3 * c, k)
    while len(names := np.unique(labels)) > c:
        pairs = list(itertools.combinations(names, 2))
        blocks = [np.ix_(labels == u, labels == v) for u, v in pairs]
        links = [(g.lists[block].sum() + g.lists.T[block].sum()) / g.d[block].size for block in blocks]
        u, v = pairs[np.argmax(links) if max(links) else np.argmin([g.d[block].min() for block in blocks])]
        labels[labels == v] = u
    return labels


def natural(X):
    knn, before = Dense(X, 1).all_knn, None
    for k in range(1, len(X)):
        unnamed = len(X) - len(np.unique(knn[:, :k]))
        if unnamed in (0, before):
            break
        before = unnamed
    return k


def rnn_peaks(X):
    """The distances between local peaks, their densities, and each row's peak."""
    g = Dense(X, natural(X))
    rho = (g.lists * np.exp(-g.d / max(g.r.mean(), g.floor))).sum(axis=0)
    steps = np.where(g.joined, g.d, np.inf)
    uphill = np.where(ranks(rho) < ranks(rho)[:, None], steps, np.inf)
    peaks = np.flatnonzero(uphill.min(axis=1) == np.inf)
    between = paths(steps)[np.ix_(peaks, peaks)]
    apart = 2 * between[between < np.inf].max() + g.d[np.ix_(peaks, peaks)]
    return np.where(between < np.inf, between, apart), rho[peaks], follow(uphill.argmin(axis=1), peaks)


def rnn_dpc(X, c):
    between, rho, owners = rnn_peaks(X)
    return classic(between, rho, c)[owners]


def dpc_knn(X, c, k=None):
    g = Dense(X, k or max(1, math.floor(0.02 * len(X) + 0.5)))
    squares = (g.r**2).mean(axis=1)
    delta, parent = link(g.d, -squares)
    return follow(parent, top(-squares, delta, np.log(np.maximum(delta, 1e-300)) - squares, c))


def relative_dpc(X, c, k=20):
    g = Dense(X, k)
    delta, parent = link(g.d, 1 / g.mean)
    eta = (g.lists & (parent == np.arange(g.n)[:, None])).sum(axis=1)
    return follow(parent, top(1 / g.mean, delta, (eta + 1) * delta, c))


def rdpc_dss(X, c, k=10):
    g = Dense(X, k)
    d = paths(np.where(g.joined, 2 ** np.minimum(g.d / g.r.mean(), 60) - 1, np.inf))
    d[d == np.inf] = 2 * d[d < np.inf].max()
    pairs = np.sort(d[np.triu_indices(g.n, 1)])
    dc = pairs[max(int(0.02 * len(pairs) + 0.5), 1) - 1] or pairs[pairs > 0][0]
    return classic(d, np.exp(-((d / dc) ** 2)).sum(axis=1) - 1, c)


def dpc_dbfn(X, c, k=20, noise=None):
    g = Dense(X, k)
    rho, (delta, parent) = np.maximum(1 - g.mean, 0), link(g.d, -g.mean)
    delta[parent < 0] = g.d[parent < 0].max()
    gamma = rho**2 * delta
    centers = sorted(top(-g.mean, delta, gamma, c), key=lambda row: -gamma[row])
    labels = np.full(g.n, -1)
    labels[centers] = range(c)
    for label, center in enumerate(centers):
        queue = [row for row in g.knn[center] if row not in centers]
        labels[queue] = label
        while queue:
            reached = [row for row in g.knn[queue.pop()] if labels[row] < 0 and rho[row] > rho.mean()]
            labels[reached] = label
            queue += reached
    means = [np.sort(g.d[:, labels == label], axis=1)[:, :k].mean(axis=1) for label in range(c)]
    labels = np.where(labels < 0, np.argmin(means, axis=0), labels)
    if noise:
        labels[(rho < rho.mean()) & (delta > noise * delta.var(ddof=1))] = -1
        labels[centers] = range(c)
    return labels


def shared_density(g):
    """The counts of shared rows for all pairs, and the density."""
    has = g.lists | np.eye(g.n, dtype=bool)
    counts, lengths = has.astype(float) @ has.T, (has * g.d) @ has.T
    similarity = counts**2 / np.maximum(lengths + lengths.T, g.floor)
    return counts, (similarity * (g.lists & g.lists.T)).sum(axis=1)


def vote(all_knn, labels, width):
    labels = labels.copy()
    while len(left := np.flatnonzero(labels < 0)):
        votes = (labels[all_knn[left, :width], None] == np.arange(labels.max() + 1)).sum(axis=1)
        width += votes.max() == 0
        for voter, label in np.argwhere(votes == max(votes.max(), 1)):
            labels[left[voter]] = label
    return labels


def snn_dpc(X, c, k=15):
    g = Dense(X, k - 1)
    (counts, rho), w = shared_density(g), g.mean * g.k
    delta, _ = link(g.d * (w[:, None] + w), rho)
    queue, labels = deque(sorted(top(rho, delta, rho * delta, c))), np.full(g.n, -1)
    labels[list(queue)] = range(c)
    while queue:
        a = queue.popleft()
        for b in g.knn[a]:
            if labels[b] < 0 and counts[a, b] >= k / 2:
                labels[b] = labels[a]
                queue.append(b)
    return vote(g.all_knn, labels, g.k)


def lgd(X, c, k=10, tau=0.55):
    g = Dense(X, k)
    edges = g.joined & (g.d > 0)
    a = edges.sum(axis=1) ** 2 / np.maximum((edges * g.d**2).sum(axis=1), 1e-300)
    gap = a / np.maximum((edges * a).max(axis=1), 1e-300)
    core = gap >= tau
    rejects = g.d >= np.where(edges & ~core, g.d, np.inf).min(axis=1)[:, None]
    parts = connected_components(edges & core & core[:, None] & ~(rejects & rejects.T))[1]
    sizes = np.bincount(parts, core)
    if (sizes > 0).sum() < c:
        return None
    labels = np.full(g.n, -1)
    for label, part in enumerate(descending(sizes)[:c]):
        labels[parts == part] = label
    uphill = np.where(edges & (gap > gap[:, None]), g.d, np.inf)
    nearest = np.where(labels >= 0, g.d, np.inf).argmin(axis=1)
    parent = np.where(uphill.min(axis=1) < np.inf, uphill.argmin(axis=1), nearest)
    while (labels < 0).any():
        labels = np.where(labels < 0, labels[parent], labels)
    return labels


def dlore_dpc(X, c, alpha=0.0):
    g = Dense(X, natural(X))
    rho, rep = 1 / Dense(X, g.lists.sum(axis=0).max()).mean, np.full(g.n, -1)
    rank = ranks(rho)
    for p in descending(rho):
        members = [p, *g.knn[p]]
        h = min(members, key=rank.__getitem__)
        rep[h] = h if rep[h] < 0 else rep[h]
        for x in members:
            if rep[x] < 0 or g.d[x, rep[h]] < g.d[x, rep[x]]:
                rep[x] = rep[h]
            rep[rep == x] = rep[x]
    dense = rho >= (np.sort(rho)[int(alpha * g.n) - 1] if int(alpha * g.n) else 0)
    cores = np.flatnonzero((rep == np.arange(g.n)) & dense)
    owner = g.d[:, cores].argmin(axis=1)[rep]
    members = (owner == np.arange(len(cores))[:, None]) & dense
    reached = 1.0 * (members | (members @ g.lists))
    between, overlap = g.d[np.ix_(cores, cores)], (reached @ reached.T) * ((reached * rho) @ reached.T)
    lengths = np.where(overlap > 0, between / np.maximum(overlap, 1e-300), between.max())
    return classic(paths(lengths), rho[cores], c)[owner]


def dadc(X, k=None, threshold=0.6, merge=True):
    g = Dense(X, k or len(X) // 20)
    den = 1 / g.mean
    D = den + (g.lists * (den <= den[:, None]) * den / np.maximum(g.d, g.floor)).sum(axis=1)
    (delta, parent), rank = link(g.d, D), ranks(D)
    labels = follow(
        parent, [row for row in descending(D) if rank[row] < rank[g.knn[row]].min() and delta[row]]
    )

    def s(values):
        return 1 / np.sqrt(((values - values.mean()) ** 2).sum())

    def measures(u, v):
        a, b, both = D[labels == u], D[labels == v], np.isin(labels, (u, v))
        x, y = ((labels[g.knn[both]] == label).sum(axis=1) for label in (u, v))
        cds = 2 * both.sum() * s(D[both]) / (s(a) + s(b)) if np.ptp(a) and np.ptp(b) else 0
        ids = 2 * np.sqrt(a.mean() * b.mean()) / (a.mean() + b.mean())
        return ids, (2 * np.sqrt(x * y) / np.maximum(x + y, 1)).mean(), cds

    def products(ids, ccd, cds):
        return ids * ccd + ccd * cds + cds * ids

    while merge and len(names := np.unique(labels)) > 2:
        pairs = list(itertools.combinations(names, 2))
        table = np.array([measures(*pair) for pair in pairs])
        scores = np.where(table[:, 1] > 0, products(*table.T), 0)
        if scores.max() <= threshold * products(*table.max(axis=0)):
            break
        u, v = pairs[scores.argmax()]
        labels[labels == v] = u
    return labels


def pak(g, dimension):
    """Each row's log density and number of neighbours."""
    volumes = np.pi ** (dimension / 2) / math.gamma(dimension / 2 + 1) * g.r**dimension
    F, reach = np.empty(g.n), np.full(g.n, g.k - 1)
    for i in range(g.n):
        k = np.arange(3, g.k)
        own, other = volumes[i, k - 1], volumes[g.knn[i, k], k - 1]
        with np.errstate(all="ignore"):
            differs = -2 * k * np.log(4 * own * other / (own + other) ** 2) > 23.928
        k = reach[i] = k[differs][0] if differs.any() else g.k - 1
        shells, steps = np.diff(volumes[i, :k], prepend=0), np.arange(1, k + 1)
        F[i] = np.log(k / max(volumes[i, k - 1], volumes.max() * (g.floor / g.r.max()) ** dimension))
        if shells.all():
            F[i] = _best_level(shells, steps)
    return F, reach


def _best_level(shells, steps):
    def level(a):
        return np.log(len(steps)) - logsumexp(a * steps, b=shells)

    return level(brentq(lambda a: (steps * (1 - shells * np.exp(level(a) + a * steps))).sum(), -6, 6))


def dpa(X, dimension, z=1.0, k=None):
    """With the halo as -1."""
    g = Dense(X, k or min(100, len(X) // 2))
    F, reach = pak(g, dimension)
    e = np.sqrt((4 * reach + 2) / (reach * (reach - 1)))
    rank, near = ranks(F - e), np.zeros_like(g.lists)
    np.put_along_axis(near, g.knn, np.arange(g.k) < reach[:, None], axis=1)
    centers = [i for i in descending(F) if not ((near[i] | near[:, i]) & (rank < rank[i])).any()]
    labels, saddles = follow(link(g.d, F - e)[1], centers), {}
    for i in descending(F - e):
        foreign = [j for j in g.knn[i, : reach[i]] if labels[j] != labels[i] and j not in centers]
        if foreign and i not in centers:
            back = [row for row in g.knn[foreign[0]] if labels[row] == labels[i]]
            if not back or back[0] == i:
                saddles.setdefault(frozenset((labels[i], labels[foreign[0]])), i)
    while weak := [
        pair
        for pair, s in saddles.items()
        if any(F[centers[u]] - F[s] < z * (e[centers[u]] + e[s]) for u in pair)
    ]:
        kept, gone = sorted(max(weak, key=lambda pair: F[saddles[pair]]))
        labels[labels == gone] = kept
        moved = [(frozenset(kept if u == gone else u for u in pair), s) for pair, s in saddles.items()]
        saddles = {pair: s for pair, s in sorted(moved, key=lambda item: F[item[1]]) if len(pair) == 2}
    highest = [max((F[s] for pair, s in saddles.items() if u in pair), default=-np.inf) for u in labels]
    return np.where(highest > F, -1, labels)


def tomato(X, c, k=10):
    g = Dense(X, k)
    F = -X.shape[1] / 2 * np.log(np.maximum((g.r**2).mean(axis=1), g.floor**2))
    rank = ranks(F)
    parent = np.where(g.joined | np.eye(g.n, dtype=bool), rank, g.n).argmin(axis=1)
    peaks = [row for row in descending(F) if parent[row] == row]
    basins, edges = follow(parent, peaks), np.argwhere(g.joined)
    edges = edges[basins[edges[:, 0]] < basins[edges[:, 1]]]

    def sweep(tau):
        groups, prominences = np.arange(len(peaks)), np.full(len(peaks), np.inf)
        for ends in edges[descending(F[edges].min(axis=1))]:
            high, low = sorted(groups[basins[ends]])
            if high != low and F[peaks[low]] - F[ends].min() <= tau:
                groups[groups == low], prominences[low] = high, F[peaks[low]] - F[ends].min()
        return groups, prominences

    return sweep(np.append(np.sort(sweep(np.inf)[1])[::-1], -1)[c])[0][basins]
