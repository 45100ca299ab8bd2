"""The methods in plain NumPy, with a matrix of all pairs wherever that is simplest, and tables to try."""

from pathlib import Path

import numpy as np
import pytest

TIE = 1e-9
PUBLISHED = Path(__file__).resolve().parents[3] / "shared" / "data" / "categorical"


def published(name, *, complete=False):
    if not (paths := list(PUBLISHED.glob(f"{name}.csv*"))):
        pytest.skip("the published sets are not here")
    rows = np.loadtxt(paths[0], str, delimiter=",", skiprows=1)
    rows = rows[(rows != "?").all(axis=1)] if complete else rows
    return rows[:, :-1], rows[:, -1]


def planted(n_rows, n_columns=12, k=3, *, n_values=5, fidelity=0.8, seed=0):
    random = np.random.default_rng(seed)
    truth, shape = random.integers(k, size=n_rows), (n_rows, n_columns)
    X = random.integers(n_values, size=(k, n_columns))[truth]
    return np.where(random.random(shape) < fidelity, X, random.integers(n_values, size=shape)), truth


def awkward(seed):
    """A small table that is full of ties."""
    random = np.random.default_rng(seed)
    n_rows, n_columns, k, n_values = random.integers([12, 1, 1, 2], [90, 9, 5, 6])
    return planted(n_rows, n_columns, k, n_values=n_values, fidelity=random.random(), seed=seed)[0]


def noise_apart(labels):
    return np.where(labels < 0, labels.max() + 1 + np.arange(len(labels)), labels)


def first_best(scores):
    return int(np.argmax(np.ravel(scores) >= np.max(scores) - TIE))


def entropy(*columns):
    shares = np.unique(np.column_stack(columns), axis=0, return_counts=True)[1] / len(columns[0])
    return -(shares * np.log2(shares)).sum()


def numbered(groups, n_rows):
    labels = np.full(n_rows, -1)
    for label, rows in enumerate(sorted((rows for rows in groups if len(rows) > 1), key=min)):
        labels[rows] = label
    return labels


def best_pair(groups, score):
    pairs = [(p, q) for p in range(len(groups)) for q in range(p + 1, len(groups))]
    scores = [score(groups[p], groups[q]) for p, q in pairs]
    return (*pairs[first_best(scores)], max(scores)) if pairs else (0, 0, -np.inf)


def hcas(X, threshold=None):
    """The labels, the mean similarity, and which rows were on a boundary."""
    n, weights = len(X), np.array([entropy(column) for column in X.T])
    similarity = (X[:, None] == X) @ (weights / weights.sum())
    mean = similarity[np.triu_indices(n, 1)].mean()
    mu = mean if threshold is None else threshold
    excess = (similarity - mu) * (1 - np.eye(n))

    def surpluses(groups):
        return np.column_stack([excess[:, rows].sum(axis=1) for rows in groups])

    def groups_of(labels):
        return [np.flatnonzero(labels == label) for label in np.unique(labels)]

    def total(groups):
        return sum(excess[np.ix_(rows, rows)].sum() for rows in groups) / n**2

    members = np.zeros((0, n), bool)
    for row in range(n):
        if not members[:, row].any():
            members = np.vstack([members, similarity[row] >= mu - TIE])
    groups = groups_of(np.array(list(map(first_best, np.where(members.T, surpluses(members), -np.inf)))))
    for _ in range(50):
        while (pair := best_pair(groups, lambda p, q: similarity[np.ix_(p, q)].mean()))[2] >= mu - TIE:
            groups[pair[0]] = np.append(groups[pair[0]], groups.pop(pair[1]))
        scores, moved = surpluses(groups), np.empty(n, int)
        for label, rows in enumerate(groups):
            for row in rows:
                gains = scores[row].max() > max(scores[row, label], 0) + TIE
                moved[row] = first_best(scores[row]) if gains else label
        if total(groups_of(moved)) <= total(groups) + 1e-12:
            break
        groups = groups_of(moved)
    return numbered(groups, n), mean, members.sum(axis=0) > 1


def jaccard_neighbors(X, Y, theta):
    """NaN is missing."""
    shared = (X[:, None] == Y).sum(axis=2)
    union = (X == X).sum(axis=1)[:, None] + (Y == Y).sum(axis=1) - shared
    return shared / np.maximum(union, 1) >= theta - TIE


