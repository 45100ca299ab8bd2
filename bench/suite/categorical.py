"""Time, peak memory and cost of the categorical methods, with kernels already compiled."""

import numpy as np

import peakwise as pw

from .data import mixture


def planted(n_rows, n_columns, n_clusters, *, n_values=5, fidelity=0.8, seed=0, truth=None):
    """Codes in which each cell copies its cluster's pattern with this chance, and each row's cluster."""
    random = np.random.default_rng(seed)
    patterns = random.integers(n_values, size=(n_clusters, n_columns))
    truth = random.integers(n_clusters, size=n_rows) if truth is None else truth
    X = patterns[truth]
    is_random = random.random(X.shape, np.float32) >= fidelity
    X[is_random] = random.integers(n_values, size=np.count_nonzero(is_random))
    return X, truth


def mixed(n_rows, n_columns, n_clusters, *, fidelity=0.6, separation=5, seed=0):
    """Floats, of which the second half of the columns are codes; their positions; and each row's cluster."""
    numbers, truth = mixture(n_rows, n_columns // 2, n_clusters, seed, separation)
    codes = planted(n_rows, n_columns // 2, n_clusters, fidelity=fidelity, seed=seed + 1, truth=truth)[0]
    return np.hstack([numbers, codes]), list(range(n_columns // 2, n_columns)), truth


def _require(device):
    try:
        pw.HCAS(device=device).fit([[0], [1]])
    except RuntimeError as error:
        raise NotImplementedError from error  # asv skips the case


class Categories:
    params = (["HCAS", "KModes", "ROCK", "MGR", "MTMDP", "MNIG"], [1_000, 1_000_000], ["cpu", "cuda"])
    param_names = ("method", "rows", "device")
    timeout = 300

    def setup(self, method, n_rows, device):
        _require(device)
        self.X = planted(n_rows, 20, 5)[0]
        self.model = getattr(pw, method)(device=device, **({} if method == "HCAS" else {"n_clusters": 5}))
        self.model.fit(self.X[:1000]).predict(self.X[:10])

    def time_fit(self, *case):
        self.model.fit(self.X)

    def peakmem_fit(self, *case):
        self.model.fit(self.X)


class KPrototypes:
    params = ([1_000, 1_000_000], ["cpu", "cuda"])
    param_names = ("rows", "device")
    timeout = 300

    def setup(self, n_rows, device):
        _require(device)
        self.X, categorical, _ = mixed(n_rows, 20, 10)
        self.model = pw.KPrototypes(10, categorical=categorical, random_state=0, device=device)
        self.model.fit(self.X[:1000])

    def time_fit(self, *case):
        self.model.fit(self.X)

    def track_cost(self, *case):
        return self.model.fit(self.X).cost_ / len(self.X)

    track_cost.unit = "per row"
