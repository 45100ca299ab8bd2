"""Chooses how neighbours are searched, from the data alone, so that every machine agrees."""

from peakwise_kernels import Array, Backend, Index, Metric

SEARCHES = ("auto", "exact")
_FEW_COLUMNS = 11
_SAMPLE, _PROBES, _SPREAD_SAMPLE = 2048, 32, 256


def build_index(backend: Backend, X: Array, metric: Metric) -> Index:
    return backend.build_index(X, "kdtree" if _suits_a_tree(backend, X) else "tiles", metric)


def _suits_a_tree(backend: Backend, X: Array) -> bool:
    """A tree prunes by one column at a time, so neighbours must be near beside the widest column's spread."""
    if X.shape[1] <= _FEW_COLUMNS or len(X) < 2:
        return True
    xp = backend.xp
    sample = xp.ascontiguousarray(_thin(X, _SAMPLE))
    probes = xp.ascontiguousarray(_thin(sample, _PROBES))
    nearest = xp.sort(backend.distances(probes, sample), axis=1)[:, 1]
    columns = xp.sort(_thin(sample, _SPREAD_SAMPLE), axis=0)
    tail = len(columns) // 8  # outliers are left out of the spread
    return bool(xp.sort(nearest)[len(nearest) // 2] < 0.8 * (columns[-1 - tail] - columns[tail]).max())


def _thin(X: Array, at_most: int) -> Array:
    return X[:: -(-len(X) // at_most)]


def require_graph_memory(backend: Backend, X: Array, k: int) -> None:
    n_bytes = len(X) * k * (X.itemsize + 4) + 2 * X.nbytes
    backend.require_memory(n_bytes, f"Ask for fewer than {k:,} neighbours, or pass fewer rows or float32.")
