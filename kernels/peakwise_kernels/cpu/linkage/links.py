"""Passes over each row's link to another label."""

from ...backend import Array
from ...linkage import NO_LINK
from ..jit import inlined, kernel
from ..vectors import peek, poke


@kernel
def renew(
    distances: Array, indices: Array, labels: Array, lengths: Array, targets: Array, start: int, stop: int
) -> None:
    k = indices.shape[1]
    for row in range(start, stop):
        target, own = peek(targets, row), peek(labels, row)
        if target == NO_LINK or peek(labels, target) != own:
            continue
        # Backwards and to the end, which needs no branch.
        chosen, target = row * k + k - 1, NO_LINK
        for slot in range(row * k + k - 1, row * k, -1):
            neighbor = peek(indices, slot)
            is_foreign = peek(labels, neighbor) != own
            chosen, target = slot if is_foreign else chosen, neighbor if is_foreign else target
        poke(targets, row, target)
        poke(lengths, row, max(peek(lengths, row), peek(distances, chosen)))


@inlined
def _pair_key(order: Array, targets: Array, row: int) -> int:
    one, other = int(order[row]), int(order[targets[row]])
    return min(one, other) * len(order) + max(one, other)


@kernel
def find_shortest(
    order: Array, labels: Array, lengths: Array, targets: Array, shortest: Array, least: Array
) -> None:
    for row in range(len(labels)):
        if peek(targets, row) == NO_LINK:
            continue
        label, length = peek(labels, row), peek(lengths, row)
        held, holder = peek(least, label), peek(shortest, label)
        if length == held and _pair_key(order, targets, row) < _pair_key(order, targets, holder):
            holder = row
        poke(shortest, label, row if length < held else holder)
        poke(least, label, min(length, held))
