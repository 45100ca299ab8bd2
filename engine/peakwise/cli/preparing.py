"""From a table's columns to the rows that a method is given: coordinates, weights, flags and units."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from peakwise.frames.columns import CodedColumn
from peakwise.cli import categorical, summary
from peakwise.cli.facts import Fact
from peakwise.cli.large import load_classes, load_features
from peakwise.cli.metric import Metric, describe_metric, metric_options
from peakwise.io.categories import read_columns
from peakwise.io.columns import ColumnChoice, choose_columns, find_column, list_briefly
from peakwise.io.errors import DataError, UsageError, quoted
from peakwise.io.table import Table, numbered_names
from peakwise.registry import VARIANTS
from peakwise.tables.kinds import CODE, FLAG
from peakwise.tables.names import find_coordinates
from peakwise.tables.scaling import TableScaler

# Reads these columns for this model, as a NumPy or a Dask array.
Load = Callable[[Table, list[int], Any], Any]

DENSITY_METHODS = ("density-peaks", "dbscan", *VARIANTS)
# Whoever gives one of these has the table's own units in mind.
_DISTANCES = ("radius", "max_radius", "eps", "distance_threshold", "delta")
_STRAIGHT_METRICS = ("euclidean", "sqeuclidean", "manhattan", "chebyshev")
_MOST_STRAYS = 0.01  # so few impossible coordinates are mistakes, and must not change the unit of a radius
_REASONS = {FLAG: "two values", CODE: "codes"}
_SCALINGS = {
    "standard": "standard: each column less its mean, over its deviation",
    "robust": "robust: each column less its median, over its interquartile range",
    "minmax": "minmax: each column from 0 to 1",
    "log": "log: each column's signed logarithm, standardised",
}


@dataclass(frozen=True)
class Wishes:
    """What the options say of the table."""

    columns: list[str] | None
    truth: str | None
    scale: str = "auto"
    weight: str | None = None
    group_by: str | None = None
    has_metric: bool = False


@dataclass
class Prepared:
    table: Table
    choice: ColumnChoice
    raw: Any  # the clustered columns as they were read
    X: Any  # and as the method takes them
    scaler: TableScaler | None = None
    weights: Any = None
    profiled: list[int] = field(default_factory=list)  # left out, but of use in describing clusters
    facts: list[Fact] = field(default_factory=list)
    has_traits: bool = False  # its columns are attributes of things, not a position

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.X.values())) if isinstance(self.X, dict) else self.X)

    def classes_of(self, column: int) -> Any:
        return load_classes(self.table, column)[: self.n_rows]

    def categories_of(self, column: int) -> CodedColumn:
        # The reader would note blank rows, which matter only in clustered columns.
        notes, self.table.notes = self.table.notes, []
        (values,) = read_columns(self.table, [column]).values()
        self.table.notes = notes
        return cast(CodedColumn, values)[: self.n_rows]

    def describe(self, model: Any) -> list[Fact]:
        """After the fit, at which a categorical method may leave out more."""
        if isinstance(self.choice, categorical.CategoryChoice):
            return categorical.describe_input(self.table, self.choice, model) + self.facts
        return summary.describe_input(self.table, self.choice, self.raw) + self.facts


def prepare_categories(table: Table, wishes: Wishes, model: Any) -> Prepared:
    if wishes.scale != "auto":
        raise UsageError("the categorical methods do not take --scale")
    choice = _set_aside(
        table, categorical.choose_categories(table, model, wishes.columns, wishes.truth), wishes
    )
    choice = replace(choice, numeric=[column for column in choice.numeric if column in choice.used])
    X = categorical.read_categories(table, choice)
    return Prepared(table, choice, X, X)


def prepare_numbers(
    table: Table, wishes: Wishes, models: dict[str, Any], load: Load = load_features
) -> Prepared:
    """`models` go by method. Where the columns are a latitude and a longitude, their metric is set."""
    choice = _set_aside(table, choose_columns(table, wishes.columns, wishes.truth), wishes)
    first, by_density = next(iter(models.values())), all(method in DENSITY_METHODS for method in models)
    profiled = [column for column, reason in choice.left_out.items() if reason in ("text", "boolean")]
    raw = None
    if by_density and not wishes.has_metric and wishes.scale in ("auto", "none"):
        others = choice.used
        choice, raw = _take_coordinates(table, choice, wishes, models, load)
        profiled += [column for column in others if column not in choice.used]
    params, names = first.get_params(), [table.names[column] for column in choice.used]
    metric = params.get("metric", "euclidean")
    facts = describe_metric({"metric": metric, "metric_params": params.get("metric_params")}, names)
    if metric not in _STRAIGHT_METRICS and wishes.scale not in ("auto", "none") and metric != "cosine":
        raise UsageError(f"--scale {wishes.scale} would change what --metric {metric} measures")
    raw = load(table, choice.used, first) if raw is None else raw
    prepared = Prepared(table, choice, raw, raw, profiled=profiled, facts=facts)
    if metric in _STRAIGHT_METRICS or wishes.scale not in ("auto", "none"):
        has_distance = any(_is_given(model, name) for model in models.values() for name in _DISTANCES)
        _rescale(prepared, wishes, by_density=by_density, has_distance=has_distance)
    if wishes.weight is not None:
        prepared.weights = _read_weights(table, wishes.weight, load)[: len(raw)]
    return prepared


def _set_aside(table: Table, choice: Any, wishes: Wishes) -> Any:
    for name, reason in ((wishes.weight, "the weights"), (wishes.group_by, "the groups")):
        if name is None:
            continue
        column = find_column(table, name)
        if column in choice.used and wishes.columns is not None:
            raise UsageError(f"column {quoted(name)} cannot be clustered on: it holds {reason}")
        choice = _leaving_out(choice, {column: reason})
    if not choice.used:
        raise DataError(f"{table.path} has no other column to cluster than the weights or the groups")
    return choice


def _leaving_out(choice: Any, reasons: dict[int, str]) -> Any:
    used = [column for column in choice.used if column not in reasons]
    return replace(choice, used=used, left_out=choice.left_out | reasons)


def _take_coordinates(
    table: Table, choice: ColumnChoice, wishes: Wishes, models: dict[str, Any], load: Load
) -> tuple[ColumnChoice, Any]:
    """Narrow the choice to a latitude and a longitude, and read them; or leave it, and read nothing."""
    places = find_coordinates([table.names[column] for column in choice.used])
    if places is None or (wishes.columns is not None and len(choice.used) > 2):
        return choice, None
    pair = [choice.used[place] for place in places]
    X = load(table, pair, next(iter(models.values())))
    is_off = (np.abs(X[:, 0]) > 90) | (np.abs(X[:, 1]) > 360)
    if 0 < (share := float(is_off.mean())) <= _MOST_STRAYS:
        raise DataError(
            f"{table.path}, row {int(is_off.argmax()) + 1:,}: the latitude or longitude is out of range. "
            "Correct or remove such rows; or, if these are not degrees, pass --metric euclidean"
        )
    if share:
        table.note("the latitudes and longitudes are not degrees, so they are taken as plain numbers")
        return choice, None
    for model in models.values():
        model.set_params(**metric_options(Metric.haversine, None))
    others = {column: "not a coordinate" for column in choice.used if column not in pair}
    return replace(choice, used=pair, left_out=choice.left_out | others), X


def _is_given(model: Any, name: str) -> bool:
    return isinstance(getattr(model, name, None), int | float)


def _rescale(prepared: Prepared, wishes: Wishes, *, by_density: bool, has_distance: bool) -> None:
    table, used = prepared.table, prepared.choice.used
    names = (
        None if table.names == numbered_names(len(table.names)) else [table.names[at].strip() for at in used]
    )
    scale = "none" if wishes.scale == "auto" and has_distance else wishes.scale
    scaler = TableScaler(
        scale, drop_categories=by_density and wishes.columns is None, smooth=by_density
    ).fit_numbers(prepared.raw, names)
    dropped = {
        column: _REASONS[kind] for column, kind in zip(used, scaler.kinds_, strict=True) if kind in _REASONS
    }
    if dropped:
        # The saved model then needs only the columns that it measures.
        prepared.choice, prepared.profiled = (
            _leaving_out(prepared.choice, dropped),
            prepared.profiled + list(dropped),
        )
        prepared.raw = prepared.X = np.take(prepared.raw, scaler.kept_columns(), axis=1)
        scaler = scaler.narrowed()
    if scaler.changes_values():
        prepared.X, prepared.scaler = scaler.transform(prepared.raw), scaler
    if scaler.scale_ != "none":
        why = ", as the units differ (--scale none keeps them)" if wishes.scale == "auto" else ""
        prepared.facts.append(("Scaling", _SCALINGS[scaler.scale_] + why))
    elif len(used) > 1:
        why = (
            "a distance is given in the table's units"
            if scale != wishes.scale
            else "the columns seem to share a unit"
        )
        prepared.facts.append(("Scaling", f"none, as {why}" if wishes.scale == "auto" else "none"))
    if scaler.steps_.any():
        steps = zip(prepared.choice.used, scaler.steps_, strict=True)
        listed = ", ".join(
            f"{summary.name_of(table, column)} ±{step / 2:g}" for column, step in steps if step
        )
        prepared.facts.append(
            ("Smoothed", f"{listed} (rounded so coarsely that each value would be a cluster)")
        )
    prepared.has_traits = bool(dropped) or prepared.scaler is not None
    if prepared.profiled:
        listed = list_briefly([summary.name_of(table, column) for column in sorted(prepared.profiled)])
        prepared.facts.append(
            ("Profiled", f"{listed} (see --summary; --method kprototypes clusters on all columns)")
        )


def _read_weights(table: Table, name: str, load: Load) -> Any:
    weights = load(table, [find_column(table, name)], None)[:, 0]
    if weights.min() < 0:
        row = int((weights < 0).argmax())
        raise DataError(f"{table.path}, row {row + 1:,}, column {quoted(name)}: a weight cannot be negative")
    return weights
