"""k-means++ in one pass over the quantized rows per seed.

A pass measures the newest seed in lane 0 and the candidates in the other lanes, and sums potentials per
block. The winner's sums then say which block to draw from, before any row has heard of the winner.
"""

import numpy as np

from ...backend import Array
from ..jit import kernel
from ..machine import LEAF
from ..panels import aligned
from ..pool import Pool
from ..quantized import QUAD, Grid, Quantized, QuantizedLeaves, rounded_quad
from ..vectors import bits, full_like, load_leaf, minimum, peek, poke, store, to_float32
from .blocks import BLOCK, exact_leaf, squared_distance

# Quantized distances this many times their slack are good enough; shorter ones are computed directly.
_TRUSTED = 32
_CEILING = 1e35  # a block of such potentials still sums in float32


class DenseSeeding:
    def __init__(
        self,
        X: Array,
        weights: Array,
        grid: Grid,
        rounded: Quantized,
        first: int,
        closest: Array | None,
        pool: Pool,
    ) -> None:
        self.X, self.scale, self.rounded, self.pool = X, grid.scale, rounded, pool
        self.trusted = min((_TRUSTED * grid.slack) ** 2, 2.0**31 - 1)
        self.weights = (
            (weights / (weights.max() or 1)).astype(np.float32) if len(weights) else np.empty(0, np.float32)
        )
        self.closest = np.full(len(X), _CEILING, np.float32)  # squared, in the grid's units, but for `newest`
        if closest is not None:
            self.closest[:] = np.minimum(closest * grid.scale * grid.scale, _CEILING)
        self.lanes, self.panel = np.full(LEAF, first), aligned((1, X.shape[1], LEAF), X.dtype)
        words = aligned((1, rounded.words.shape[1], LEAF), np.int32)
        self.packed = words, np.empty(LEAF, np.int32), np.empty(LEAF, np.float32)
        self.potentials = np.empty((-(-len(X) // BLOCK), LEAF), np.float32)
        self.block_ends, self.row_ends = np.empty(len(self.potentials)), np.empty(BLOCK)
        self.newest = first
        self.keep_best(np.array([first]))

    def draw(self, uniforms: Array) -> Array:
        drawn = np.empty(len(uniforms), np.int64)
        state = self.weights, self.closest, self.newest, self.scale, self.block_ends
        _draw(self.X, *state, uniforms, uniforms.argsort(), self.row_ends, drawn)
        return drawn

    def keep_best(self, candidates: Array) -> int:
        _fill_lanes(self.X, *self.rounded, self.newest, candidates, self.lanes, self.panel, *self.packed)
        self.pool.run(self._measure_block, len(self.X), BLOCK * (1 + 8192 // (self.X.shape[1] + 32)))
        self.newest = _choose(self.potentials, self.lanes, self.block_ends)
        self.potential = float(self.block_ends[-1])
        return self.newest

    def _measure_block(self, start: int, stop: int) -> None:
        state: tuple[Array, Array, float, float] = self.weights, self.closest, self.scale, self.trusted
        scratch = aligned((QUAD, LEAF), np.int32), np.empty(LEAF, np.float32)
        _measure(
            self.X, *self.rounded, self.panel, self.packed, *state, *scratch, self.potentials, start, stop
        )


@kernel
def _fill_lanes(
    X: Array,
    words: Array,
    norms: Array,
    excess: Array,
    newest: int,
    candidates: Array,
    lanes: Array,
    panel: Array,
    lane_words: Array,
    lane_norms: Array,
    lane_excess: Array,
) -> None:
    for lane in range(LEAF):
        row = newest if lane == 0 else candidates[min(lane, len(candidates)) - 1]
        lanes[lane], lane_norms[lane], lane_excess[lane] = row, norms[row], excess[row]
        for column in range(X.shape[1]):
            poke(panel, column * LEAF + lane, peek(X, row * X.shape[1] + column))
        for word in range(words.shape[1]):
            poke(lane_words, word * LEAF + lane, peek(words, row * words.shape[1] + word))


@kernel
def _choose(potentials: Array, lanes: Array, block_ends: Array) -> int:
    """The candidate that leaves the least potential. That is then added up, block by block."""
    best, least = 1, np.inf
    for lane in range(1, LEAF):
        total = 0.0
        for block in range(len(potentials)):
            total += potentials[block, lane]
        if total < least:
            best, least = lane, total
    total = 0.0
    for block in range(len(potentials)):
        total += potentials[block, best]
        block_ends[block] = total
    winner: int = lanes[best]
    return winner


@kernel
def _measure(
    X: Array,
    words: Array,
    norms: Array,
    excess: Array,
    panels: Array,
    center_parts: Array,
    weights: Array,
    closest: Array,
    scale: float,
    trusted: float,
    quad: Array,
    lanes: Array,
    potentials: Array,
    start: int,
    stop: int,
) -> None:
    centers = QuantizedLeaves(*center_parts)
    zero = full_like(load_leaf(lanes, 0), 0)
    any_pulled_in = bits(load_leaf(centers.excess, 0) > zero)
    for first in range(start, stop, BLOCK):
        last, total = min(first + BLOCK, stop) - 1, zero
        for at in range(first, last + 1, QUAD):
            rounded_quad(
                words,
                norms,
                (at, min(at + 1, last), min(at + 2, last), min(at + 3, last)),
                centers,
                0,
                quad,
                0,
            )
            for row in range(at, min(at + QUAD, last + 1)):
                squared, nearest = to_float32(load_leaf(quad, (row - at) * LEAF)), peek(closest, row)
                doubtful = bits(squared < full_like(zero, trusted)) | any_pulled_in | (peek(excess, row) > 0)
                # Quantized distances are lower bounds: where all are long, none improves on the nearest seed.
                if doubtful and bits(squared <= full_like(zero, max(nearest, trusted))):
                    exact = exact_leaf(X, row, panels, 0)
                    squared = to_float32(exact * full_like(exact, scale) * full_like(exact, scale))
                store(lanes, 0, squared)
                nearest = lanes[0] if lanes[0] < nearest else nearest
                poke(closest, row, nearest)
                squared = minimum(squared, full_like(zero, nearest))
                total = total + (squared * full_like(zero, peek(weights, row)) if len(weights) else squared)
        store(potentials, first // BLOCK * LEAF, total)


@kernel
def _draw(
    X: Array,
    weights: Array,
    closest: Array,
    newest: int,
    scale: float,
    block_ends: Array,
    uniforms: Array,
    ascending: Array,
    row_ends: Array,
    drawn: Array,
) -> None:
    block, summed, total = 0, -1, 0.0
    for turn in range(len(uniforms)):
        number = ascending[turn]
        target = uniforms[number] * block_ends[-1]
        while block < len(block_ends) - 1 and block_ends[block] <= target:
            block += 1
        first, before = block * BLOCK, block_ends[block - 1] if block else 0.0
        size = min(BLOCK, len(X) - first)
        if block != summed:
            summed, total = block, 0.0
            for row in range(first, first + size):
                squared = min(squared_distance(X, row, X, newest) * scale * scale, closest[row])
                total += squared * weights[row] if len(weights) else squared
                row_ends[row - first] = total
        target, offset = (target - before) / (block_ends[block] - before) * total, 0
        while offset < size - 1 and row_ends[offset] <= target:
            offset += 1
        drawn[number] = first + offset if total > 0 else -1
