"""What a device must offer. Every operation takes and returns whole arrays that live on that device.

Points are finite, C-ordered float32 or float64 rows, and distances keep their type. Distances and radii are
in the units of their metric, and `metric.py` says how they are rounded. Row numbers are int32; weights and
densities are float64.
"""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias

from .borders import Borders, Terrain
from .metric import EUCLIDEAN, Metric

if TYPE_CHECKING:
    from .categories import Categories
    from .covers import Covers
    from .fields import Fields
    from .linkage import Linking
    from .lists import Lists
    from .memberships import Memberships

Array: TypeAlias = Any
Progress: TypeAlias = Callable[[str, int, int], object]  # stage, done, total
Route: TypeAlias = Literal["kdtree", "tiles", "approximate", "nndescent"]

MAX_ROWS = 2**31 - 2**8
MAX_CANDIDATES = 15
MAX_CELL_COLUMNS = 1 << 16


class DeviceError(RuntimeError):
    """The device that was asked for cannot be used."""


class Graph(NamedTuple):
    """Neighbour lists, nearest first, as two (rows, k) arrays."""

    distances: Array
    indices: Array


class Cells(NamedTuple):
    """Groups of one or more rows that lie around a centre each."""

    order: Array  # the rows, cell after cell
    starts: Array  # int32: where each cell begins in that order, and the last ends; later rows are in none
    centers: Array


class Index(Protocol):
    """Points stored in an order that suits searching. A row's place in that order is its *position*.

    Operations on an index take and give one value per position, and name rows by position.
    """

    @property
    def route(self) -> Route: ...

    @property
    def metric(self) -> Metric: ...

    @property
    def order(self) -> Array:
        """The input row at each position."""


class Partition(Protocol):
    """Weighted rows that are assigned to centres round after round.

    It may remember bounds and sums between calls, which changes no result. Centres, and whatever else has
    one entry per centre, are NumPy arrays on every backend.
    """

    @property
    def origin(self) -> Array:
        """A point among the rows. Sums are taken from it, so that rows far from 0 lose no precision."""

    def assign(self, centers: Array) -> Array:
        """Each row's nearest centre, exactly, ties to the first. The next call may reuse the array."""

    def sums(self, labels: Array, n_labels: int, *, afresh: bool = False) -> tuple[Array, int]:
        """Per label, in float64: the weighted sum of rows less `origin`, the weight, and rows with weight.

        Also counts the rows whose label changed since the last call. Only those need be summed again,
        unless `afresh`, which is free of the rounding left by rows that came and went. Sums repeat exactly.
        """

    def costs(self, centers: Array, labels: Array) -> Array:
        """Each row's squared distance to the centre that `labels` names, in float64."""

    def distances(self, centers: Array) -> Array:
        """From each row to each centre."""

    def rows(self, numbers: Array) -> Array:
        """These few rows, dense and on the host."""

    def seeding(self, first: int, closest: Array | None = None) -> "Seeding":
        """Start from this row as a seed and, if given, from each row's squared distance to other seeds."""


class Seeding(Protocol):
    """The steps of k-means++. A row's potential is its weight times its squared distance to the nearest seed.

    Potentials may be off by a few percent, and share one unknown factor; a seed's copies have exactly 0.
    """

    @property
    def potential(self) -> float:
        """Of all rows together."""

    def draw(self, uniforms: Array) -> Array:
        """A row for each number in [0, 1), as likely as its potential; -1 when no row has any."""

    def keep_best(self, candidates: Array) -> int:
        """Of at most MAX_CANDIDATES rows, make a seed of the one that leaves the least potential."""


class Cone(NamedTuple):
    """Widens a search of cells to the rows that would be near enough if they lay at a given angle.

    The angle is the one between a row and the query, seen from the row's centre. In many dimensions
    it is seldom small, so a cosine well below 1 misses few rows. A cosine above 1 misses none.
    """

    cosine: float  # at least 0
    centers: Index  # all in one cell, in their own order
    radii: Array  # per position: the Euclidean distance to its centre, which ascends within each cell
    lowest_keys: Array  # per cell, so that a query can pass over those that it skips altogether
    highest_keys: Array


