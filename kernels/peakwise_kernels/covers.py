"""What a device must offer for the covers of overlapping clustering.

Points are float64, and an index is a Euclidean kd-tree of them.
"""

from typing import Protocol

from .backend import Array, Index

ROWS_PER_BOX = 32
# An index this small is visited nearly whole, so sorting its queries would cost more than it saves.
FEW_ROWS = 256


class Covers(Protocol):
    def count_within(self, index: Index, points: Array, limits: Array) -> Array:
        """For each point, as int64, the rows whose squared distance is at most its limit, of 0 or more."""

    def boxes(self, index: Index) -> tuple[Array, Array]:
        """The lowest and the highest values in each node, of an index with more than ROWS_PER_BOX rows.

        The root is node 1, and node v has children 2v and 2v + 1. The nodes of the second half hold
        ROWS_PER_BOX positions each, in order. Those past the last row have infinite values.
        """

    def walk(self, is_near: Array) -> Array:
        """Go down a square boolean matrix, and take each row that no taken row is near. Gives a mask."""

    def pick_lists(self, starts: Array, items: Array, picks: Array, total: int) -> tuple[Array, Array]:
        """The starts and items of the lists that `picks` names, which have `total` items together.

        List i is `items[starts[i] : starts[i + 1]]`. Both arrays have one integer type, which holds `total`.
        """
