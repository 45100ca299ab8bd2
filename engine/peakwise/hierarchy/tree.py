"""The merge tree of every hierarchical method, and of density peaks. It lives on the host."""

import heapq
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from peakwise_kernels import Array
from peakwise_kernels.cpu.linkage.unions import Parts, join_leaves, name_nodes


@dataclass(frozen=True)
class MergeTree:
    """Merges in order. Each is named by one leaf on either side, so any of them can be undone alone."""

    pairs: Array
    heights: Array

    @property
    def n_leaves(self) -> int:
        return len(self.pairs) + 1

    @property
    def children(self) -> Array:
        """Each merge's two nodes, the lower first. Merge i makes node `n_leaves` + i."""
        return self._nodes[0]

    def linkage_matrix(self) -> Array:
        """SciPy's four columns: both children, the height and the number of leaves."""
        matrix = np.empty((len(self.pairs), 4))
        (matrix[:, :2], matrix[:, 3]), matrix[:, 2] = self._nodes, self.heights
        return matrix

    def undo(self, merges: Array | slice) -> Parts:
        """The parts that the other merges leave."""
        return join_leaves(self.n_leaves, np.delete(self.pairs, merges, axis=0))

    def cut(self, n_clusters: int) -> Array:
        """Undo the last merges. Clusters are numbered in the order of their first leaves."""
        return self.undo(slice(self.n_leaves - n_clusters, None)).labels

    def top_nodes(self, n_clusters: int) -> Array:
        """The nodes of a cut, as they stand in a max-heap. That is how scikit-learn numbers clusters."""
        nodes = [2 - 2 * self.n_leaves]
        for lower, higher in (-self.children[:-n_clusters:-1]).tolist():
            heapq.heappush(nodes, lower)
            heapq.heappushpop(nodes, higher)
        return -np.array(nodes)

    def label_below(self, nodes: Array) -> Array:
        """For each leaf, which of the nodes of a cut it is under."""
        parts, numbers = self.cut(len(nodes)), np.empty(len(nodes), np.intp)
        leaves, is_merge = nodes.copy(), nodes >= self.n_leaves
        leaves[is_merge] = self.pairs[nodes[is_merge] - self.n_leaves, 0]
        numbers[parts[leaves]] = np.arange(len(nodes))
        return numbers.take(parts)

    @cached_property
    def _nodes(self) -> tuple[Array, Array]:
        return name_nodes(self.pairs)


def in_order_of_height(pairs: Array, heights: Array, *, by_leaves: bool = False) -> MergeTree:
    """Equally high merges keep their order or, `by_leaves`, go by their lower and then their higher leaf."""
    # NumPy's unstable sort is several times quicker, so only ties are sorted twice.
    order = heights.argsort()
    heights = heights.take(order)
    is_tied = np.zeros(len(order), bool)
    is_tied[1:] = heights[1:] == heights[:-1]
    if not is_tied.any():
        return MergeTree(pairs.take(order, axis=0), heights)
    is_tied[:-1] |= is_tied[1:]
    tied = order[is_tied]
    keys = tied
    if by_leaves:
        one, other = pairs.take(tied, axis=0).astype(np.int64).T
        keys = np.minimum(one, other) << 32 | np.maximum(one, other)
    runs = np.cumsum(np.diff(heights[is_tied], prepend=0) > 0)
    by_key = keys.argsort()
    turns = np.sort(runs.take(by_key) << 32 | np.arange(len(tied))) & 2**32 - 1
    order[is_tied] = tied.take(by_key.take(turns))
    return MergeTree(pairs.take(order, axis=0), heights)
