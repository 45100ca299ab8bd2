"""Turns any labelling into codes from 0, and knows which rows are noise."""

from collections import defaultdict
from collections.abc import Callable, Sized
from functools import reduce
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from peakwise_kernels import Array, spill

from ..labelling import NOISE
from ..validation import on_host

LABEL_BYTES = 64  # what work on a label takes
_COUNTED_AT_ONCE = 1 << 14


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
    n_rows = len(values)
    if values.dtype.kind in "biu" or (values.dtype.kind == "f" and _are_whole(values)):
        lowest, highest = int(values.min()), int(values.max())
        # Unused codes must not outnumber the rows of a block, as they get counted too.
        if highest - lowest <= spill.runs(n_rows, LABEL_BYTES)[0].stop and highest < 2**63:
            codes = map_labels(
                lambda block: np.subtract(block, lowest, dtype=np.int64, casting="unsafe"), values
            )
            return Labelling(codes, map_labels(lambda block: block == NOISE, values))
    distinct, codes = _distinct_objects(values) if values.dtype.kind in "OSUT" else _distinct_numbers(values)
    if (
        missing := next((code for code, label in enumerate(distinct) if _is_missing(label)), None)
    ) is not None:
        row = map_labels(lambda block: block == missing, codes).argmax()
        raise ValueError(f"{name} has no label at row {row}. Mark noise with -1.")
    return Labelling(codes, map_labels(np.array([label == NOISE for label in distinct]).take, codes))


def map_labels(convert: Callable[[Array], Array], values: Array) -> Array:
    return spill.by_rows(lambda rows: convert(values[rows]), len(values), LABEL_BYTES)


def count_labels(labels: Array, length: int = 0) -> Array:
    """As `np.bincount(labels + 1, minlength=length)`, with no copy: noise first, then each cluster."""
    counts = np.zeros(max(length, int(labels.max()) + 2), np.int64)
    size = max(_COUNTED_AT_ONCE, len(counts))
    for start in range(0, len(labels), size):
        counts += np.bincount(np.add(labels[start : start + size], 1, dtype=np.intp), minlength=len(counts))
    return counts


def _are_whole(floats: Array) -> bool:
    blocks = (floats[rows] for rows in spill.runs(len(floats), LABEL_BYTES))
    return all((np.rint(block) == block).all() and float(np.abs(block).max()) < 2**53 for block in blocks)


def _distinct_numbers(values: Array) -> tuple[list[object], Array]:
    def encode(block: Array) -> Array:
        own, places = np.unique(block, return_inverse=True)  # a search in order is far quicker
        return distinct.searchsorted(own).astype(np.int64, copy=False).take(places)

    blocks = (values[rows] for rows in spill.runs(len(values), LABEL_BYTES))
    distinct = reduce(np.union1d, map(np.unique, blocks))
    return distinct.tolist(), map_labels(encode, values)


def _distinct_objects(values: Array) -> tuple[list[object], Array]:
    """Hashing is quicker than sorting text, and takes labels of mixed types."""
    seen: dict[object, int] = defaultdict(count().__next__)
    codes = map_labels(
        lambda block: np.fromiter(map(seen.__getitem__, block.tolist()), np.int64, len(block)), values
    )
    return list(seen), codes


def count_rows(labels: Any) -> int:
    return len(labels) if isinstance(labels, Sized) and getattr(labels, "ndim", 1) > 0 else 0


def _is_missing(label: object) -> bool:
    # NaN differs from itself, and pandas' NA compares to NA.
    same = label == label
    return label is None or not (isinstance(same, bool | np.bool_) and same)


def renumber(codes: Array) -> Array:
    """From 0, without gaps and in the same order."""
    if codes.max(initial=0) > 8 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    used = np.bincount(codes) > 0
    return codes if used.all() else (np.cumsum(used) - 1).take(codes)
