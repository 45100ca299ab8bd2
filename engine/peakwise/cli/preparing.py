"""From a table's columns to the rows that a method is given: coordinates, weights, gaps, flags and units."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from peakwise.cli import categorical, summary
from peakwise.cli.facts import Fact
from peakwise.cli.large import load_classes, load_features
from peakwise.cli.metric import Metric, check_skipping, describe_metric, metric_options
from peakwise.cli.rescaling import choose_scaler, describe_scaling
from peakwise.cli.wishes import Wishes
from peakwise.frames.columns import CodedColumn
from peakwise.io.categories import read_columns
from peakwise.io.columns import LISTED_CODE, ColumnChoice, choose_columns, find_column, list_briefly
from peakwise.io.errors import DataError, UsageError, quoted
from peakwise.io.gaps import Gaps, find_gaps
from peakwise.io.sql_table import NUMBERS_AS_TEXT
from peakwise.io.table import Table, numbered_names
from peakwise.registry import VARIANTS
from peakwise.tables.kinds import CODE, FLAG
from peakwise.tables.names import find_coordinates
from peakwise.tables.scaling import TableScaler

# Reads these columns for this model, as a NumPy or a Dask array.
Load = Callable[[Table, list[int], Any], Any]

_DENSITY_METHODS = ("density-peaks", "dbscan", *VARIANTS)
_MOST_STRAYS = 0.01  # so few impossible coordinates are mistakes, and must not change the unit of a radius
# Among the reasons for leaving a column out.
_PROFILED = ("text", NUMBERS_AS_TEXT, "true or false", "from the folders' names", LISTED_CODE)
_REASONS = {FLAG: "two values", CODE: "codes"}


@dataclass
class Prepared:
    """Its arrays lack the rows that are skipped."""

    table: Table
    choice: ColumnChoice
    gaps: Gaps
    raw: Any  # the clustered columns as they were read
    X: Any  # and as the method takes them
    weights: Any = None
    scaler: TableScaler | None = None
    profiled: list[int] = field(default_factory=list)  # left out, but of use in describing clusters
    facts: list[Fact] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_traits: bool = False  # its columns are attributes of things, not a position

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.X.values())) if isinstance(self.X, dict) else self.X)

    @property
    def numeric(self) -> list[int]:
        """The clustered columns that were read as numbers."""
        return (
            self.choice.numeric if isinstance(self.choice, categorical.CategoryChoice) else self.choice.used
        )

    def read_truth(self) -> Any:
        return (
            None if self.choice.truth is None else self.gaps.drop(load_classes(self.table, self.choice.truth))
        )

    def categories_of(self, column: int) -> CodedColumn:
        # The reader would note blank rows, which matter only in clustered columns.
        notes, self.table.notes = self.table.notes, []
        (values,) = read_columns(self.table, [column]).values()
        self.table.notes = notes
        return cast(CodedColumn, self.gaps.drop(values))

    def describe(self, model: Any) -> list[Fact]:
        """After the fit, at which a categorical method may leave out more."""
        facts = [summary.describe_table(self.table, self.n_rows + self.gaps.n_skipped)]
        if isinstance(self.choice, categorical.CategoryChoice):
            return facts + categorical.describe_choice(self.table, self.choice, model)
        return facts + summary.describe_choice(self.table, self.choice, self.raw.dtype) + self.facts


def prepare_categories(table: Table, wishes: Wishes, model: Any) -> Prepared:
    """A missing value is a category like any other, unless its row is to be skipped."""
    if wishes.scale != "auto":
        raise UsageError("the categorical methods do not take --scale")
    choice = categorical.choose_categories(table, _choose(table, wishes, any_kind=True), model)
    table.allows_gaps = wishes.skips_missing
    columns, weights = categorical.read_categories(table, choice), _read_weights(table, wishes, load_features)
    return _without_gaps(table, choice, wishes, columns, weights)


def prepare_numbers(
    table: Table, wishes: Wishes, models: dict[str, Any], load: Load = load_features
) -> Prepared:
    """`models` go by method. Where the columns are a latitude and a longitude, their metric is set."""
    choice, table.allows_gaps = _choose(table, wishes), wishes.skips_missing
    first, by_density = next(iter(models.values())), all(method in _DENSITY_METHODS for method in models)
    profiled = [column for column, reason in choice.left_out.items() if reason in _PROFILED]
    rows = None
    if by_density and not wishes.has_metric and wishes.scale in ("auto", "none"):
        others = choice.used
        choice, rows = _take_coordinates(table, choice, wishes, models, load)
        profiled += sorted(set(others) - set(choice.used))
    params, names = first.get_params(), [table.names[column] for column in choice.used]
    metric = params.get("metric", "euclidean")
    check_skipping(metric, wishes.skips_missing)
    facts = describe_metric({"metric": metric, "metric_params": params.get("metric_params")}, names)
    is_embedding = max(choice.used) >= table.n_stored
    scaler, why = choose_scaler(wishes, metric, models, by_density=by_density, is_embedding=is_embedding)

    rows = load(table, choice.used, first) if rows is None else rows
    weights = _read_weights(table, wishes, load)
    prepared = _without_gaps(table, choice, wishes, rows, weights)
    if scaler is not None:
        scaler.fit_numbers(prepared.raw, _names(table, choice))
        kinds = zip(choice.used, scaler.kinds_, strict=True)
        if dropped := {column: _REASONS[kind] for column, kind in kinds if kind in _REASONS}:
            # The saved model then needs only the columns that it measures, and only their gaps count.
            choice, profiled = choice.without(dropped), profiled + list(dropped)
            rows, scaler = np.take(rows, scaler.kept_columns(), axis=1), scaler.narrowed()
            prepared = _without_gaps(table, choice, wishes, rows, weights)
        if scaler.changes_values():
            prepared.X, prepared.scaler = scaler.transform(prepared.raw), scaler
        prepared.has_traits = bool(dropped) or scaler.changes_values()
    prepared.profiled = sorted(profiled)
    prepared.facts = facts + describe_scaling(table, choice.used, scaler, why) + _describe_profiled(prepared)
    return prepared


def _choose(table: Table, wishes: Wishes, *, any_kind: bool = False) -> ColumnChoice:
    named = {"the weights": wishes.weight, "the groups": wishes.group_by}
    aside = {find_column(table, name): reason for reason, name in named.items() if name is not None}
    return choose_columns(table, wishes.columns, wishes.truth, aside=aside, any_kind=any_kind)


def _names(table: Table, choice: ColumnChoice) -> list[str] | None:
    has_names = table.names != numbered_names(len(table.names))
    return [table.names[column].strip() for column in choice.used] if has_names else None


def _without_gaps(table: Table, choice: ColumnChoice, wishes: Wishes, rows: Any, weights: Any) -> Prepared:
    gaps = find_gaps(table, choice.used, rows, weights)
    kept = gaps.drop(rows)
    notes = summary.suspect_columns(table, choice) if wishes.columns is None else []
    return Prepared(table, choice, gaps, kept, kept, gaps.drop(weights), notes=notes)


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
            f"{table.place_of(int(is_off.argmax()))}: the latitude or longitude is out of range. "
            "Correct or remove such rows; or, if these are not degrees, pass --metric euclidean"
        )
    if share:
        table.note("the latitudes and longitudes are not degrees, so they are taken as plain numbers")
        return choice, None
    for model in models.values():
        model.set_params(**metric_options(Metric.haversine, None))
    others = {column: "not a coordinate" for column in choice.used if column not in pair}
    return ColumnChoice(pair, choice.left_out | others, choice.truth), X


def _describe_profiled(prepared: Prepared) -> list[Fact]:
    if not prepared.profiled or not prepared.has_traits:
        return []
    listed = list_briefly([summary.name_of(prepared.table, column) for column in prepared.profiled])
    return [Fact("Profiled", f"{listed} (see --summary; --method kprototypes clusters on all columns)")]


def _read_weights(table: Table, wishes: Wishes, load: Load) -> Any:
    if wishes.weight is None:
        return None
    weights = load(table, [find_column(table, wishes.weight)], None)[:, 0]
    if (is_negative := weights < 0).any():
        place = table.place_of(int(is_negative.argmax()))
        raise DataError(f"{place}, column {quoted(wishes.weight)}: a weight cannot be negative")
    return weights
