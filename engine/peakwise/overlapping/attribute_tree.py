"""The attribute search tree, which finds the representatives whose boxes may meet a given box.

Each level sorts on one attribute. A node's children have disjoint intervals of it, in ascending order.
"""

import bisect
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from peakwise_kernels import Array, Backend

_BINS = 10
_LOW, _HIGH = attrgetter("low"), attrgetter("high")


@dataclass
class Node:
    low: float
    high: float
    children: list["Node"] = field(default_factory=list)
    members: set[int] = field(default_factory=set)  # of a leaf


def rank_attributes(backend: Backend, points: Array) -> Array:
    """The columns by falling entropy of their histograms."""
    entropies = []
    for column in range(points.shape[1]):
        values = points[:, column] - points[:, column].min()
        bins = backend.xp.minimum(values / (float(values.max()) or 1) * _BINS, _BINS - 1).astype(np.int32)
        shares = backend.to_host(backend.sum_per_label(bins, None, _BINS)) / len(points)
        shares = np.sort(shares[shares > 0])
        entropies.append(-(shares * np.log(shares)).sum())
    return np.argsort(np.negative(entropies), kind="stable")


class AttributeTree:
    def __init__(self, lows: Array, highs: Array, ranked_attributes: Array, ratio: float) -> None:
        """Of one box for each representative. Growth ends with a level that adds too few nodes."""
        self.root = Node(-np.inf, np.inf, members=set(range(len(lows))))
        self.attributes: list[int] = []
        level = [self.root]
        for attribute in ranked_attributes.tolist():
            self.attributes.append(attribute)
            low, high = lows[:, attribute].tolist(), highs[:, attribute].tolist()
            for node in level:
                node.children = _sweep(Node(low[one], high[one], members={one}) for one in node.members)
                node.members = set()
            n_above, level = len(level), [child for node in level for child in node.children]
            if n_above / len(level) >= ratio:
                break

    def find(self, low: Array, high: Array) -> list[int]:
        """The members of every leaf that the box reaches, in ascending order."""
        nodes = [self.root]
        for attribute in self.attributes:
            interval = low[attribute], high[attribute]
            nodes = [child for node in nodes for child in node.children[_meeting(node, *interval)]]
        return sorted(member for node in nodes for member in node.members)

    def insert(self, member: int, low: Array, high: Array) -> None:
        """Add a representative, or take in the grown box of one that is there already.

        At each level its interval meets no child, and starts a branch; or one, which it widens; or several,
        which it merges, with those of their descendants that then overlap.
        """
        node = self.root
        for attribute in self.attributes:
            joined = Node(float(low[attribute]), float(high[attribute]))
            met = _meeting(node, joined.low, joined.high)
            node.children[met] = _merge([*node.children[met], joined])
            node = node.children[met.start]
        node.members.add(member)


def _meeting(node: Node, low: float, high: float) -> slice:
    """The children whose intervals meet or touch this one."""
    children = node.children
    return slice(bisect.bisect_left(children, low, key=_HIGH), bisect.bisect_right(children, high, key=_LOW))


def _sweep(nodes: Iterable[Node], mixed: list[Node] | None = None) -> list[Node]:
    """Join the nodes whose intervals meet. One that gets the children of two is noted in `mixed`."""
    joined: list[Node] = []
    for node in sorted(nodes, key=_LOW):
        if not joined or node.low > joined[-1].high:
            joined.append(node)
            continue
        last = joined[-1]
        if mixed is not None and last.children and node.children:
            mixed.append(last)
        if len(node.members) > len(last.members):
            last.members, node.members = node.members, last.members
        last.high = max(last.high, node.high)
        last.members |= node.members
        last.children = last.children + node.children if last.children else node.children
    return joined


def _merge(nodes: list[Node]) -> list[Node]:
    """Sweep the nodes, and then each level below them that this has put out of order."""
    mixed: list[Node] = []
    joined = _sweep(nodes, mixed)
    while mixed:
        node = mixed.pop(0)
        node.children = _sweep(node.children, mixed)
    return joined
