"""Sums over the rows of a Dask array with the bits that one machine gets."""

from collections.abc import Callable
from typing import Any

import numpy as np

from peakwise_kernels import Array

from .held import adopt, fetch, task


def sum_runs(X: Any, run_length: int, terms: Callable[[Array], Array]) -> Array:
    """Adds up the `terms` of each run of so many rows, one after another."""
    aligned = X.rechunk((run_length * max(1, max(X.chunks[0]) // run_length), -1), method="tasks")
    blocks = adopt(aligned.to_delayed()[:, 0])
    return fetch(task(_add, [task(_terms_of, block, run_length=run_length, terms=terms) for block in blocks]))


def _terms_of(block: Array, run_length: int, terms: Callable[[Array], Array]) -> Array:
    return np.array([terms(block[start : start + run_length]) for start in range(0, len(block), run_length)])


def _add(terms: list[Array]) -> Array:
    return sum(term for block in terms for term in block)
