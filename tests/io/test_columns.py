from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from peakwise.io.columns import choose_columns, doubtful_identifiers, name_labels, seldom_repeats
from peakwise.io.errors import UsageError
from peakwise.io.reader import open_table
from peakwise.io.table import Table


@pytest.fixture
def mixed_table(tmp_path: Path) -> Table:
    (tmp_path / "a.csv").write_text("user_id,x,X, y,Cluster,cluster_2,kind,grid,name\n1,2,3,4,5,6,7,8,Ann\n")
    return open_table(tmp_path / "a.csv")


def test_by_default_every_measurement_is_used(mixed_table: Table) -> None:
    choice = choose_columns(mixed_table, truth="kind")
    assert (choice.used, choice.truth) == ([1, 2, 3, 7], 6)
    assert choice.left_out == {
        0: "an identifier",
        4: "earlier cluster labels",
        5: "earlier cluster labels",
        6: "the truth",
        8: "text",
    }


def test_names_match_exactly_before_loosely(mixed_table: Table) -> None:
    assert choose_columns(mixed_table, ["X", "x", "Y", "user_id"]).used == [2, 1, 3, 0]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (["z"], "no column 'z'; its columns are 'user_id', 'x'"),
        (["kind"], "the truth"),
        (["cluster"], "earlier cluster labels"),
        (["x", "x"], "twice"),
        (["x "], "2 columns called"),
        ([], "names no column"),
    ],
)
def test_a_bad_choice_is_refused(mixed_table: Table, wanted: list[str], message: str) -> None:
    with pytest.raises(UsageError, match=message):
        choose_columns(mixed_table, wanted, truth="kind")


def test_the_labels_get_a_free_name() -> None:
    assert name_labels(["x"]) == "cluster"
    assert name_labels(["CLUSTER", "cluster_2"]) == "cluster_3"
    assert name_labels(["cluster"], "group") == "group"
    with pytest.raises(UsageError, match="already has a column"):
        name_labels(["Group"], "group")


def reason_for(name: str, values, path: Path) -> str | None:
    frame = pd.DataFrame({"size": np.arange(len(values)) / 7, name: values})
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, index=False)
    return choose_columns(open_table(path)).left_out.get(1)


ROWS = np.arange(100)


@pytest.mark.parametrize("file", ["a.csv", "a.parquet"])
@pytest.mark.parametrize(
    ("names", "values", "reason"),
    [
        ("id,CustomerID,ID_client,userid,uuid,index,Unnamed: 0.1", ROWS * 7919 % 31, "an identifier"),
        ("row,No.,#,S.No,order_no", ROWS * 3 + 1001, "an identifier"),
        ("RowNumber", ROWS * 37 % 100, "an identifier"),
        ("Fall,n", ROWS + 1, "counts the rows"),
        ("Fall", ROWS * 37 % 100 + 5001, "counts the rows"),
        ("n", np.arange(6000) + 10**6, "counts the rows"),
        ("n", 100 - ROWS, "counts the rows"),
        ("Respondent", ROWS * 3 + 1001, "an identifier"),
        ("phone,InvoiceNo,account_number", ROWS % 70 * 7919**2 + 10**6, "an identifier"),
        ("zip,Postal Code,billing_zip", ROWS * 7919 % 31 + 10_000, "a code, by its name"),
        ("sales_per_sku,lines_of_code,phone,population", ROWS * 7919 % 10_007, None),
        ("income_zip", ROWS / 4, None),
        ("timestamp,created_at", 1.7e12 + ROWS * 500.5, "a timestamp"),
        ("date", 20240101 + ROWS % 28, "a timestamp"),
        ("x,depth,day,time", ROWS, None),
        ("year,Jahr,width,humid,lipid,heat_index,ID (mm)", ROWS + 1900, None),
        ("ID,index", ROWS / 4, None),
        ("NO,row,visits_no,step", ROWS % 70, None),
        ("revenue", 1.7e9 + ROWS, None),
    ],
)
def test_what_names_or_dates_the_rows_is_left_out_and_no_measure_is(tmp_path, file, names, values, reason):
    assert {reason_for(name, values, tmp_path / file) for name in names.split(",")} == {reason}


def test_a_counter_is_clustered_if_there_is_nothing_else(tmp_path: Path) -> None:
    pd.DataFrame({"id": ROWS, "value": ROWS}).to_csv(tmp_path / "a.csv", index=False)

    assert choose_columns(open_table(tmp_path / "a.csv")).used == [1]


def test_only_results_that_follow_earlier_labels_are_left_out(tmp_path: Path) -> None:
    (tmp_path / "a.csv").write_text("strength,cluster,strength_2\n31.5,0,0.25\n")

    assert choose_columns(open_table(tmp_path / "a.csv")).used == [0]


def test_what_may_be_an_identifier_or_a_measure_is_kept_but_doubted(tmp_path: Path) -> None:
    columns = {"Jahr": ROWS + 1900, "tube_id": ROWS / 7, "depth": ROWS, "visits": ROWS % 70}
    pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
    table = open_table(tmp_path / "a.csv")

    assert doubtful_identifiers(table, choose_columns(table).used) == [0, 1]


@pytest.mark.parametrize(("plain", "width", "n_used"), [("x", 4, 2), ("x", 8, 8), ("n", 4, 4)])
def test_a_short_list_gives_way_to_measures_but_not_to_a_counter(tmp_path, plain, width, n_used) -> None:
    pd.DataFrame({plain: ROWS, "y": ROWS, "v": list(np.ones((100, width)))}).to_parquet(
        tmp_path / "a.parquet"
    )

    assert len(choose_columns(open_table(tmp_path / "a.parquet")).used) == n_used


def test_names_seldom_repeat_but_towns_do(tmp_path: Path) -> None:
    rows = np.arange(50_000)
    pd.DataFrame({"name": rows, "town": rows % 9000}).astype(str).to_parquet(tmp_path / "a.parquet")

    assert [seldom_repeats(open_table(tmp_path / "a.parquet"), column) for column in (0, 1)] == [True, False]
