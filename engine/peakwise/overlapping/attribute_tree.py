"""The attribute search tree, which finds the representatives whose boxes may meet a given box.

Each level sorts on one attribute. A node's children have disjoint intervals of it, in ascending order.
"""

import bisect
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
                node.children = _merge([Node(low[one], high[one], members={one}) for one in node.members])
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


def _sweep(nodes: list[Node]) -> list[list[Node]]:
    """The runs of nodes whose intervals meet, in ascending order."""
    runs: list[list[Node]] = []
    reached = -np.inf
    for node in sorted(nodes, key=_LOW):
        if not runs or node.low > reached:
            runs.append([])
        runs[-1].append(node)
        reached = max(reached, node.high)
    return runs


def _join(run: list[Node]) -> Node:
    """The fullest node takes in the others. Its children may then overlap."""
    host = max(run, key=lambda node: len(node.children) + len(node.members))
    for node in run:
        if node is not host:
            host.low, host.high = min(host.low, node.low), max(host.high, node.high)
            host.children += node.children
            host.members |= node.members
    return host


def _merge(nodes: list[Node]) -> list[Node]:
    """Join the nodes whose intervals meet, and so on below each that got the children of several."""
    top = Node(-np.inf, np.inf, nodes)
    mixed = [top]
    while mixed:
        parent = mixed.pop()
        runs, parent.children = _sweep(parent.children), []
        for run in runs:
            is_mixed = sum(bool(node.children) for node in run) > 1
            parent.children.append(_join(run))
            if is_mixed:
                mixed.append(parent.children[-1])
    return top.children
