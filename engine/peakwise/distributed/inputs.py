"""Checks a Dask array or data frame where its blocks are."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from peakwise_kernels import Array

from ..distances.choice import MetricParams, choose_space, resolve_metric
from ..distances.foreign import AnyMetric
from ..distances.spaces import Space
from ..validation import check_points, check_weights, on_host
from . import is_dask
from .held import Held, adopt, fetch_all, join_blocks, keep_all, task
from .machine import Machine
from .spread import Spread

METRICS = ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine", "haversine")


class Block(NamedTuple):
    points: Array
    weights: Array | None
    start: int  # the number of its first row


@dataclass(frozen=True)
class Source:
    blocks: Spread  # those that have rows
    sizes: list[int]  # of all blocks
    n_columns: int  # of the points, and
    dtype: Any  # their type
    n_with_weight: int
    is_weighted: bool
    rows: list[Held]  # the same blocks as the input has them, should they be wanted again, and
    row_dtype: Any  # their type

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    @property
    def starts(self) -> list[int]:
        """Of the blocks that have rows."""
        return list(itertools.accumulate(filter(None, self.sizes), initial=0))[:-1]

    def as_array(self, per_block: list[Held], dtype: Any, *shape: int) -> Any:
        """From a value for each block that has rows."""
        filled, empty = iter(per_block), task(np.empty, shape=(0, *shape), dtype=dtype)
        return join_blocks([next(filled) if size else empty for size in self.sizes], self.sizes, dtype, shape)


def dask_space(metric: AnyMetric, params: MetricParams, p: float | None = None) -> Space:
    name, params = resolve_metric(metric, params, p)
    if not isinstance(name, str) or name not in METRICS:
        raise ValueError(f"On Dask, metric must be one of {', '.join(map(repr, METRICS))}, not {metric!r}.")
    return choose_space(name, params)


def split_rows(X: Any) -> tuple[list[Held], list[Any]]:
    """The blocks of whole rows, and their sizes, which may be NaN."""
    if not hasattr(X, "to_delayed") or getattr(X, "ndim", 0) != 2:
        raise ValueError("On Dask, X must be a 2D array or a data frame.")
    if hasattr(X, "columns"):
        # The optimizer may join small partitions, and the labels would then not line up with X.
        blocks = X.to_delayed(optimize_graph=X.optimize().npartitions == X.npartitions)
        return adopt(blocks), [math.nan] * len(blocks)
    if math.isnan(X.shape[1]):
        X = X.copy().compute_chunk_sizes()
    X = X if len(X.chunks[1]) == 1 else X.rechunk({0: X.chunks[0], 1: -1})
    return adopt(X.to_delayed()[:, 0]), list(X.chunks[0])


def read(
    X: Any,
    weights: Any,
    space: Space,
    machine: Machine,
    model: Any = None,
    *,
    dtype: Any = None,
    signed: bool = False,
) -> Source:
    """With the `dtype` of fitted points, these are new rows, whose columns must be those of the model."""
    raw, is_new = split_rows(X)[0], dtype is not None
    lazy = [task(_check_block, block, number=number) for number, block in enumerate(raw)]
    checked = keep_all(lazy)
    sizes, widths, types, magnitudes = map(
        list, zip(*fetch_all([task(_describe, x) for x in checked]), strict=True)
    )
    if not (filled := [number for number, size in enumerate(sizes) if size]):
        raise ValueError("X has no rows.")
    width = widths[filled[0]]
    if model is not None:
        columns = X._meta if hasattr(X, "columns") else np.empty((1, width))
        validate_data(model, columns, reset=not is_new, skip_check_array=True)
    common = np.result_type(*(types[number] for number in filled))
    common = check_points(np.array([[max(magnitudes)]], common), reset=not is_new).dtype
    starts, shares = np.cumsum([0, *sizes]).tolist(), _split_weights(weights, sizes)
    options = {"space": space, "machine": machine, "common": common, "fitted": dtype, "signed": signed}
    tasks = [task(_embed, checked[at], shares[at], start=starts[at], number=at, **options) for at in filled]
    blocks = Spread(tasks, [None] * len(tasks)).kept()
    shapes, dtypes, counts = zip(*blocks.report(_describe_points), strict=True)
    if not sum(counts):
        check_weights(0, 1)
    rows = [task(np.asarray, lazy[at], dtype=common) for at in filled]
    return Source(blocks, sizes, shapes[0], dtypes[0], sum(counts), weights is not None, rows, common)


def _split_weights(weights: Any, sizes: list[int]) -> list[Any]:
    if weights is None or isinstance(weights, Real):
        return [weights] * len(sizes)
    if not is_dask(weights):
        weights = da.from_array(np.asarray(on_host(weights)), name=False)
    elif not isinstance(weights, da.Array):
        weights = weights.to_dask_array(lengths=True)
    elif math.isnan(weights.size):
        weights = weights.copy().compute_chunk_sizes()
    if weights.shape != (sum(sizes),):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {sum(sizes)} rows.")
    filled = iter(adopt(weights.rechunk((tuple(size for size in sizes if size),)).to_delayed()))
    return [next(filled) if size else None for size in sizes]


@contextlib.contextmanager
def naming_block(number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In block {number}, counting its rows from 0: {error}") from None


def _check_block(block: Any, number: int) -> Array:
    if sparse.issparse(block):
        raise ValueError("On Dask, the blocks of X must be dense.")
    if not len(block):
        return np.empty(block.shape, np.float32)
    with naming_block(number):
        return on_host(check_points(block, reset=False))


def _describe(rows: Array) -> tuple[int, int, Any, float]:
    return len(rows), rows.shape[1], rows.dtype, max(-float(rows.min(initial=0)), float(rows.max(initial=0)))


def _embed(
    rows: Array,
    weights: Any,
    start: int,
    number: int,
    space: Space,
    machine: Machine,
    common: Any,
    fitted: Any,
    signed: bool,
) -> Block:
    with naming_block(number):
        rows, host = rows.astype(common, copy=False), machine.host
        points = space.embed(host, rows) if fitted is None else space.embed_new(host, rows, fitted)
        if weights is not None:
            weights = np.broadcast_to(on_host(weights), len(rows))
            # Other blocks may have the weight that this one lacks.
            weights = (
                check_weights(weights.copy(), len(rows), signed=signed)
                if weights.any()
                else np.zeros(len(rows))
            )
    return Block(points, weights, start)


def _describe_points(block: Block) -> tuple[int, Any, int]:
    n_with_weight = len(block.points) if block.weights is None else int(np.count_nonzero(block.weights))
    return block.points.shape[1], block.points.dtype, n_with_weight