def rock(X, k, theta):
    adjacency = jaccard_neighbors(X, X, theta) * (1 - np.eye(len(X)))
    links, power = adjacency @ adjacency, 1 + 2 * (1 - theta) / (1 + theta)
    members = np.eye(len(X))
    while len(members) > k:
        sizes, totals = members.sum(axis=1), np.triu(members @ links @ members.T, 1)
        if not totals.any():
            break
        goodness = totals / ((sizes[:, None] + sizes) ** power - sizes[:, None] ** power - sizes**power)
        kept, taken = divmod(first_best(goodness), len(members))
        members[kept] += members[taken]
        members = np.delete(members, taken, axis=0)
    return numbered(list(map(np.flatnonzero, members)), len(X))


def kmodes(X, k):
    """The labels and the modes, from Cao's start."""
    density, seeds = (X[:, None] == X).sum(axis=(1, 2)), []
    while len(seeds) < k:
        seeds.append((density * ((X[:, None] != X[seeds]).sum(axis=2).min(axis=1) if seeds else 1)).argmax())
    modes, labels = X[seeds], None
    while not np.array_equal(labels, nearest := (X[:, None] != modes).sum(axis=2).argmin(axis=1)):
        labels = nearest
        for label in np.unique(labels):
            modes[label] = [np.bincount(column).argmax() for column in X[labels == label].T]
    return labels, modes


def summed_entropy(X):
    return sum(map(entropy, X.T))


def _mean_over_others(X, score):
    """For each column that varies."""
    varying = [a for a in range(X.shape[1]) if len(set(X[:, a])) > 1]
    return {a: np.mean([score(X[:, a], X[:, b]) for b in varying if b != a] or [1], axis=0) for a in varying}


def _best_key(scores):
    return list(scores)[first_best(list(scores.values()))]


def _information(a, b):
    return entropy(a) + entropy(b) - entropy(a, b)


def mgr(X, k, min_fraction):
    labels = np.zeros(len(X), int)
    for label in range((k or len(X)) - 1):
        rest, least = X[labels == label], min_fraction * len(X)
        ratios = _mean_over_others(rest, lambda a, b: _information(a, b) / entropy(a))
        sizes = {a: {v: (rest[:, a] == v).sum() for v in np.unique(rest[:, a])} for a in ratios}
        eligible = {a: [v for v, n in sizes[a].items() if min(n, len(rest) - n) >= least] for a in ratios}
        if not any(eligible.values()):
            break
        a = _best_key({a: ratio for a, ratio in ratios.items() if eligible[a]})
        value = _best_key({v: -summed_entropy(rest[rest[:, a] == v]) for v in eligible[a]})
        labels[(labels == label) & (X[:, a] != value)] = label + 1
    return labels


def _divide(X, k, disorder, choose):
    labels = np.zeros(len(X), int)
    for new in range(1, k):
        leaves = {label: X[labels == label] for label in range(new)}
        if not (mixed := {label: disorder(Q) for label, Q in leaves.items() if (Q[0] != Q).any()}):
            break
        a, value = choose(leaves[label := _best_key(mixed)])
        labels[(labels == label) & (X[:, a] != value)] = new
    return labels


def mtmdp(X, k):
    def precisions(a, b):
        chance = ((a[:, None] == a) & (b[:, None] == b)).sum(axis=1) / (b[:, None] == b).sum(axis=1)
        return [chance[a == value].mean() for value in np.unique(a)]

    def choose(Q):
        means = _mean_over_others(Q, precisions)
        a = _best_key({a: np.mean(values) for a, values in means.items()})
        return a, np.unique(Q[:, a])[first_best(means[a])]

    return _divide(X, k, lambda Q: -(Q[:, None] == Q).mean(), choose)


def mnig(X, k):
    def choose(Q):
        a = _best_key(_mean_over_others(Q, lambda a, b: 2 * _information(a, b) / (entropy(a) + entropy(b))))
        sides = {v: (Q[Q[:, a] == v], Q[Q[:, a] != v]) for v in np.unique(Q[:, a])}
        return a, _best_key({v: -sum(len(side) * summed_entropy(side) for side in sides[v]) for v in sides})

    return _divide(X, k, summed_entropy, choose)
