"""The command line's steps for a categorical method: choosing columns, reading them, and reporting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from peakwise.cli import summary
from peakwise.cli.facts import Fact
from peakwise.frames.columns import CodedColumn
from peakwise.io.categories import Column, column_names, read_columns
from peakwise.io.columns import ColumnChoice, choose_columns, list_briefly
from peakwise.io.csv.table import DelimitedTable
from peakwise.io.errors import DataError, UsageError, quoted
from peakwise.io.table import Table

_MOST_COMPARED = 1000


@dataclass(frozen=True)
class CategoryChoice(ColumnChoice):
    numeric: list[int]  # those of `used` that are read as numbers


def has_only_text(table: Table, wanted: Sequence[str] | None = None, truth: str | None = None) -> bool:
    """Whether the columns hold something, but no numbers. Identifiers and the truth do not count."""
    if table.vectors and wanted is None:
        return False
    try:
        columns = choose_columns(table, wanted, truth, any_kind=True).used
    except DataError:  # there are none, which the method that takes over will say
        return False
    # One column of numbers settles it, and spares a pass over the text of a large file.
    if not table.non_numeric([columns[0]]):
        return False
    kinds = table.non_numeric(columns)
    return len(kinds) == len(columns) and any(kind != "empty" for kind in kinds.values())


def choose_categories(table: Table, choice: ColumnChoice, model: Any) -> CategoryChoice:
    """Only KPrototypes reads any columns as numbers."""
    if (column := max(choice.used)) >= table.n_stored:
        name = table.names[table.stored_column(column)]
        raise UsageError(f"the categorical methods do not take a list of numbers, such as {quoted(name)}")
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


def describe_choice(table: Table, choice: CategoryChoice, model: Any) -> list[Fact]:
    """After the fit, which may have left out more."""
    choice = choice.without(
        {choice.used[at]: "an identifier, by its values" for at in model.identifier_columns_}
    )
    kinds = {
        "categories": [column for column in choice.used if column not in choice.numeric],
        "numbers": [column for column in choice.used if column in choice.numeric],
    }
    facts = [summary.describe_columns(table, columns, kind) for kind, columns in kinds.items() if columns]
    as_categories = Fact("Columns", None, categorical=[table.names[at] for at in kinds["categories"]])
    return [*facts, as_categories, *summary.describe_left_out(table, choice)]
