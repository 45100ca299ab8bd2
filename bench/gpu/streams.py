"""Fuzzy c-means, and CW-Stream in chunks large enough for a GPU, on rows that are on the device."""

from functools import partial

import peakwise as pw

from .harness import agreement


def run(bench):
    for n_rows, n_columns, k in [(10_000_000, 8, 64), (1_000_000, 128, 32)]:
        X, truth = bench.points(n_rows, n_columns, k)
        n_rounds = 2 if bench.is_rehearsal else 20
        fuzzy = pw.FuzzyCMeans(k, m=1.1, max_iter=n_rounds, tol=0, random_state=0)
        for model in (fuzzy, pw.CWStream(k, chunk_size=250_000, max_iter=n_rounds)):
            fit = partial(model.set_params(device="cuda").fit_predict, X)
            bench.measure(f"{type(model).__name__} {X.shape}, k = {k}", fit, partial(agreement, truth))
