"""Whether two groups of basins are apart, judged by the links between them and not by their density.

Levels are mean counts of shared neighbours, and a border's width is its number of links over k. Among rows
with no structure, the links across any cut share about four fifths as many neighbours as those inside, and
no cut is much narrower than the cuts within its sides. A *seam* falls short of these.
"""

import math

from ...backend import Array
from ..jit import inlined
from .evidence import EXTRA, LEVEL, MASS, Scale, own_dimension

BASIN_WIDTH = 0.25  # for each row: what a cut through a basin is taken to have
_CHANCE_DEPTH = 0.25  # a little over that of a border which votes put where the links happen to be weakest
_LEAK = 0.5  # depth lost by a side whose links all cross the border
_NECK = 0.6  # what a narrow border counts beside a deep one
_THIN = 4.0  # groups of fewer dimensions have chance gaps
# Set so that samples with no structure, of any size, stay below it; see bench/quality.
_THRESHOLD = 0.31


@inlined
def seam_score(
    groups: Array, borders: Array, inner_widths: Array, one: int, other: int, border: int, scale: Scale
) -> float:
    """Positive for a seam. On either side of 0, groups with more links for each pair of rows score lower."""
    width, mass, other_mass = borders[border, EXTRA], groups[one, MASS], groups[other, MASS]
    lesser = min(mass, other_mass)
    depth = math.log(min(groups[one, LEVEL], groups[other, LEVEL]) / borders[border, LEVEL])
    depth -= _CHANCE_DEPTH + _LEAK * width / lesser
    # Both the border's level and the side's are noisy. A border with no links still tells a little.
    error = math.sqrt(1 / (width + 0.25) + scale.k / (3 * lesser))
    # Square roots give counts of any size the same noise.
    neck = math.sqrt(min(inner_widths[one], inner_widths[other])) - math.sqrt(width)
    dimension = max(own_dimension(groups, one, _THIN), own_dimension(groups, other, _THIN))
    evidence = (depth / error + _NECK * max(neck, 0.0)) * dimension / _THIN
    # Noise has had as many chances as there is room for such sides.
    is_seam = evidence > _THRESHOLD * math.sqrt(math.log(4 + scale.total_mass / lesser))
    linkage: float = width / (mass * other_mass)
    return 1 / linkage if is_seam else -linkage


@inlined
def inner_width(groups: Array, greater: int, lesser: int, width: float, former: float) -> float:
    """Of a cut that halves the union. The more even its sides, the more their border is such a cut."""
    evenness: float = 2 * groups[lesser, MASS] / (groups[greater, MASS] + groups[lesser, MASS])
    return max(width, former + evenness * (width - former))
