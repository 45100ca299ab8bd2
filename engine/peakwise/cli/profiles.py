"""`--summary`: a row for each cluster."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from peakwise.cli.facts import Fact
from peakwise.cli.groups import Part, rows_of
from peakwise.cli.preparing import Prepared
from peakwise.cli.summary import count, name_of
from peakwise.io.destination import replacing
from peakwise.tables.summary import summary_columns

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def tabulate_clusters(prepared: Prepared, parts: list[Part], *, by_group: bool) -> list[dict[str, Any]]:
    table, rows = prepared.table, []
    names = [name_of(table, column) for column in prepared.choice.used]
    others = {name_of(table, column): _read_other(prepared, column) for column in prepared.profiled}
    for part in parts:
        X, weights, more = (rows_of(each, part.rows) for each in (prepared.raw, prepared.weights, others))
        columns = summary_columns(part.model, X, weights, names, more)
        columns["cluster"] = columns["cluster"] + part.first_label
        for values in zip(*columns.values(), strict=True):
            row = dict(zip(columns, values, strict=True))
            if by_group:
                row = {"group": part.group, **row, "exemplars": part.rows[row["exemplars"]].tolist()}
            rows.append(row)
    return rows


def describe_clusters(rows: list[dict[str, Any]]) -> list[Fact]:
    return [
        (f"Cluster {row['cluster']}", f"{count(row['size'], 'row')}: {row['distinctive'] or 'like the rest'}")
        for row in rows
    ]


def write_clusters(rows: list[dict[str, Any]], path: Path) -> None:
    names = dict.fromkeys(name for row in rows for name in row) or ["cluster", "size"]
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(
            file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",", lineterminator="\n"
        )
        writer.writerows([names, *([_cell(row.get(name)) for name in names] for row in rows)])


def _read_other(prepared: Prepared, column: int) -> Any:
    table, n_rows = prepared.table, prepared.n_rows
    if not table.non_numeric([column]):
        return table.numbers([column])[:n_rows, 0]
    return prepared.categories_of(column)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ";".join(map(str, value))
    if isinstance(value, str):
        # A spreadsheet would run it.
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.10g}"
    return "" if value is None else str(value)
