"""Takes a new batch of rows into the covers.

The batch alone gives *waiting* representatives. One is kept if its cover has a row that no older centre
covers, nor one kept before it.
"""

from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend

from .attribute_tree import AttributeTree
from .centers import choose_centers
from .patterns import Patterns, extend, find_patterns
from .radius import SLACK, Reach


class Cover(NamedTuple):
    """All rows so far, and their representatives."""

    points: Array
    center_rows: Array
    patterns: Patterns

    def centers(self) -> Array:
        return self.points.take(self.center_rows, axis=0)


def first_cover(reach: Reach, points: Array) -> Cover:
    rows = choose_centers(reach, points)
    return Cover(points, rows, find_patterns(reach, points, points.take(rows, axis=0)))


def add_batch(reach: Reach, old: Cover, batch: Array, tree: AttributeTree | None) -> Cover:
    """With a tree, the batch meets only the centres that it finds, and the tree is brought up to date."""
    backend, xp, centers = reach.backend, reach.backend.xp, old.centers()
    if tree is None:
        kept = _keep_by_index(reach, centers, batch)
        reached = np.arange(len(centers) + len(kept))
    else:
        kept, reached = _keep_by_tree(reach, centers, batch, tree)
    changed = xp.flatnonzero(reach.is_covered(old.points, batch[kept]))
    if len(changed):
        reached = np.union1d(reached, _centers_of(backend, old.patterns, changed))
    points = xp.concatenate([old.points[changed], batch])
    near = xp.concatenate([centers, batch[kept]]).take(backend.asarray(reached), axis=0)
    new = find_patterns(reach, points, near)
    if tree is not None:
        # With its centre, the box of a cover's new rows meets the nodes that hold the cover.
        lows, highs = boxes(backend, points, new, len(near))
        grown, own = np.flatnonzero(np.isfinite(lows[:, 0])), backend.to_host(near)
        for at in grown:
            tree.insert(int(reached[at]), np.minimum(lows[at], own[at]), np.maximum(highs[at], own[at]))
    new = new._replace(centers=reached[new.centers].astype(np.int32))
    return Cover(
        xp.concatenate([old.points, batch]),
        xp.concatenate([old.center_rows, kept + len(old.points)]),
        extend(backend, old.patterns, changed, new),
    )


def _keep_by_index(reach: Reach, centers: Array, batch: Array) -> Array:
    """The rule comes to this: keep the first waiting centre of each row that no older centre covers."""
    backend = reach.backend
    orphans = batch[~reach.is_covered(batch, centers)]
    if not len(orphans):
        return backend.xp.zeros(0, np.int64)
    waiting = choose_centers(reach, batch)
    found = find_patterns(reach, orphans, batch.take(waiting, axis=0))
    firsts = np.minimum.reduceat(found.centers, np.cumsum(found.lengths) - found.lengths)
    return waiting.take(backend.asarray(np.unique(firsts)))


def _keep_by_tree(reach: Reach, centers: Array, batch: Array, tree: AttributeTree) -> tuple[Array, Array]:
    """Also gives the numbers of all representatives that may cover a row of the batch."""
    backend, waiting = reach.backend, first_cover(reach, batch)
    proposed, n_old = waiting.centers(), len(centers)
    covers = waiting.patterns.per_row(backend, waiting.patterns.matrix(len(proposed))).tocsc()
    lows, highs = boxes(backend, batch, waiting.patterns, len(proposed))
    # Kept centres close up behind the older ones.
    centers, margin = backend.xp.concatenate([centers, proposed]), reach.radius * (1 + SLACK)
    kept: list[int] = []
    reached: set[int] = set()
    for number, (low, high) in enumerate(zip(lows, highs, strict=True)):
        backend.report("new centres", number, len(proposed))
        # A row can be near a centre, yet outside the box of its cover.
        near = backend.asarray(np.array(tree.find(low - margin, high + margin), np.int64))
        if len(near):
            near = near[backend.distances(proposed[number : number + 1], centers[near])[0] <= 2 * margin]
        reached.update(backend.to_host(near).tolist())
        rows = backend.asarray(covers.indices[covers.indptr[number] : covers.indptr[number + 1]])
        if not bool(reach.is_covered(batch[rows], centers[near]).all()):
            member = n_old + len(kept)
            centers[member] = proposed[number]
            tree.insert(member, low, high)
            reached.add(member)
            kept.append(number)
    return waiting.center_rows[backend.asarray(np.array(kept, np.int64))], np.array(sorted(reached))


def _centers_of(backend: Backend, patterns: Patterns, rows: Array) -> Array:
    is_met = backend.to_host(backend.sum_per_label(patterns.of_row[rows], None, len(patterns.sizes))) > 0
    return patterns.centers[np.repeat(is_met, patterns.lengths)]


def boxes(backend: Backend, points: Array, patterns: Patterns, n_centers: int) -> tuple[Array, Array]:
    """The lowest and the highest values among each centre's rows; infinite if it has none."""
    extremes, owners = np.full((2, points.shape[1], n_centers), -np.inf), patterns.owners()
    for side, sign in zip(extremes, (-1.0, 1.0), strict=True):
        for column, highest in enumerate(side):
            values = backend.max_per_label(patterns.of_row, sign * points[:, column], len(patterns.sizes))
            np.maximum.at(highest, patterns.centers, backend.to_host(values)[owners])
    return -extremes[0].T, extremes[1].T
