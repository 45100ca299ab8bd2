"""Keeps cluster numbers steady from one fit to the next."""

import numpy as np
from numpy.typing import ArrayLike

from peakwise_kernels import Array, gpu_of, move

from ..labelling import NOISE
from ..validation import on_host

_LEAST_SHARE = 0.25


def match_labels(old_labels: ArrayLike, new_labels: ArrayLike) -> Array:
    """Renumber `new_labels` to agree with `old_labels` of the same rows, such as an old model's predictions.

    Largest overlap first, a cluster takes the number of an old one that had at least a quarter of its rows.
    The others get numbers above all old ones. Noise stays -1, and the partition stays as it is.
    """
    old, new = _check_labels("old_labels", old_labels), _check_labels("new_labels", new_labels)
    if len(old) != len(new):
        raise ValueError(f"old_labels has {len(old):,} labels, but new_labels has {len(new):,}.")
    present, codes = np.unique(np.append(new, NOISE), return_inverse=True)
    numbers = match_numbers(old, codes[:-1] - 1, len(present) - 1, int(old.max(initial=NOISE)) + 1)
    return move(renumber(codes[:-1] - 1, numbers), gpu_of(new_labels))


def match_numbers(old: Array, new: Array, n_clusters: int, first_unused: int) -> Array:
    """The number that each of the new clusters takes."""
    is_shared = (old != NOISE) & (new != NOISE)
    cells, counts = np.unique(
        old[is_shared].astype(np.int64) * n_clusters + new[is_shared], return_counts=True
    )
    is_large = (
        counts
        >= _LEAST_SHARE * np.bincount(new + 1, minlength=n_clusters + 1)[1:][cells % max(n_clusters, 1)]
    )
    numbers, taken = np.full(n_clusters, NOISE, np.int32), set()
    for cell in cells[is_large][np.argsort(-counts[is_large], kind="stable")].tolist():
        number, cluster = divmod(cell, n_clusters)
        if number not in taken and numbers[cluster] == NOISE:
            numbers[cluster] = number
            taken.add(number)
    is_fresh = numbers == NOISE
    numbers[is_fresh] = first_unused + np.arange(is_fresh.sum())
    return numbers


def renumber(labels: Array, numbers: Array) -> Array:
    return move(np.append(numbers, np.int32(NOISE)), gpu_of(labels)).take(labels)


def _check_labels(name: str, labels: ArrayLike) -> Array:
    values = np.asarray(on_host(labels))
    if values.ndim != 1 or values.dtype.kind not in "iu" or not len(values):
        raise ValueError(
            f"{name} must hold one whole number for each row, not {values.dtype} of shape {values.shape}."
        )
    if not NOISE <= int(values.min()) <= int(values.max()) < 2**30:
        raise ValueError(f"{name} must be from -1, which is noise, to 2**30.")
    return values.astype(np.int64)
