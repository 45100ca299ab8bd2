"""A round of fuzzy c-means in one pass, with no table of memberships.

Rows go through in tiles of packets. Each packet hands its shares w u^m to just the centres that are close to
one of its rows, which at a low fuzzifier are few. Each centre then sums what the tile gave it, in registers.
Where the rounds go on, rows are regrouped by their nearest centres, so that a packet's are fewer still.
"""

import numpy as np

from ...backend import Array
from ...memberships import Step, least_ratio
from ..elementary import exp_negative, logarithm
from ..jit import inlined, kernel
from ..machine import LANES
from ..panels import aligned, read_only
from ..pool import Pool
from ..vectors import (
    Vector,
    add_lanes,
    bits,
    broadcast,
    full_like,
    load,
    narrow_like,
    peek,
    poke,
    store,
    where,
    widen,
)
from .closeness import (
    closeness,
    empty_groups,
    group_centers,
    load_packet,
    measure_packet,
    ratios,
    whole_exponent,
)
from .shortlists import (
    FEW_TERMS,
    first_margins,
    make_shortlist,
    measure_moves,
    measure_shortlist,
    renew_margins,
    use_margins,
)
from .stepping import step_from

TERMS_PER_BLOCK = 1 << 21
_TILE_BYTES, _MOST_BLOCKS = 1 << 16, 512
# Without spare columns between packets, or with an even number in a tile, they compete for cache sets.
_SPARE_COLUMNS = 4
_STEPS_UNGROUPED, _MOST_GROUPED_BYTES = 2, 1 << 25
_NO_WEIGHTS = np.empty(0)

Scratch = tuple[Array, Array, Array, Array, Array, Array]


