"""What the examples take for granted: the reader's own files and arrays."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_iris

_N_ROWS = 600
TRUTH = np.arange(_N_ROWS) % 3


def blobs(n_columns, seed=0):
    return np.random.default_rng(seed).normal(size=(_N_ROWS, n_columns)) + 12 * np.eye(3, n_columns)[TRUTH]


def _table(names, seed=0):
    return pd.DataFrame(blobs(len(names), seed), columns=list(names)).round(4)


def _answers():
    return pd.DataFrame(np.where(blobs(8) > 0.5, "yes", "no"), columns=list("abcdefgh"))


def _customers():
    return _table(["age", "income"]).assign(zip=1000 + TRUTH, branch=np.take(["east", "west", "hill"], TRUTH))


def _iris():
    iris = load_iris(as_frame=True)
    return iris.data.assign(species=iris.target_names[iris.target])


_FILES = {
    "points.csv": lambda: _table("xy"),
    "points.parquet": lambda: _table("xy"),
    "points/part-0.parquet": lambda: _table("xyz"),
    "more.csv": lambda: _table("xy", seed=1),
    "towns.csv": lambda: _table(["lat", "lon"]) / 100 + [48, 11],
    "iris.csv": _iris,
    "events.csv": lambda: _table("xy"),
    "log.csv": lambda: _table("xy"),
    "rows.parquet": lambda: _table("xy"),
    "answers.csv": _answers,
    "customers.parquet": _customers,
}


def write_files():
    """Into the current folder."""
    for name, make in _FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        (make().to_csv if name.endswith(".csv") else make().to_parquet)(name, index=False)
    np.save("big.npy", blobs(4))


def variables():
    return {
        "X": blobs(2),
        "Y": blobs(2, seed=1),
        "X_new": blobs(2, seed=1),
        "X_more": blobs(2, seed=2),
        "truth": TRUTH,
        "labels": TRUTH[::-1],
        "chunks": np.split(blobs(2), 3),
        "embeddings": blobs(32),
        "hour_and_load": blobs(2),
        "lat_lon": blobs(2) / 100,
        "tfidf": sparse.csr_array(blobs(32).clip(0)),
        "fingerprints": blobs(32) > 0,
        "weights": np.arange(1.0, 9),
        "frame": _answers(),
        "new_frame": _answers(),
        "customers": _customers(),
    }
