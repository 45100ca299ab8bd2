import tracemalloc

import numpy as np
import pandas as pd

import peakwise as pw


def blobs(n_rows, n_columns, dtype=np.float32):
    random = np.random.default_rng(0)
    centers = 3 * random.normal(size=(12, n_columns))
    return (centers[random.integers(12, size=n_rows)] + random.normal(size=(n_rows, n_columns))).astype(dtype)


def mapped(folder, array, name="rows"):
    np.save(folder / f"{name}.npy", array)
    return np.load(folder / f"{name}.npy", mmap_mode="r")


def frame_of(X):
    return pd.DataFrame(X, columns=[f"x{column}" for column in range(X.shape[1])])


def parquet_folder(folder, frame):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), 3)):
        frame.iloc[rows].to_parquet(folder / f"part-{number}.parquet", index=False)
    return folder


def within(budget, call):
    """The result, once it is known to have come within the budget. An earlier call loads the kernels."""
    with pw.config(memory=budget):
        call()
        tracemalloc.start()
        try:
            result, peak = call(), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak <= budget
    return result
