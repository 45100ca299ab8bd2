"""Rules rows out of a Euclidean scan by their quantized distances, before any is computed directly."""

from typing import NamedTuple

import numpy as np

from ..backend import Array
from .jit import inlined
from .machine import LANES, LEAF
from .panels import aligned, unpack
from .pool import Pool
from .quantized import QUAD, Grid, Quantized, QuantizedLeaves, pack_quantized, rounded_quad
from .vectors import Vector, bits, full_like, load_leaf, peek, sqrt, store, to_float32

# With fewer columns or queries, the direct distances cost less than the sieve saves.
MIN_COLUMNS = 12
MIN_QUERIES = 512


class Sieve(NamedTuple):
    queries: Quantized
    leaves: QuantizedLeaves
    scale: float
    slack: float
    quad: Array  # scratch
    limits: Array

    def with_own_scratch(self) -> "Sieve":
        return self._replace(quad=aligned((QUAD, LEAF), np.int32), limits=aligned((LANES,), np.float32))


def make_sieve(panels: Array, n_rows: int, queries: Array, n_queries: int, pool: Pool) -> Sieve:
    order = np.arange(n_rows, dtype=np.int32)
    rows = unpack(panels, order)
    grid = Grid(rows)
    rounded = grid.quantize(rows, pool)
    leaves = pack_quantized(rounded, order, pool)
    if queries is not panels:
        rounded = grid.quantize(unpack(queries, np.arange(n_queries)), pool)
    return Sieve(rounded, leaves, grid.scale * grid.stretch, grid.slack, None, None)


@inlined
def sift(sieve: Sieve, first: int, reach: Vector, leaf: int) -> int:
    """A bit for each row of the leaf that may be within the squared `reach` of a query from `first` on."""
    limits = to_float32(sqrt(reach) * full_like(reach, sieve.scale))
    limits = limits + full_like(limits, sieve.slack)
    store(sieve.limits, 0, limits * limits)
    words, norms, last = sieve.queries.words, sieve.queries.norms, len(sieve.queries.norms) - 1
    passed = 0
    for at in range(first, min(first + LANES, last + 1), QUAD):
        four = (at, min(at + 1, last), min(at + 2, last), min(at + 3, last))
        rounded_quad(words, norms, four, sieve.leaves, leaf, sieve.quad, 0)
        for query in range(at, min(at + QUAD, last + 1)):
            squared = to_float32(load_leaf(sieve.quad, (query - at) * LEAF))
            passed |= bits(squared <= full_like(squared, peek(sieve.limits, query - first)))
    return passed
