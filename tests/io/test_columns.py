from pathlib import Path

import pytest

from peakwise.io.columns import choose_columns, name_labels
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
