"""The state of a merge tree: for each merge in order, one leaf on either side, and its height."""

import numpy as np

from peakwise_kernels import Array
from peakwise_kernels.cpu.linkage.unions import join_leaves

from ..hierarchy.tree import MergeTree
from .checks import FLOATS, WHOLE, State, checked_array, require


def tree_state(tree: MergeTree) -> State:
    return {"pairs": tree.pairs, "heights": tree.heights}


def restore_tree(state: State) -> MergeTree:
    pairs = checked_pairs(state)
    return MergeTree(pairs, checked_array(state, "heights", FLOATS, (len(pairs),), within=(-np.inf, np.inf)))


def checked_pairs(state: State) -> Array:
    pairs = checked_array(state, "pairs", WHOLE, (None, 2), within=(0, len(state["pairs"])))
    require(join_leaves(len(pairs) + 1, pairs).n_parts == 1, "its merges make no tree")
    return pairs
