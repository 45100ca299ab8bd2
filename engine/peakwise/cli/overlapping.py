"""What a command writes of overlapping clusters, beside their hard labels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from peakwise.overlapping.three_way import ThreeWay

REGION_NAMES = ("sure_clusters", "possible_clusters")


def region_columns(model: ThreeWay) -> dict[str, Any]:
    """A `LabelWriter`'s extras: the clusters that each row is surely in, and the others that it may be in."""
    return dict(zip(REGION_NAMES, (model.positive_, model.boundary_), strict=True))
