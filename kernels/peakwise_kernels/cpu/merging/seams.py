"""Whether two groups of basins are apart, judged by the links between them and not by their density.

Levels are mean counts of shared neighbours, and a border's width is its number of links over k. Among rows
with no structure, the links across any cut share about four fifths as many neighbours as those inside, and
no cut is much narrower than the widest cut within its sides. A *seam* falls short of these.
"""

import math

from ...backend import Array
from ..jit import inlined
from .evidence import EXTRA, LEVEL, MASS, Scale, own_dimension

BASIN_WIDTH = 0.18  # for each row: what a cut through a basin is taken to have
_CHANCE_DEPTH = 0.27  # of a border that votes have put where the links happen to be weakest
_NECK, _NECK_WEIGHT = (
    0.75,
    0.45,
)  # a border below this share of the inner cuts is a neck; how much that counts
_THIN = 4.0  # groups of fewer dimensions have chance gaps
_THRESHOLD = 0.28


@inlined
def seam_score(
    groups: Array, borders: Array, widest_inner: Array, one: int, other: int, border: int, scale: Scale
) -> float:
    """Positive for a seam. On either side of 0, groups with more links for each pair of rows score lower."""
    width, mass, other_mass = borders[border, EXTRA], groups[one, MASS], groups[other, MASS]
    depth = math.log(min(groups[one, LEVEL], groups[other, LEVEL]) / borders[border, LEVEL]) - _CHANCE_DEPTH
    error = math.sqrt(1 / width + scale.k / (3 * min(mass, other_mass)))
    # Square roots give counts of any size the same noise.
    neck = math.sqrt(_NECK * min(widest_inner[one], widest_inner[other])) - math.sqrt(width)
    dimension = max(own_dimension(groups, one, _THIN), own_dimension(groups, other, _THIN))
    evidence = (depth / error + _NECK_WEIGHT * max(neck, 0.0)) * dimension / _THIN
    linkage: float = width / (mass * other_mass)
    return 1 / linkage if evidence > _THRESHOLD * math.sqrt(scale.log_lists) else -linkage
