"""Seeded synthetic data, and the published sets."""

import gzip
import os
from pathlib import Path

import numpy as np

PUBLISHED = Path(os.environ.get("PEAKWISE_DATA", Path(__file__).resolve().parents[3] / "shared" / "data"))
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")  # Debian's package dataset-fashion-mnist


def mixture(n_rows, n_columns, n_clusters=30, seed=0, separation=8):
    """Equally likely Gaussians in float32, which overlap a little, and the one each row came from."""
    random = np.random.default_rng(seed)
    if n_columns <= 3:
        centers, spreads = (
            random.uniform(0, 100, (n_clusters, n_columns)),
            random.uniform(1.5, 3.5, n_clusters),
        )
    else:
        centers, spreads = (
            random.normal(0, separation / np.sqrt(2 * n_columns), (n_clusters, n_columns)),
            np.ones(n_clusters),
        )
    labels = random.integers(n_clusters, size=n_rows, dtype=np.int32)
    X = random.standard_normal((n_rows, n_columns), dtype=np.float32)
    X *= spreads.astype(np.float32)[labels, None]
    X += centers.astype(np.float32)[labels]
    return X, labels


def embeddings(n_rows, n_columns, n_clusters):
    """A mixture whose rows have a cosine similarity of 1/3 within a cluster, as related texts might."""
    return mixture(n_rows, n_columns, n_clusters, separation=np.sqrt(n_columns))


def labellings(n_rows, n_clusters=30, seed=0):
    """Classes, and clusters that agree with them on about four rows in five."""
    random = np.random.default_rng(seed)
    classes, others = random.integers(n_clusters, size=(2, n_rows), dtype=np.int32)
    return classes, np.where(random.random(n_rows) < 0.8, classes, others)


def published_names(folder):
    return sorted(path.name.split(".")[0] for path in (PUBLISHED / folder).glob("*"))


def published(name):
    """A set's columns as float64, and its labels if it has any."""
    columns = _read_columns(name)
    labels = columns.pop("label", None)
    return np.column_stack(list(columns.values())).astype(np.float64), labels


def world_cities():
    """Latitudes and longitudes, in radians."""
    columns = _read_columns("world_cities")
    return np.radians(np.column_stack([columns["latitude"], columns["longitude"]]).astype(np.float64))


def _read_columns(name):
    import duckdb  # the GPU benchmarks run where it is missing

    path = next(PUBLISHED.glob(f"*/{name}.*"), None)
    if path is None:
        raise FileNotFoundError(f"{name} is not under {PUBLISHED}; set PEAKWISE_DATA.")
    return (duckdb.read_parquet if path.suffix == ".parquet" else duckdb.read_csv)(str(path)).fetchnumpy()


def fashion_mnist():
    """The 60,000 training images over 255, and their classes."""
    images, labels = (
        np.frombuffer(
            gzip.decompress((FASHION_MNIST / f"train-{name}-ubyte.gz").read_bytes()), np.uint8, offset=header
        )
        for name, header in [("images-idx3", 16), ("labels-idx1", 8)]
    )
    return images.reshape(-1, 784) / np.float32(255), labels
