"""Turns any labelling into codes from 0, and knows which rows are noise."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from peakwise_kernels import Array

from ..validation import on_host

NOISE = -1


class Labelling(NamedTuple):
    codes: Array  # int64; some below the highest may be unused
    is_noise: Array


def encode_labels(labels: ArrayLike, name: str) -> Labelling:
    values = np.asarray(on_host(labels))
    if values.dtype.kind in "SU" and not isinstance(labels, np.ndarray):
        values = np.asarray(labels, dtype=object)  # NumPy has turned a -1 or NaN beside text into text
    if values.ndim != 1 or len(values) == 0:
        raise ValueError(
            f"{name} must hold one label for each of one or more rows, not shape {values.shape}."
        )
    if values.dtype.kind in "biu":
        lowest, highest = int(values.min()), int(values.max())
        if highest - lowest <= len(values) and highest < 2**63:
            return Labelling(np.subtract(values, lowest, dtype=np.int64, casting="unsafe"), values == NOISE)
    distinct, codes = _distinct_objects(values) if values.dtype.kind in "OSUT" else _distinct_numbers(values)
    if (
        missing := next((code for code, label in enumerate(distinct) if _is_missing(label)), None)
    ) is not None:
        raise ValueError(f"{name} has no label at row {(codes == missing).argmax()}. Mark noise with -1.")
    return Labelling(codes, np.array([label == NOISE for label in distinct]).take(codes))


def _distinct_numbers(values: Array) -> tuple[list[object], Array]:
    distinct = np.unique(values)
    return distinct.tolist(), np.searchsorted(distinct, values).astype(np.int64, copy=False)


def _distinct_objects(values: Array) -> tuple[list[object], Array]:
    """Hashing is quicker than sorting text, and takes labels of mixed types."""
    seen: dict[object, int] = {}
    codes = np.fromiter(
        (seen.setdefault(label, len(seen)) for label in values.tolist()), np.int64, len(values)
    )
    return list(seen), codes


def _is_missing(label: object) -> bool:
    # NaN differs from itself, and pandas' NA compares to NA.
    same = label == label
    return label is None or not (isinstance(same, bool | np.bool_) and same)


def compact(codes: Array) -> Array:
    """The codes renumbered without gaps."""
    used = np.bincount(codes) > 0
    return codes if used.all() else (np.cumsum(used) - 1).take(codes)
