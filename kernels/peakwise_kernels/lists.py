"""What a device must offer for passes over neighbour lists for the published variants.

An *entry* is one slot of a row's list. Where a pass takes `beyond`, it sees only the entries whose distance
is greater: 0 leaves out a row's copies, and -1 nothing.
"""

from typing import TYPE_CHECKING, NamedTuple, Protocol

from .backend import Array, Graph, Index

if TYPE_CHECKING:
    from .cpu.edges import Adjacency

# Newton's search for a density's slope. A step is measured by the change that it makes across the list.
SMALL_STEP, MOST_STEPS = 1e-4, 200


class Crossings(NamedTuple):
    """One item for each row and each other label in its list, by row and then by first slot."""

    rows: Array  # int32, as are the next two
    labels: Array
    counts: Array  # of the entries with that label
    highest: Array  # of their values


class Lists(Protocol):
    def mutual(self, graph: Graph) -> Array:
        """For each entry, whether the row that it names lists its owner too."""

    def first_named(self, graph: Graph) -> Array:
        """The earliest int32 slot in which any list names each row; the lists' length if none does."""

    def reverse_sums(self, graph: Graph, unit: float) -> Array:
        """The float64 sum of exp(-distance / unit) over the entries that name each row."""

    def highest_listed(self, graph: Graph, values: Array, beyond: float) -> Array:
        """The highest float64 value in each list, or -inf."""

    def first_above(self, graph: Graph, values: Array, floors: Array, beyond: float) -> Array:
        """Each list's first int32 slot whose value exceeds the row's floor, or -1."""

    def join_listed(self, graph: Graph, limits: Array, keys: Array, beyond: float) -> Array:
        """The root, as in `Backend.merge_sets`, of each row's set; -1 where its float64 limit is negative.

        An entry joins two rows that are in sets if its distance is below the limit of either.
        """

    def crossings(self, graph: Graph, labels: Array, values: Array) -> Crossings: ...

    def shared_similarity(self, graph: Graph, floor: float) -> tuple[Array, Array]:
        """Per entry, the int32 number of rows that both ends have; per row, the sum of its similarities.

        Each end has itself and its list. Ends that list each other are as similar as that number squared
        over the sum, at least `floor`, of those rows' distances to both.
        """

    def cheapest_denser(self, index: Index, rank: Array, weights: Array) -> tuple[Array, Array]:
        """Each row's least distance * (own weight + other's) to a row of lower rank, and that row.

        Weights and costs have the points' type. Ties go to the lowest rank, and rank 0 gets (inf, -1).
        """

    def uniform_reach(self, graph: Graph, ratios: Array) -> Array:
        """The first int32 k at which a row's k-th distance and its next neighbour's differ too much.

        That is by a factor above `ratios[k - 1]`. If they never do, k is one less than the lists' length.
        """

    def shell_corrections(self, graph: Graph, reach: Array, dimension: float) -> Array:
        """What to add to the log density within `reach` entries, to allow for its slope from the row outward.

        With v(l) the l-th shell's share of the volume, that is the F which, with the best a, maximises the
        sum over shells of F + a l - reach v(l) exp(F + a l). It is 0 if a shell is empty.
        """

    def unrivalled(self, graph: Graph, reach: Array, rank: Array) -> Array:
        """Whether a row has the lower rank in every entry within `reach` that it owns or is named by."""

    def facing_labels(self, graph: Graph, reach: Array, labels: Array, is_center: Array) -> Array:
        """The int32 label of the first foreign row within `reach`, centres aside, or -1.

        It is also -1 for a centre, and where that row lists another of this row's cluster before it.
        """

    def nearest_earlier(self, graph: "Adjacency", nodes: Array) -> tuple[Array, Array]:
        """On the host: each of these nodes' shortest path to one given before it, and that one's number.

        A search stops at the first that it meets. Where there is none, the answer is (inf, -1).
        """
