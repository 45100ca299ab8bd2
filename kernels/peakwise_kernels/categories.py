"""What a device must offer for counts and look-ups on tables of codes.

A *slot* is one code of one column. Whatever has an entry per slot, cluster or pattern is a NumPy array on
every backend; whatever has one per row lives on the device. Floats are summed column by column, so every
device gets the same bits.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from .backend import Array

TIE = 1e-9  # scores that are closer count as equal
MARKS_PER_WORD = 32
_MOST_BYTE_CODES, _MOST_BYTE_COLUMNS = 255, 127


class Codes(NamedTuple):
    """Rows of categories. *Patterns* are a few other rows, as a (patterns, columns) array of this type."""

    columns: Array  # (columns, rows) in C order, of `code_type`
    starts: Array  # int32, on the host: each column's first slot, and then the number of slots

    @property
    def n_rows(self) -> int:
        return int(self.columns.shape[1])

    @property
    def n_slots(self) -> int:
        return int(self.starts[-1])


def code_type(starts: Array) -> Any:
    """Bytes where they hold each code, a count of matches, and -1 as the code that no row has."""
    sizes = np.diff(starts)
    fits = len(sizes) <= _MOST_BYTE_COLUMNS and sizes.max(initial=0) <= _MOST_BYTE_CODES
    return np.uint8 if fits else np.int32


class Scoring(NamedTuple):
    """A row's score for a cluster is the cluster's bias plus the table's entries for the row's slots."""

    table: Array  # float64 (slots, clusters)
    bias: Array
    floor: float  # a score counts only above this
    handicap: float = 0.0  # taken from the score for the row's own cluster


class Neighborhood(NamedTuple):
    """Patterns, and the rule by which a row is the neighbour of one."""

    patterns: Array
    sizes: Array  # int32, of the patterns
    needed: Array  # int32: the least matches, by the sum of the pattern's size and the row's


class Categories(Protocol):
    def tally(self, codes: Codes, labels: Array, n_labels: int, previous: Array | None = None) -> Array:
        """The int32 (slots, labels) counts of rows, less those under `previous` labels. -1 is no label."""

    def tally_marks(self, codes: Codes, marks: Array, n_labels: int) -> Array:
        """Likewise where a row has the labels of its set bits in `marks`, uint32 (words, rows)."""

    def row_sums(self, codes: Codes, values: Array) -> Array:
        """The float64 sum of the `values` of each row's slots."""

    def mark_sums(self, codes: Codes, table: Array, least: float) -> Array:
        """A uint32 per row. Bit i says that its slots sum to at least `least` in column i of `table`."""

    def best_clusters(
        self, codes: Codes, scoring: Scoring, *, own: Array | None = None, marks: Array | None = None
    ) -> Array:
        """The int32 cluster with each row's highest score, among its `marks` if given.

        Its `own` wins a tie, or else the first. Where no score counts, a row gets its own, or -1.
        """

    def nearest_modes(self, codes: Codes, modes: Array) -> tuple[Array, Array]:
        """Each row's pattern with the fewest mismatches, ties to the first, and their number, as int32."""

    def nearest_prototypes(
        self, codes: Codes, modes: Array, numbers: Array, means: Array, gamma: float
    ) -> tuple[Array, Array]:
        """Likewise by the float64 cost: `gamma` for each mismatch, plus squared differences from `means`.

        `numbers` is float64 (columns, rows), where NaN adds nothing.
        """

    def links(self, codes: Codes, neighborhood: Neighborhood) -> Array:
        """For each pair of rows, which are the patterns too, how many others are neighbours of both.

        The answer is a float64 condensed matrix on the host.
        """

    def most_neighbors(
        self, codes: Codes, sizes: Array, neighborhood: Neighborhood, bounds: Array, divisors: Array
    ) -> Array:
        """The int32 cluster with the most neighbours of each row over its divisor; -1 if there are none.

        Cluster i has the patterns from int32 `bounds[i]` to `bounds[i + 1]`. Ties go to the first.
        """
