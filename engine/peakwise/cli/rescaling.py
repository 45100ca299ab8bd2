"""Whether a command rescales its columns, and what it says of that."""

from collections.abc import Sequence
from typing import Any

from peakwise.cli.facts import Fact
from peakwise.cli.summary import name_of
from peakwise.cli.wishes import Wishes
from peakwise.io.errors import UsageError
from peakwise.io.table import Table
from peakwise.tables.scaling import TableScaler

# Whoever gives one of these has the table's own units in mind.
_DISTANCES = ("radius", "max_radius", "eps", "distance_threshold", "delta")
_STRAIGHT_METRICS = ("euclidean", "sqeuclidean", "manhattan", "chebyshev")
_SCALINGS = {
    "standard": "standard: each column less its mean, over its deviation",
    "robust": "robust: each column less its median, over its interquartile range",
    "minmax": "minmax: each column from 0 to 1",
    "log": "log: each column's signed logarithm, standardised",
}


def choose_scaler(
    wishes: Wishes, metric: str, models: dict[str, Any], *, by_density: bool, is_embedding: bool
) -> tuple[TableScaler | None, str | None]:
    """Not yet fitted; and the reason, where "auto" is to leave the units alone whatever the values."""
    scale, why = wishes.scale, None
    if scale in ("auto", "none"):
        if is_embedding:
            return None, "the components of an embedding share a unit"
        if metric not in _STRAIGHT_METRICS:
            return None, None
    elif metric not in (*_STRAIGHT_METRICS, "cosine"):
        raise UsageError(f"--scale {scale} would change what --metric {metric} measures")
    given = (model.get_params().get(name) for model in models.values() for name in _DISTANCES)
    if scale == "auto" and any(isinstance(value, int | float) for value in given):
        scale, why = "none", "a distance is given in the table's units"
    has_kinds = by_density and not is_embedding
    return TableScaler(scale, drop_categories=has_kinds and wishes.columns is None, smooth=has_kinds), why


def describe_scaling(
    table: Table, columns: Sequence[int], scaler: TableScaler | None, why: str | None
) -> list[Fact]:
    if scaler is None:
        return [Fact("Scaling", why and f"none, as {why}", scale="none")]
    is_chosen, text = scaler.scale == "auto", None
    if scaler.scale_ != "none":
        text = _SCALINGS[scaler.scale_] + ", as the units differ (--scale none keeps them)" * is_chosen
    elif len(columns) > 1:
        text = f"none, as {why or 'the columns seem to share a unit'}" if why or is_chosen else "none"
    facts = [Fact("Scaling", text, scale=scaler.scale_)]
    if reaches := {column: step / 2 for column, step in zip(columns, scaler.steps_, strict=True) if step}:
        listed = ", ".join(f"{name_of(table, column)} ±{reach:g}" for column, reach in reaches.items())
        text = f"{listed} (rounded so coarsely that each value would be a cluster)"
        facts.append(Fact("Smoothed", text, smoothed={table.names[at]: reaches[at] for at in reaches}))
    return facts
