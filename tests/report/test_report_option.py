import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.cli.running import printed_facts, run_peakwise
from tests.plot.looking import blobs
from tests.report.reading import Page

pytestmark = pytest.mark.usefixtures("quick_pictures")

X, LABELS = blobs(300)
KINDS = np.array(["<i>", "b", "c"])[LABELS]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report_on(columns, *options, name="in.csv"):
    """The page, the printed facts and the labels."""
    pd.DataFrame(columns).to_csv(name, index=False)
    facts = printed_facts("cluster", name, "-o", "out.csv", "--report", "out.html", *options)
    return Page("out.html"), facts, pd.read_csv("out.csv")["cluster"].to_numpy()


def test_the_page_has_the_summary_and_escapes_it() -> None:
    columns = {"<x>": X[:, 0], "y": X[:, 1], "<kind>": KINDS, "other": KINDS}
    page, facts, _ = report_on(columns, "--truth", "<kind>", name="a&lt;.csv")
    assert facts["Report"] == "out.html"
    for heading in ("Input", "Columns", "Route", "Left out"):
        assert f"{heading} {facts[heading].splitlines()[0]}" in page.text
    assert page.scores["Adjusted Rand index"] == "1.0000"
    assert page.table[0][3:] == ["<x>", "y", "other"]
    assert not any(markup in page.source for markup in ("<x>", "<kind>", "<i>", "a&lt;.csv"))


def test_each_group_has_its_own_pictures() -> None:
    page, _, labels = report_on(
        {"x": X[:, 0], "y": X[:, 1], "g": np.repeat(["<u>", "v"], 150)}, "--group-by", "g"
    )
    assert (page.pictures.count("Peak tree"), len(page.sliders)) == (2, 2)
    assert "Group <u>" in page.text
    groups = {int(row[0]): row[1] for row in page.table[1:]}
    assert [groups[label] for label in labels] == ["<u>"] * 150 + ["v"] * 150


def test_matched_clusters_go_by_their_kept_numbers() -> None:
    report_on({"x": X[:, 0], "y": X[:, 1]}, "--save", "old.npz")
    kept = X[np.flatnonzero(pd.read_csv("out.csv")["cluster"] > 0)]
    page, _, labels = report_on({"x": kept[:, 0], "y": kept[:, 1]}, "--match", "old.npz")
    assert sorted(int(row[0]) for row in page.table[1:]) == np.unique(labels).tolist() == [1, 2]


def test_skipped_rows_are_not_on_the_page() -> None:
    x = np.where(np.arange(300) < 30, np.nan, X[:, 0])
    columns = {"x": x, "y": X[:, 1], "kind": KINDS, "other": KINDS}
    page, _, labels = report_on(columns, "--missing", "skip", "--truth", "kind")
    rows, cuts = page.cuts()
    assert_array_equal(cuts[3], labels[30:][rows])
    assert page.scores["Adjusted Rand index"] == "1.0000"
    assert "270 rows in 3 clusters" in page.text


def test_coordinates_are_drawn_as_a_map() -> None:
    page, _, _ = report_on({"lat": 40 + X[:, 0] / 10, "lon": X[:, 1] / 10}, "--method", "dbscan")
    assert "Across: lon. Up: lat." in page.text
    assert page.pictures == ["Clusters", "k-distance", "Silhouette"]


def test_a_table_of_text_is_profiled() -> None:
    page, _, _ = report_on(dict.fromkeys(["one", "two", "three"], KINDS), "-k", "3")
    assert sorted(row[3] for row in page.table[1:]) == ["<i> (100%)", "b (100%)", "c (100%)"]
    assert page.scores == {"Silhouette": "1.000"}


def test_a_report_that_fails_loses_nothing_else(tmp_path, monkeypatch) -> None:
    def run_out(*_):
        raise MemoryError

    monkeypatch.setattr("peakwise.report.page.describe_fit", run_out)
    np.save("in.npy", X)
    result = run_peakwise("cluster", "in.npy", "-o", "out.npy", "--save", "m.npz", "--report", "out.html")
    assert result.exit_code == 1
    assert all(
        text in result.stderr for text in ("out.html: out of memory", "Clusters: 3", "Output: out.npy")
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.npy", "m.npz", "out.npy"]


@pytest.mark.parametrize(
    ("name", "missing", "message"),
    [
        ("out.csv", None, "writes an .html file"),
        ("no/out.html", None, "no folder"),
        ("out.html", "matplotlib", 'pip install ".[plot]"'),
        ("out.html", "jinja2", 'pip install ".[plot]"'),
    ],
)
def test_what_cannot_be_written_is_refused_before_the_file_is_read(
    tmp_path, monkeypatch, name: str, missing: str | None, message: str
) -> None:
    (tmp_path / "in.csv").touch()
    if missing:
        monkeypatch.setitem(sys.modules, missing, None)
        importers = ["peakwise.plot", "peakwise.plot.extra"] if missing == "matplotlib" else []
        for module in ("peakwise.report.page", *importers):
            monkeypatch.delitem(sys.modules, module, raising=False)
    result = run_peakwise("cluster", "in.csv", "--report", name)
    assert result.exit_code == 2
    assert message in result.stderr
