"""Passes that read each row's list once."""

import numpy as np

from ...backend import Array
from ..atomics import peek_shared
from ..forest import unite
from ..jit import kernel
from ..vectors import peek, poke


@kernel
def mutual(indices: Array, is_mutual: Array, start: int, stop: int) -> None:
    k = indices.shape[1]
    for row in range(start, stop):
        own = np.int32(row)
        for entry in range(row * k, (row + 1) * k):
            first, found = np.int64(peek(indices, entry)) * k, False
            for slot in range(k):
                found |= peek(indices, first + slot) == own
            poke(is_mutual, entry, found)


@kernel
def first_named(indices: Array, slots: Array, start: int, stop: int) -> None:
    k = indices.shape[1]
    for row in range(start, stop):
        for slot in range(k):
            named = peek(indices, row * k + slot)
            if slot < peek(slots, named):
                poke(slots, named, slot)


@kernel
def reverse_sums(distances: Array, indices: Array, unit: float, sums: Array, start: int, stop: int) -> None:
    for entry in range(start * indices.shape[1], stop * indices.shape[1]):
        named, weight = (
            peek(indices, entry),
            1.0 if unit == np.inf else np.exp(peek(distances, entry) / -unit),
        )
        poke(sums, named, peek(sums, named) + weight)


@kernel
def highest_listed(
    distances: Array, indices: Array, values: Array, beyond: float, highest: Array, start: int, stop: int
) -> None:
    k = indices.shape[1]
    for row in range(start, stop):
        first, best = row * k, -np.inf
        while first < (row + 1) * k and peek(distances, first) <= beyond:
            first += 1
        for entry in range(first, (row + 1) * k):
            value = peek(values, peek(indices, entry))
            best = value if value > best else best
        highest[row] = best


@kernel
def first_above(
    distances: Array,
    indices: Array,
    values: Array,
    floors: Array,
    beyond: float,
    slots: Array,
    start: int,
    stop: int,
) -> None:
    k = indices.shape[1]
    for row in range(start, stop):
        floor, found = floors[row], -1
        for slot in range(k):
            if peek(values, peek(indices, row * k + slot)) > floor and distances[row, slot] > beyond:
                found = slot
                break
        slots[row] = found


@kernel
def join_listed(
    distances: Array,
    indices: Array,
    limits: Array,
    beyond: float,
    forest: Array,
    keys: Array,
    start: int,
    stop: int,
) -> None:
    k = indices.shape[1]
    for row in range(start, stop):
        own, root = limits[row], row
        for entry in range(row * k, (row + 1) * k if own >= 0 else 0):
            neighbor = np.int64(peek(indices, entry))
            if peek_shared(forest, neighbor) != root:
                limit, length = peek(limits, neighbor), peek(distances, entry)
                if limit >= 0 and beyond < length < max(own, limit):
                    root = unite(forest, keys, root, neighbor)  # type: ignore[arg-type]


@kernel
def crossings(
    indices: Array, labels: Array, values: Array, items: Array, highest: Array, start: int, stop: int
) -> int:
    """`items` has a column each for the row, the label and the count. Returns how many are filled."""
    k, n_items = indices.shape[1], 0
    for row in range(start, stop):
        own, first = labels[row], n_items
        for entry in range(row * k, (row + 1) * k):
            neighbor = peek(indices, entry)
            label = peek(labels, neighbor)
            if label == own:
                continue
            item, value = first, peek(values, neighbor)
            while item < n_items and peek(items, 3 * item + 1) != label:
                item += 1
            if item == n_items:
                items[item, 0], items[item, 1], items[item, 2], highest[item] = row, label, 0, value
                n_items += 1
            poke(items, 3 * item + 2, peek(items, 3 * item + 2) + 1)
            poke(highest, item, max(peek(highest, item), value))
    return n_items


@kernel
def shared_similarity(
    distances: Array,
    indices: Array,
    floor: float,
    marks: Array,
    hits: Array,
    counts: Array,
    totals: Array,
    start: int,
    stop: int,
) -> None:
    """`marks` is 0 for every row. While a row is at work it holds 1 + the slot of each in its list."""
    k = indices.shape[1]
    for row in range(start, stop):
        for slot in range(k):
            poke(marks, peek(indices, row * k + slot), slot + 1)
        total, own = 0.0, np.int32(row)
        for entry in range(row * k, (row + 1) * k):
            first, n_hits, is_mutual = np.int64(peek(indices, entry)) * k, 0, False
            for slot in range(k):
                other = peek(indices, first + slot)
                poke(hits, n_hits, slot)
                n_hits += peek(marks, other) > 0
                is_mutual |= other == own
            poke(counts, entry, n_hits + 1 + is_mutual)
            if is_mutual:
                length = 2 * np.float64(peek(distances, entry))
                for hit in range(n_hits):
                    far = first + peek(hits, hit)
                    near = row * k + peek(marks, peek(indices, far)) - 1
                    length += np.float64(peek(distances, near)) + peek(distances, far)
                total += (n_hits + 2) ** 2 / max(length, floor)
        totals[row] = total
        for slot in range(k):
            poke(marks, peek(indices, row * k + slot), 0)
