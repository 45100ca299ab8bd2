"""The command line's steps for a categorical method: choosing columns, reading them, and reporting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from peakwise.frames.columns import CodedColumn
from peakwise.cli import summary
from peakwise.cli.facts import Fact
from peakwise.io.categories import Column, column_names, read_columns
from peakwise.io.columns import ColumnChoice, choose_columns, list_briefly
from peakwise.io.delimited import DelimitedTable
from peakwise.io.errors import DataError, UsageError, quoted
from peakwise.io.table import Table

ONLY_TEXT = "the columns hold only text, so the method is hcas (--method chooses another)"
_MOST_COMPARED = 1000


@dataclass(frozen=True)
class CategoryChoice(ColumnChoice):
    numeric: list[int]  # those of `used` that are read as numbers


def has_only_text(table: Table, wanted: Sequence[str] | None = None, truth: str | None = None) -> bool:
    """Whether the columns hold something, but no numbers. Identifiers and the truth do not count."""
    try:
        columns = choose_columns(table, wanted, truth, any_kind=True).used
    except DataError:  # there are none, which the method that takes over will say
        return False
    # One column of numbers settles it, and spares a pass over the text of a large file.
    if not table.non_numeric([columns[0]]):
        return False
    kinds = table.non_numeric(columns)
    return len(kinds) == len(columns) and any(kind != "empty" for kind in kinds.values())


def choose_categories(
    table: Table, model: Any, wanted: Sequence[str] | None = None, truth: str | None = None
) -> CategoryChoice:
    """Columns of every kind. Only KPrototypes reads any as numbers."""
    choice = choose_columns(table, wanted, truth, any_kind=True)
    parameters, numeric = model.get_params(), []
    if "categorical" in parameters:
        named, names = parameters["categorical"], column_names(table, choice.used)
        named = [] if named is None else named if isinstance(named, list) else [named]
        if unknown := [str(name) for name in named if str(name) not in names]:
            known = list_briefly(list(map(quoted, names)))
            raise UsageError(
                f"--categorical names {quoted(unknown[0])}, but the clustered columns are {known}"
            )
        model.set_params(categorical=list(map(str, named)))  # a name such as 2024 was parsed as a number
        others = [
            column for column, name in zip(choice.used, names, strict=True) if name not in model.categorical
        ]
        text = table.non_numeric(others)
        numeric = [column for column in others if column not in text]
        if isinstance(table, DelimitedTable):  # codes such as 007 are no amounts
            numeric = sorted(table.typed(numeric), key=numeric.index)
    return CategoryChoice(choice.used, choice.left_out, choice.truth, numeric)


def read_categories(table: Table, choice: CategoryChoice) -> dict[str, Column]:
    columns = read_columns(table, choice.used, choice.numeric)
    for name, column in columns.items():
        if isinstance(column, CodedColumn) and (twins := _differing_in_case(column.values[:_MOST_COMPARED])):
            table.note(f"{' and '.join(map(quoted, twins))} count as different values of {name}")
    return columns


def _differing_in_case(values: Iterable[object]) -> tuple[str, ...]:
    """Single letters are often codes that are meant to differ."""
    spellings: dict[str, str] = {}
    for text in values:
        if isinstance(text, str) and len(text) > 1 and spellings.setdefault(text.casefold(), text) != text:
            return spellings[text.casefold()], text
    return ()


def describe_input(table: Table, choice: CategoryChoice, model: Any) -> list[Fact]:
    """After the fit, which may have left out more."""
    dropped = {choice.used[place]: "an identifier, by its values" for place in model.identifier_columns_}
    choice = replace(choice, left_out=choice.left_out | dropped)
    facts = summary.describe_input(table, choice, model.labels_)
    kinds = {"categories": [c for c in choice.used if c not in choice.numeric], "numbers": choice.numeric}
    names = {kind: column_names(table, [c for c in used if c not in dropped]) for kind, used in kinds.items()}
    columns = [("Columns", f"{list_briefly(listed)} ({kind})") for kind, listed in names.items() if listed]
    return [fact for old in facts for fact in (columns if old[0] == "Columns" else [old])]


def describe_fit(model: Any) -> list[Fact]:
    """What is particular to the method; `summary.describe_model` has the clusters."""
    route = f"{type(model).__name__} on {model.device_}"
    facts = [
        ("Route", f"{route}, {summary.count(model.n_iter_, 'round')}" if hasattr(model, "n_iter_") else route)
    ]
    if hasattr(model, "threshold_"):
        source = "the mean of all pairs; a higher --threshold finds more clusters"
        source = (
            source if model.threshold is None else f"the mean of all pairs is {model.mean_similarity_:.4g}"
        )
        facts.append(("Threshold", f"similarity {model.threshold_:.4g} ({source})"))
    if hasattr(model, "cost_"):
        facts.append(("Cost", _describe_cost(model)))
    if hasattr(model, "theta"):
        facts.append(("Theta", f"neighbours have a similarity of at least {model.theta:g} (--theta)"))
    if (sample := getattr(model, "sample_indices_", None)) is not None:
        merged = f"{summary.count(len(sample), 'row')} merged (--sample-size)"
        facts.append(("Sample", f"{merged}, the others labelled by their neighbours among those"))
    if splits := getattr(model, "splits_", None):
        names = model.feature_names_in_
        values = [
            f"{names[column]} = {'missing' if value is None else quoted(str(value))}"
            for _, column, value in splits
        ]
        facts.append(("Splits", list_briefly(values)))
    return facts


def _describe_cost(model: Any) -> str:
    if not hasattr(model, "gamma_"):
        return f"{model.cost_:,.0f} {'mismatch' if model.cost_ == 1 else 'mismatches'}"
    units = "divided by their standard deviations" if (model.scale_ != 1).any() else "as they are"
    return f"{model.cost_:.6g}, with numbers {units} and {model.gamma_:.6g} for a mismatch (--gamma)"