class CpuBlend:
    def __init__(self, X: Array, weights: Array | None, m: float, negligible: float, pool: Pool) -> None:
        self.pool, self.m, self.floor = pool, m, least_ratio(m, negligible, X.itemsize)
        self.X, self.weights = read_only(X), read_only(_NO_WEIGHTS if weights is None else weights)
        self._labels, self._costs = np.empty(len(X) + LANES, np.int32), np.empty(len(X) + LANES, X.dtype)
        self.tile = min(max(_TILE_BYTES // (LANES * X.shape[1] * X.itemsize), 16), 64) | 1
        self.n_steps = 0
        self.order: Array | None = None  # of the rows, once they are grouped
        self.last_centers = self.margins = X[:0]
        self.scratch: Scratch | None = None  # kept only where the work is one block

    @property
    def labels(self) -> Array:
        return self._by_row(self._labels)

    @property
    def costs(self) -> Array:
        return self._by_row(self._costs)

    def step(self, centers: Array) -> Step:
        (n_rows, n_columns), k = self.X.shape, len(centers)
        is_new = k != len(self.last_centers)
        if (is_new or self.n_steps == _STEPS_UNGROUPED) and len(self.margins) and self._group_rows():
            is_new = True
        if is_new:
            self.margins = first_margins(self.X, k, self.floor)
            self.last_centers, self.scratch = centers, None
            self._labels.fill(0)
        given = self.X, self.weights, centers, self.last_centers, self.m, self.floor, self.margins
        self.last_centers, self.n_steps = centers.copy(), self.n_steps + 1
        # Each block has its own sums. Their number follows from the sizes, not the threads.
        n_blocks = min(n_rows * k * (n_columns + 8) // TERMS_PER_BLOCK, n_rows // (8 * k), _MOST_BLOCKS)
        if n_blocks <= 1:
            sums, self.scratch = np.zeros((k + 1, n_columns + 2)), self.scratch or self._make_scratch(centers)
            _blend(*given, self._labels, self._costs, *self.scratch, sums, 0, n_rows)
            return step_from(sums, centers)
        parts, size = np.zeros((n_blocks, k + 1, n_columns + 2)), -(-n_rows // (n_blocks * LANES)) * LANES

        def work(start: int, stop: int) -> None:
            scratch = self._make_scratch(centers)
            _blend(*given, self._labels, self._costs, *scratch, parts[start // size], start, stop)

        self.pool.run(work, n_rows, size)
        return step_from(parts.sum(axis=0), centers)

    def _group_rows(self) -> bool:
        if self.order is not None or self.X.nbytes > _MOST_GROUPED_BYTES:
            return False
        self.order = self.labels.astype(np.int16).argsort(kind="stable")  # a radix sort
        self.X = read_only(self.X.take(self.order, axis=0))
        if len(self.weights):
            self.weights = read_only(self.weights.take(self.order))
        return True

    def _by_row(self, values: Array) -> Array:
        if self.order is None:
            return values[: len(self.X)]
        ungrouped = np.empty(len(self.X), values.dtype)
        ungrouped[self.order] = values[: len(self.X)]
        return ungrouped

    def _make_scratch(self, centers: Array) -> Scratch:
        k, n_columns = centers.shape
        vectors = aligned((2 * k + 3 + self.tile * (n_columns + _SPARE_COLUMNS + k), LANES), centers.dtype)
        packets, width = np.empty((k, self.tile), np.int32), self.margins.shape[1]
        lists, bounds = np.arange(4 * width, dtype=np.int32), np.zeros((2, width), centers.dtype)
        return empty_groups(centers), vectors, np.empty((k + 1, LANES)), packets, lists, bounds


@kernel
def _blend(
    X: Array,
    weights: Array,
    centers: Array,
    last_centers: Array,
    m: float,
    floor: float,
    margins: Array,
    labels: Array,
    costs: Array,
    groups: Array,
    vectors: Array,
    totals: Array,
    packets: Array,
    lists: Array,
    bounds: Array,
    sums: Array,
    start: int,
    stop: int,
) -> None:
    """`packets` names those that gave each centre a share. `totals` has the centres' w u, lane by lane."""
    (k, tile), n_columns = packets.shape, X.shape[1]
    exponent, whole = 1 / (m - 1), whole_exponent(m)
    squares, nears = vectors[: k + 3], vectors[k + 3 : 2 * k + 3]
    shares, panel = vectors[2 * k + 3 : 2 * k + 3 + tile * k], vectors[2 * k + 3 + tile * k :]
    width, moves, least_ratios = bounds.shape[1], bounds[0], bounds[1]
    numbers, close, counts, listed = lists, lists[width:], lists[2 * width :], lists[3 * width :]
    zero, floors = full_like(X, 0), full_like(X, floor)
    inertia = objective = widen(zero)
    measure_moves(last_centers, centers, moves)
    group_centers(centers, groups)
    for center in range(k):
        store(totals, center * LANES, widen(zero))
        poke(listed, center, center)
    for tile_start in range(start, stop, tile * LANES):
        for center in range(k):
            poke(counts, center, 0)
        for packet in range(min(tile, -(-(stop - tile_start) // LANES))):
            first, offset = tile_start + packet * LANES, packet * (n_columns + _SPARE_COLUMNS) * LANES
            load_packet(X, first, stop, panel, offset)
            count, n_close = k, 0
            if len(margins):
                use_margins(margins[first // LANES], moves, labels, first, floor)
                count = make_shortlist(margins[first // LANES], numbers, listed)
            if count < k:
                least = measure_shortlist(panel, offset, centers, listed, count, squares)
            else:
                least = measure_packet(panel, offset, groups, squares)
            if len(margins) and count * n_columns > FEW_TERMS:
                renew_margins(squares, least, floor, listed, count, least_ratios, margins[first // LANES])
                count = make_shortlist(margins[first // LANES], numbers, listed)
            for place in range(count):
                n_close = _note_if_close(peek(listed, place), squares, floors, least, close, n_close)

            total, nearest = zero, full_like(labels, 0)
            for place in range(n_close - 1, -1, -1):
                center = peek(close, place)
                square = load(squares, center * LANES)
                nearest = where(square == least, full_like(labels, center), nearest)
                ratio = ratios(least, square, floors)
                near = closeness(ratio, exponent, whole)
                total = total + near
                store(nears, place * LANES, near)
                store(squares, center * LANES, near * ratio)  # which is near^m
            store(labels, first, nearest)
            store(costs, first, least)

            weight = _load_weights(weights, first, stop, totals, k * LANES)
            factor = exp_negative(logarithm(total) * full_like(X, m))
            inertia = inertia + weight * widen(least)
            objective = objective + weight * widen(least) * widen(factor * total)
            factor, weight = factor * narrow_like(weight, X), weight / widen(total)
            for place in range(n_close):
                center = peek(close, place)
                slot = center * tile + peek(counts, center)
                poke(counts, center, peek(counts, center) + 1)
                poke(packets, slot, offset)
                store(shares, slot * LANES, load(squares, center * LANES) * factor)
                gain = widen(load(nears, place * LANES)) * weight
                store(totals, center * LANES, load(totals, center * LANES) + gain)
        for column in range(0, n_columns, 4):
            for center in range(k):
                if peek(counts, center):
                    _sum_shares(panel, centers, center, column, shares, packets, peek(counts, center), sums)
    for center in range(k):
        sums[center, n_columns + 1] = add_lanes(load(totals, center * LANES))
    sums[k, n_columns], sums[k, n_columns + 1] = add_lanes(inertia), add_lanes(objective)


@inlined
def _note_if_close(
    center: int, squares: Array, floors: Vector, least: Vector, close: Array, count: int
) -> int:
    poke(close, count, center)
    return count + int(bits(load(squares, center * LANES) * floors <= least) != 0)


@inlined
def _load_weights(weights: Array, first: int, stop: int, spare: Array, offset: int) -> Vector:
    """Lanes from `stop` on have none."""
    if first + LANES <= stop:
        return load(weights, first) if len(weights) else full_like(spare, 1)
    for lane in range(LANES):
        weight = 0.0 if first + lane >= stop else peek(weights, first + lane) if len(weights) else 1.0
        poke(spare, offset + lane, weight)
    return load(spare, offset)


@inlined
def _sum_shares(
    panel: Array, centers: Array, center: int, a: int, shares: Array, packets: Array, count: int, sums: Array
) -> None:
    """Four columns from `a` on. Differences from the centre lose no precision far from the origin."""
    n_columns, first = centers.shape[1], center * packets.shape[1]
    zero, own, target = full_like(panel, 0), center * n_columns, center * (n_columns + 2)
    b, c, d = min(a + 1, n_columns - 1), min(a + 2, n_columns - 1), min(a + 3, n_columns - 1)
    at_a, at_b = broadcast(centers, own + a), broadcast(centers, own + b)
    at_c, at_d = broadcast(centers, own + c), broadcast(centers, own + d)
    sum_a, sum_b, sum_c, sum_d, mass = zero, zero, zero, zero, zero
    for slot in range(first, first + count):
        share, packet = load(shares, slot * LANES), peek(packets, slot)
        sum_a = sum_a + share * (load(panel, packet + a * LANES) - at_a)
        sum_b = sum_b + share * (load(panel, packet + b * LANES) - at_b)
        sum_c = sum_c + share * (load(panel, packet + c * LANES) - at_c)
        sum_d = sum_d + share * (load(panel, packet + d * LANES) - at_d)
        mass = mass + share
    _add_to(sums, target + a, sum_a, True)
    _add_to(sums, target + b, sum_b, b > a)
    _add_to(sums, target + c, sum_c, c > b)
    _add_to(sums, target + d, sum_d, d > c)
    _add_to(sums, target + n_columns, mass, a == 0)


@inlined
def _add_to(sums: Array, offset: int, lanes: Vector, is_wanted: bool) -> None:
    if is_wanted:
        poke(sums, offset, peek(sums, offset) + add_lanes(lanes))
