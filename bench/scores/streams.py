"""The CW-Stream paper's experiment, and generated streams that change."""

from functools import partial

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from suite.data import _read_columns

import peakwise as pw

from .tables import ari, print_head, print_row

CHUNK, CHUNKS_PER_WINDOW = 1980, 5
METHODS = {
    "CWStream": pw.CWStream,
    "CWStream, restart=False": partial(pw.CWStream, restart=False),
    "HPStream": pw.HPStream,
    "CAStream": pw.CAStream,
    "MiniBatchKMeans": partial(MiniBatchKMeans, 8, random_state=0),
}


def numbers_in_unit_range(name, n_columns):
    columns = _read_columns(name)
    truth = np.unique(columns.pop("label"), return_inverse=True)[1]
    X = np.column_stack([values for values in columns.values() if values.dtype.kind in "iuf"][:n_columns])
    X = X.astype(np.float64)
    return (X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1e-300), truth


def label_chunks(model, chunks):
    return np.concatenate([model.partial_fit(chunk).labels_ for chunk in chunks])


def paper():
    """Rows come in the files' order, and keep the label that their chunk gave them."""
    for name, n_columns in [("kddcup99_10pct", None), ("covertype", 10)]:
        X, truth = numbers_in_unit_range(name, n_columns)
        size = CHUNK * CHUNKS_PER_WINDOW
        windows = [slice(start, start + size) for start in range(0, len(X) - size + 1, size)]
        shown = np.linspace(0, len(windows) - 1, 5).round().astype(int)
        by_window = (f"Window {number + 1}" for number in shown)
        print_head(name, *by_window, "Mean purity", "Rand", "ARI", "Clusters")
        for method, make in METHODS.items():
            labels = label_chunks(make(), np.split(X, range(CHUNK, len(X), CHUNK)))
            judges = pw.metrics.mean_purity_score, pw.metrics.rand_score, pw.metrics.adjusted_rand_score
            scores = np.array([[judge(truth[rows], labels[rows]) for judge in judges] for rows in windows])
            n_clusters = np.mean([len(np.unique(labels[rows])) for rows in windows])
            cells = (f"{purity:.2f} / {rand:.2f}" for purity, rand, _ in scores[shown])
            print_row(method, *cells, *scores.mean(axis=0), f"{n_clusters:.1f}")


def changing(kind, n_columns, seed):
    """Eight unit Gaussians in 24 chunks. What changes at once does so in the 13th."""
    random = np.random.default_rng(seed)
    centers, steps = random.uniform(-10, 10, (8, n_columns)), random.normal(size=(8, n_columns))
    for chunk in range(24):
        odds = 0.6 ** np.arange(8) if kind == "unequal sizes" else np.ones(8)
        if kind == "drift":
            centers = centers + 0.5 * steps / np.linalg.norm(steps, axis=1, keepdims=True)
        if kind == "three jump" and chunk == 12:
            centers[:3] = random.uniform(-10, 10, (3, n_columns))
        if kind == "two appear" and chunk < 12:
            odds[6:] = 0
        if kind == "one by one" and chunk < 8:
            odds = np.eye(8)[chunk]
        truth = random.choice(8, CHUNK, p=odds / odds.sum())
        yield centers[truth] + random.normal(size=(CHUNK, n_columns)), truth


def generated():
    print_head("Mean ARI of the last 12 chunks", *METHODS)
    kinds = "still", "drift", "three jump", "two appear", "one by one", "unequal sizes"
    for kind, n_columns in [*((kind, 10) for kind in kinds), ("drift", 2)]:
        scores = np.empty((len(METHODS), 5, 24))
        for place, make in enumerate(METHODS.values()):
            for seed in range(5):
                model, chunks = make(), changing(kind, n_columns, seed)
                scores[place, seed] = [ari(truth, model.partial_fit(X).labels_) for X, truth in chunks]
        print_row(f"{kind}, {n_columns} columns", *scores[:, :, 12:].mean(axis=(1, 2)))


PARTS = {"streams": paper, "changing-streams": generated}