class Backend(Protocol):
    @property
    def device(self) -> str: ...

    @property
    def xp(self) -> Any:
        """The array namespace: NumPy, or one like it."""

    @property
    def host_threads(self) -> int:
        """How many threads work on the CPU may take."""

    def activate(self) -> AbstractContextManager[object]:
        """Work goes inside this: it makes the device current, and cleans up if its memory runs out."""

    def asarray(self, array: Array) -> Array:
        """A NumPy or CuPy array on this device; copied only if it is elsewhere."""

    def to_host(self, array: Array) -> Array: ...

    def report(self, stage: str, done: int, total: int) -> None:
        """Pass progress on, if anyone asked for it."""

    def require_memory(self, n_bytes: int, remedy: str) -> None:
        """Raise MemoryError, naming the size and the remedy, if the device cannot hold so much."""

    # Distances

    def distances(self, X: Array, Y: Array | None, metric: Metric = EUCLIDEAN) -> Array:
        """The whole (len(X), len(Y)) matrix. Without `Y`, that of `X` with itself."""

    def cluster_distances(self, X: Array, sizes: Array, metric: Metric) -> tuple[Array, Array]:
        """Each row's float64 mean distance to its own cluster, itself included, and to the nearest other.

        The clusters are consecutive runs of rows, with these positive int32 `sizes`.
        """

    def build_index(self, X: Array, route: Route, metric: Metric = EUCLIDEAN) -> Index: ...

    def neighbors(self, index: Index, k: int, *, input_order: bool = False) -> Graph:
        """Each row's k nearest others; of equally near ones, the earlier input row comes first.

        With `input_order`, lists are stored by input row and name input rows.
        """

    def query(self, index: Index, points: Array, k: int) -> Graph:
        """The k rows nearest to each new point, with the same tie rule."""

    def nearest_outside(
        self, index: Index, keys: Array, positions: Array, skip_from: Array, skip_to: Array
    ) -> tuple[Array, Array]:
        """Distance and position of the nearest row whose key is outside [`skip_from`, `skip_to`].

        `keys` is a permutation. Of equally near rows the lowest key wins; where there is none the answer is
        (inf, -1). There is one query for each of `positions`, which are best given in ascending order.
        """

    def query_outside(
        self, index: Index, keys: Array, points: Array, skip_from: Array, skip_to: Array
    ) -> tuple[Array, Array]:
        """As `nearest_outside`, for one or more new points."""

    def nearest_listed(self, queries: Array, X: Array, listed: Array, k: int, metric: Metric) -> Graph:
        """Each query's k nearest among the rows of `X` that its row of `listed` names, ties to the earlier.

        Repeats count once and -1 names no row. Slots that are left over hold (inf, -1).
        """

    def index_cells(self, X: Array, cells: Cells, metric: Metric) -> Index:
        """An index for the next two operations alone, under a metric that `sums_squares`."""

    def points_at(self, index: Index, positions: Array | slice) -> Array:
        """The rows at these positions of any index."""

    def nearest_in_cells(
        self,
        index: Index,
        points: Array,
        probes: Array,
        keys: Array,
        skip_from: Array,
        skip_to: Array,
        k: int,
        cone: Cone | None = None,
    ) -> Graph:
        """Distances and *keys* of the k nearest rows in the cells that each point's row of `probes` names.

        Keys, skipping and ties are as in `nearest_outside`. A cell is named at most once, the nearest best
        first; -1 names none. Columns are summed in an order of the device's choosing.
        With a `cone`, at least those rows of the other cells are searched too that it would put within the
        last distance.
        """

    def weight_within(
        self, index: Index, weights: Array | None, radius: float, enough: float = math.inf
    ) -> Array:
        """The total weight strictly within `radius` of each row, its own included; without weights, rows.

        A total may stop anywhere once it has reached `enough`.
        """

    def survey_within(
        self, index: Index, weights: Array | None, radius: float, enough: float
    ) -> tuple[Array, Array]:
        """Through all tiles only: `weight_within`, but of the rows at most `radius` away, and a hint.

        A row with less than `enough` has as its hint the nearest other of those rows, ties to the first, or
        -1 if there is none or the device did not look.
        """

    def link_within(self, index: Index, is_member: Array, radius: float) -> Array:
        """Members at most `radius` apart share a set. Gives the position of each set's first input row.

        The answer is -1 for a row that is no member.
        """

    def nearest_within(
        self, index: Index, is_member: Array, points: Array, radius: float, *, in_order: bool = False
    ) -> Array:
        """The input row of the member nearest to each point, ties to the first; -1 beyond `radius`.

        Points that are `in_order` of the index need no sorting.
        """

    def gaussian_sum(self, index: Index, weights: Array, radius: float) -> Array:
        """The sum over other rows of weight * exp(-(distance / radius)²), to the points' precision."""

    def highest_foreign_value(self, index: Index, labels: Array, values: Array, radius: float) -> Array:
        """The highest value at most `radius` away among rows with another label, or -inf."""

    def partition(self, X: Array, weights: Array | None) -> Partition:
        """`X` may also be a SciPy CSR matrix, on the CPU."""

    @property
    def linking(self) -> "Linking":
        """The operations of hierarchical clustering."""

    @property
    def fields(self) -> "Fields":
        """Sums and borders over the pairs within a radius."""

    @property
    def lists(self) -> "Lists":
        """Passes over neighbour lists for the published variants."""

    @property
    def categories(self) -> "Categories":
        """Counts and look-ups on tables of codes."""

    @property
    def memberships(self) -> "Memberships":
        """Fuzzy memberships and stream updates."""

    @property
    def covers(self) -> "Covers":
        """The covers of overlapping clustering."""

    # Rows and graphs

    def first_occurrences(self, X: Array) -> Array:
        """For each row, the first row equal to it."""

    def positions(self, rows: Array, n_rows: int) -> Array:
        """Where each of `n_rows` rows stands in `rows`, which has no repeats. Undefined for the absent."""

    def gather(self, values: Array, positions: Array) -> Array:
        """`values[positions]`, for many scattered positions that are known to exist."""

    def per_row(self, function: Callable[..., Array], *columns: Array) -> Array:
        """`function(*columns)`, which must treat each row alone, as it may get them a block at a time."""

    def sum_per_label(self, labels: Array, values: Array | None, n_labels: int) -> Array:
        """Float64 sums (counts, without `values`), the same on every run."""

    def max_per_label(self, labels: Array, values: Array, n_labels: int) -> Array:
        """-inf for a label that no row has."""

    def rank(self, values: Array, tie_order: Array) -> Array:
        """Each value's place, highest first; equal values follow `tie_order`, a permutation."""

    def rank_by_label(self, labels: Array, sizes: Array, tie_order: Array) -> Array:
        """As `rank`, but the lowest of the int32 labels goes first. `sizes`, on the host, counts them."""

    def neighbor_distances(self, graph: Graph, weights: Array | None, k: float) -> tuple[Array, Array, Array]:
        """Mean distance, last distance and weight of each row's nearest `k` units of weight.

        A row's own weight beyond 1 counts as neighbours at distance 0. A list may hold less than `k`.
        """

    def listed_parents(self, graph: Graph, rank: Array) -> tuple[Array, Array]:
        """Distance and position of the nearest row of lower rank, ties to the lowest rank.

        The position is -1 where the list does not prove the answer: it has no such row, or has one only at
        its last distance, which unlisted rows may share.
        """

    def log_spreads(self, graph: Graph) -> Array:
        """The float64 mean of -ln(max(distance / last distance, 1e-16)) over each list, less its last."""

    def list_means(self, graph: Graph, reach: Array, values: Array) -> Array:
        """The mean value of each row and of the first `reach` rows in its list, summed in that order."""

    def uphill_links(self, graph: Graph, reach: Array, heights: Array, tie_order: Array) -> Array:
        """Among the first `reach` rows in each list, the first with the largest rise / length²; else the row.

        Only higher rows count, and equally high ones that come earlier in `tie_order`.
        """

    def majority_labels(self, graph: Graph, reach: Array, labels: Array) -> Array:
        """The commonest int32 label among the first `reach` rows in each list, of at most 24.

        Labels are below the number of rows. The row's own wins a tie, or else the one listed first.
        """

    def shared_neighbors(self, graph: Graph, reach: Array) -> tuple[Array, Array]:
        """For the first `reach` entries in each list, of at most 24: how many rows both ends have, as uint8.

        Each end has itself and its whole list. Also gives each row's float64 mean count; with no entry, the
        most there can be.
        """

    def borders(self, graph: Graph, terrain: Terrain, basins: Array, shared: Array | None = None) -> Borders:
        """Sum the edges between basins as the module `borders` defines. Every run gives the same bits."""

    def merge_sets(self, parents: Array, keys: Array, first: Array, second: Array) -> None:
        """Merge, in place, the set of each row in `first` with that of its fellow in `second`.

        A root is its own parent, and has the lowest of its set's distinct int32 `keys`.
        """

    def find_roots(self, parents: Array) -> Array:
        """Each row's root, or -1 where that is its parent. It may shorten the paths in `parents`."""

    def label_rows(self, order: Array, roots: Array, labels: Array) -> Array:
        """By input row, the int32 label that each position's root has; -1 where the root is -1."""

    def propagate(self, parent: Array, labels: Array) -> Array:
        """Give each row whose label is -1 the label of its nearest labelled ancestor. Roots are labelled."""
