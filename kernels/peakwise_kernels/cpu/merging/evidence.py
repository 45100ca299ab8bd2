"""How strongly the data say that a valley parts two groups of basins.

Heights and levels are log densities from k neighbours, so their noise is about 1 / sqrt(k). Sizes are counted
in lists of k rows. A border of width 1 is about as wide as a few such lists laid side by side.
"""

import math
from typing import NamedTuple

from ...backend import Array
from ..jit import inlined

# A record describes a group of basins or a border. A border's MASS is the width of the stretch that gives its
# level. EXTRA is a group's sum of log spreads, or a border's whole width.
MASS, LOG_WEIGHT, LEVEL, EXTRA = range(4)

_BASE_SUPPORT, _SUPPORT = 4.0, 32.0  # lists that measure a valley: at least, and for each unit of width
_NECK_WIDTH = 0.06  # for each dimension: a narrower border is a neck
_NECK, _BROAD = (
    0.3,
    0.1,
)  # depth gained for each e-fold narrower than that; the most that is lost by being wider
_PASS = 0.1  # standard errors by which a stretch of border must stand out to be taken for the pass
_LEAK = 0.25  # a group with more than this share of its edges on the border is no cluster
_SHORT, _THICK = 8.0, 3.0  # a group of more lists than this, with no inner border this wide, is a strip


class Scale(NamedTuple):
    k: int
    dimension: float
    bias: float  # the depth that a border has just for being put where the density happens to be lowest
    total_mass: float


def scale_of(k: int, dimension: float, total_mass: float) -> Scale:
    """The more lists there are, the deeper the deepest chance valley."""
    return Scale(k, dimension, max(1.0, math.log(total_mass / k) / 7) / math.sqrt(k), total_mass)


@inlined
def own_dimension(groups: Array, group: int, dimension: float) -> float:
    own: float = min(dimension, max(1.0, groups[group, MASS] / max(groups[group, EXTRA], 1e-300)))
    return own


@inlined
def _side_evidence(groups: Array, group: int, level: float, support: float, scale: Scale) -> float:
    """The log likelihood ratio of two Poisson rates against one, or the depth if that is not positive."""
    mass, own = groups[group, MASS], own_dimension(groups, group, scale.dimension)
    depth: float = (groups[group, LEVEL] - level) * own / scale.dimension - scale.bias
    if depth <= 0:
        return depth
    ratio: float = mass * depth + (mass + support) * math.log(
        (mass * math.exp(-depth) + support) / (mass + support)
    )
    # Along a line one chance gap makes a valley, as no path leads round it.
    return ratio * min(own, 2.0)


@inlined
def evidence(groups: Array, borders: Array, one: int, other: int, border: int, scale: Scale) -> float:
    """That of the side which stands out less."""
    width, k, dimension = borders[border, EXTRA], scale.k, scale.dimension
    lists = min(min(groups[one, MASS], groups[other, MASS]) / k, dimension)
    narrowness = math.log(
        _NECK_WIDTH * dimension * lists ** (0.5 - 0.5 / dimension) / (width + 0.1 / (k * k))
    )
    level = borders[border, LEVEL] - (
        _NECK * narrowness if narrowness > 0 else _BROAD * max(narrowness, -1.0)
    )
    support = k * (_BASE_SUPPORT + _SUPPORT * width)
    return min(
        _side_evidence(groups, one, level, support, scale),
        _side_evidence(groups, other, level, support, scale),
    )


@inlined
def credit(groups: Array, lesser: int, width: float, widest_inner: float, scale: Scale) -> float:
    """The share of a merge's evidence that counts towards the number of clusters; the tree ignores it."""
    lists: float = groups[lesser, MASS] / scale.k
    if width > _LEAK * lists:
        return 0.0
    own = own_dimension(groups, lesser, scale.dimension)
    # A long thin strip breaks by chance as a line does.
    return min(1.0, max(1 / min(own, 2.0), _SHORT / lists, widest_inner * own / _THICK))


@inlined
def _pooled(records: Array, one: int, other: int) -> tuple[float, float, float]:
    top = max(records[one, LOG_WEIGHT], records[other, LOG_WEIGHT])
    first, second = math.exp(records[one, LOG_WEIGHT] - top), math.exp(records[other, LOG_WEIGHT] - top)
    level = (first * records[one, LEVEL] + second * records[other, LEVEL]) / (first + second)
    return records[one, MASS] + records[other, MASS], top + math.log(first + second), level


@inlined
def join_records(records: Array, kept: int, gone: int) -> None:
    records[kept, MASS], records[kept, LOG_WEIGHT], records[kept, LEVEL] = _pooled(records, kept, gone)
    records[kept, EXTRA] += records[gone, EXTRA]


@inlined
def _assured(level: float, mass: float, k: int) -> float:
    return level - _PASS / math.sqrt(k * mass)


@inlined
def join_borders(borders: Array, kept: int, gone: int, k: int) -> bool:
    """Take the level of either stretch or of both, whichever is surely highest. True if `gone` is higher."""
    kept_level = _assured(borders[kept, LEVEL], borders[kept, MASS], k)
    gone_level = _assured(borders[gone, LEVEL], borders[gone, MASS], k)
    mass, log_weight, level = _pooled(borders, kept, gone)
    if _assured(level, mass, k) < max(kept_level, gone_level):
        best = gone if gone_level > kept_level else kept
        mass, log_weight, level = borders[best, MASS], borders[best, LOG_WEIGHT], borders[best, LEVEL]
    borders[kept, MASS], borders[kept, LOG_WEIGHT], borders[kept, LEVEL] = mass, log_weight, level
    borders[kept, EXTRA] += borders[gone, EXTRA]
    return gone_level > kept_level
