"""Follows a list of merges, each named by one leaf on either side."""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from ..jit import inlined, kernel
from ..pool import Pool
from ..vectors import peek, poke, prefetch

_LOOK_AHEAD = 16
_PARENT, _NODE, _FIELDS = 0, 1, 2


class Parts(NamedTuple):
    n_parts: int
    labels: Array  # per leaf; parts are numbered in the order of their first leaves
    is_joining: Array  # per pair: whether its leaves were apart until then


def join_leaves(n_leaves: int, pairs: Array) -> Parts:
    parents, is_joining = np.arange(n_leaves, dtype=np.int32), np.empty(len(pairs), bool)
    Pool(1).map(_join, len(pairs), np.ascontiguousarray(pairs, np.int32), parents, is_joining)
    return Parts(_number_roots(parents), parents, is_joining)


def name_nodes(pairs: Array) -> tuple[Array, Array]:
    """Each merge's two children, the lower first, and its leaves. Merge i makes node `n_leaves` + i."""
    n_leaves = len(pairs) + 1
    roots = np.full((n_leaves, _FIELDS), -1, np.int32)  # a root's parent is minus its leaves
    roots[:, _NODE] = np.arange(-n_leaves, 0)
    children, sizes = np.empty((len(pairs), 2), np.intp), np.empty(len(pairs), np.int32)
    Pool(1).map(_name, len(pairs), np.ascontiguousarray(pairs, np.int32), roots, children, sizes)
    return children, sizes


@inlined
def first_leaf(parents: Array, leaf: int) -> int:
    while peek(parents, leaf) != leaf:
        above = peek(parents, peek(parents, leaf))
        poke(parents, leaf, above)
        leaf = above
    return leaf


@kernel
def _join(pairs: Array, parents: Array, is_joining: Array, start: int, stop: int) -> None:
    for step in range(start, stop):
        one, other = (
            first_leaf(parents, peek(pairs, 2 * step)),
            first_leaf(parents, peek(pairs, 2 * step + 1)),
        )
        poke(parents, max(one, other), min(one, other))
        is_joining[step] = one != other


@kernel
def _number_roots(parents: Array) -> int:
    """A parent comes before its leaf, and so has its label already."""
    count = 0
    for leaf in range(len(parents)):
        parent = peek(parents, leaf)
        poke(parents, leaf, count)
        poke(parents, leaf, peek(parents, parent))
        count += parent == leaf
    return count


@inlined
def _root(roots: Array, leaf: int) -> int:
    while peek(roots, leaf * _FIELDS) >= 0:
        leaf = peek(roots, leaf * _FIELDS)
    return leaf


@kernel
def _name(pairs: Array, roots: Array, children: Array, sizes: Array, start: int, stop: int) -> None:
    for step in range(start, stop):
        ahead = min(step + _LOOK_AHEAD, len(pairs) - 1)
        prefetch(roots, pairs[ahead, 0] * _FIELDS)
        prefetch(roots, pairs[ahead, 1] * _FIELDS)
        one, other = _root(roots, pairs[step, 0]), _root(roots, pairs[step, 1])
        nodes = roots[one, _NODE] + len(roots), roots[other, _NODE] + len(roots)
        children[step, 0], children[step, 1] = min(nodes), max(nodes)
        if roots[one, _PARENT] > roots[other, _PARENT]:
            one, other = other, one
        roots[one, _PARENT] += roots[other, _PARENT]
        roots[other, _PARENT], roots[one, _NODE], sizes[step] = one, step, -roots[one, _PARENT]
