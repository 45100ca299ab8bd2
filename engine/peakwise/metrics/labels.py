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
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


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
    if values.dtype.kind in "biuf":
        distinct, codes = _distinct_numbers(values)
        is_missing = np.isnan(distinct)
    else:
        distinct, codes = _distinct_objects(values)
        is_missing = np.fromiter(map(_is_missing, distinct), bool)
    if is_missing.any():
        row = map_labels(is_missing.take, codes).argmax()
        raise ValueError(f"{name} has no label at row {row}. Mark noise with -1.")
    return Labelling(codes, map_labels((distinct == NOISE).take, codes))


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


def _distinct_numbers(values: Array) -> tuple[Array, Array]:
    """Most find their place in a table of hashes, which is far quicker than a search."""
    blocks = (values[rows] for rows in spill.runs(len(values), LABEL_BYTES))
    distinct = reduce(lambda seen, more: _ascending(np.append(seen, more)), map(_ascending, blocks))
    n_bits = max(len(distinct).bit_length() + 2, 14)

    def slots(numbers: Array) -> Array:
        words = numbers.astype(np.float64 if numbers.dtype.kind == "f" else np.uint64).view(np.uint64)
        words *= _MULTIPLIER
        words >>= 64 - n_bits
        return words.view(np.int64)

    def encode(block: Array) -> Array:
        codes = table.take(slots(block)).astype(np.int64)
        missed = np.flatnonzero(distinct.take(codes) != block)
        missed = missed.take(block.take(missed).argsort())  # a search in order stays in the cache
        codes[missed] = distinct.searchsorted(block.take(missed))
        return codes

    table = np.zeros(1 << n_bits, np.min_scalar_type(len(distinct)))
    table[slots(distinct)] = np.arange(len(distinct))
    return distinct, map_labels(encode, values)


def _ascending(numbers: Array) -> Array:
    """The distinct ones. With counts NumPy sorts, which beats its hashing."""
    return np.unique(numbers, return_counts=True)[0]


def _distinct_objects(values: Array) -> tuple[Array, Array]:
    """Hashing is quicker than sorting text, and takes labels of mixed types."""
    seen: dict[object, int] = defaultdict(count().__next__)
    codes = map_labels(
        lambda block: np.fromiter(map(seen.__getitem__, block.tolist()), np.int64, len(block)), values
    )
    return np.fromiter(seen, object), codes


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
