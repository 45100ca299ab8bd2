"""What a command writes and reports of overlapping clusters, beside their hard labels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from peakwise.cli.facts import Fact

if TYPE_CHECKING:
    from peakwise.overlapping.three_way import ThreeWay

REGION_NAMES = ("sure_clusters", "possible_clusters")


def region_columns(model: ThreeWay) -> dict[str, Any]:
    """A `LabelWriter`'s extras: the clusters that each row is surely in, and the others that it may be in."""
    return dict(zip(REGION_NAMES, (model.positive_, model.boundary_), strict=True))


def describe_overlap(model: ThreeWay) -> list[Fact]:
    import numpy as np

    from peakwise.cli.summary import count

    def rows_with(region: Any, least: int) -> str:
        n_rows = int(np.count_nonzero(np.diff(region.indptr) >= least))
        return f"{count(n_rows, 'row')} ({n_rows / region.shape[0]:.1%})"

    # In full, so that giving it back as --delta repeats the result.
    radius = f"{model.delta_!r}".removesuffix(".0") + (" (auto; see --delta)" if model.delta is None else "")
    several, possible = rows_with(model.positive_, 2), rows_with(model.boundary_, 1)
    return [
        ("Route", f"three-way on {model.device_}, alpha {model.alpha:g}, beta {model.beta:g}"),
        ("Covers", f"{len(model.representatives_):,} of radius {radius}"),
        ("Overlap", f"{several} surely in several clusters; {possible} possibly in another"),
    ]
