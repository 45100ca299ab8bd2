"""Chooses how neighbours are searched, from the data's shape alone, so that every machine agrees."""

from peakwise_kernels import Array, Backend, Index, Metric

SEARCHES = ("auto", "exact")


def build_index(backend: Backend, X: Array, metric: Metric) -> Index:
    # A tree costs a little where it cannot prune and gains much where it can: only few wide rows go without.
    n_rows, n_columns = X.shape
    return backend.build_index(
        X, "kdtree" if n_columns <= 16 or n_rows >= 200 * n_columns else "tiles", metric
    )


def require_graph_memory(backend: Backend, X: Array, k: int) -> None:
    n_bytes = len(X) * k * (X.itemsize + 4) + 2 * X.nbytes
    backend.require_memory(n_bytes, f"Ask for fewer than {k:,} neighbours, or pass fewer rows or float32.")
