"""Follows links from row to row, through any number of parts, to the roots."""

import numpy as np

from peakwise_kernels import Array

from ...peaks.centers import follow_parents
from ..held import keep, task
from ..shard import Inquiry, Table, excerpts
from ..spread import Spread
from .patch import Patch, values_at


def walk(patch: Patch, links: Array, stops: Array, goals: Array) -> Patch:
    """As far as the part goes. A stop's goal is itself if it is a root, or else a row of another part."""
    with patch.shard.index.open() as (backend, _):
        ends = backend.to_host(follow_parents(backend, backend.asarray(links), backend.asarray(stops)).labels)
    return patch.having(goals=goals.take(ends))


def find_roots(patches: Spread, column: str) -> Spread:
    """After `walk`: this column gets the name of each row's root."""
    exits = patches.map(_exits)
    onward = Inquiry(exits).ask(patches, values_at, columns=("goals",))
    roots = keep(task(_jump, exits.values, onward.values))
    return patches.map(_arrive, excerpts(roots, exits), column=column)


def _exits(patch: Patch) -> Array:
    goals = np.unique(patch["goals"])
    return goals[~patch.shard.owns(goals)]


def _jump(exits: list[Array], onward: list[list[Array]]) -> Table:
    names, firsts = np.unique(np.concatenate(exits), return_index=True)
    goals = np.concatenate([names[:0], *(told[0] for told in onward if told)]).take(firsts)
    while True:
        at = np.searchsorted(names, goals).clip(max=len(names) - 1)
        further = np.where(names.take(at) == goals, goals.take(at), goals)
        if np.array_equal(further, goals):
            return Table(names, goals)
        goals = further


def _arrive(patch: Patch, roots: Table, column: str) -> Patch:
    goals = patch["goals"].copy()
    leaving = np.flatnonzero(~patch.shard.owns(goals))
    goals[leaving] = roots.at(goals.take(leaving))
    return patch.having(goals=None, **{column: goals})
