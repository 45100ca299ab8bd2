"""`--summary`: a row for each cluster."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from peakwise.cli.facts import Fact
from peakwise.cli.groups import Part, rows_of
from peakwise.cli.preparing import Prepared
from peakwise.cli.summary import count, name_of
from peakwise.io.columns import LISTED_CODE, seldom_repeats
from peakwise.io.csv.table import CsvStyle
from peakwise.io.destination import replacing
from peakwise.io.table import Table
from peakwise.tables.summary import summary_columns

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def read_profiled(prepared: Prepared, *, in_full: bool = True) -> dict[str, Any]:
    """By name, the columns that were not clustered but describe the clusters."""
    table, found = prepared.table, {}
    text = table.non_numeric(prepared.profiled)
    for column in prepared.profiled:
        if not in_full and column in text and seldom_repeats(table, column):
            continue  # it would take longer than the fit, and set none of a few clusters apart
        found[name_of(table, column)] = (
            prepared.categories_of(column)
            if column in text or prepared.choice.left_out[column] == LISTED_CODE
            else prepared.gaps.drop(table.numbers([column])[:, 0])
        )
    return found


def tabulate_clusters(prepared: Prepared, parts: list[Part], *, in_full: bool) -> list[dict[str, Any]]:
    """Unless `in_full`, without centres, extents and exemplars, which take the most time."""
    names = [name_of(prepared.table, column) for column in prepared.choice.used]
    others, rows = read_profiled(prepared, in_full=in_full), []
    in_table = prepared.gaps.rows_in_table(np.arange(prepared.n_rows)) if in_full else None
    for part in parts:
        X, weights, more = (rows_of(each, part.rows) for each in (prepared.raw, prepared.weights, others))
        columns = summary_columns(part.model, X, weights, names, more, with_places=in_full)
        columns["cluster"] = columns["cluster"] + part.first_label
        if in_table is not None:
            numbers = in_table[part.rows]
            columns["exemplars"] = [numbers[found].tolist() for found in columns["exemplars"]]
        group = {} if isinstance(part.rows, slice) else {"group": part.group}
        rows += [
            group | dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)
        ]
    return rows


def describe_clusters(rows: list[dict[str, Any]]) -> list[Fact]:
    return [
        Fact(
            f"Cluster {row['cluster']}",
            f"{count(row['size'], 'row')}: {row['distinctive'] or 'like the rest'}",
            profiles=[{name: row[name] for name in ("cluster", "size", "distinctive")}],
        )
        for row in rows
    ]


def write_clusters(rows: list[dict[str, Any]], path: Path, table: Table) -> Fact:
    names = dict.fromkeys(name for row in rows for name in row) or ["cluster", "size"]
    style = CsvStyle.of(table, "\t" if path.suffix.lower() == ".tsv" else ",")
    cells = ([_cell(row.get(name), style.decimal) for name in names] for row in rows)
    with replacing(path) as draft, draft.open("w", encoding=style.encoding, newline="") as file:
        csv.writer(file, delimiter=style.separator, lineterminator="\n").writerows([names, *cells])
    return Fact("Summary", f"{path} (a row for each cluster)", summary=path)


def _cell(value: Any, decimal_mark: str) -> str:
    if isinstance(value, list):
        return ";".join(map(str, value))
    if isinstance(value, str):
        # A spreadsheet would run it.
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.10g}".replace(".", decimal_mark)
    return "" if value is None else str(value)
