import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import peakwise as pw
from tests.cli.running import printed_facts, run_peakwise


def test_it_gives_the_librarys_labels(blobs):
    facts = printed_facts(
        "cluster", "in.csv", "-o", "out.csv", "--method=dbscan", "--eps=0.3", "--min-samples=7"
    )

    expected = pw.DBSCAN(0.3, min_samples=7).fit(blobs[["x", "y"]])
    assert_array_equal(pd.read_csv("out.csv")["cluster"], expected.labels_)
    assert facts["Eps"] == "0.3"
    assert facts["Core"].startswith(f"{len(expected.components_)} rows with at least 7 ")


@pytest.mark.parametrize("arguments", [[], ["--eps", "auto"]])
def test_without_eps_it_says_what_it_chose(blobs, arguments):
    facts = printed_facts("cluster", "in.csv", "--method", "dbscan", *arguments)

    eps, remark = facts["Eps"].split(" ", 1)
    assert float(eps) == pw.DBSCAN("auto").fit(blobs[["x", "y"]]).eps_
    assert remark.startswith("(auto")


@pytest.mark.parametrize(("eps", "clusters"), [("11", "0"), ("12", "1")])
def test_haversine_takes_kilometres(tmp_path, eps, clusters):
    (path := tmp_path / "towns.csv").write_text("lat,lon\n48.1,11.5\n48.2,11.5\n")

    facts = printed_facts(
        "cluster", path, "--method=dbscan", "--metric=haversine", "--min-samples=2", "--eps", eps
    )

    assert (facts["Eps"], facts["Clusters"]) == (f"{eps} km", clusters)


def test_a_metric_beyond_the_tiles(tmp_path):
    (path := tmp_path / "answers.csv").write_text("a,b,c\n1,1,0\n1,1,1\n0,0,1\n")

    facts = printed_facts(
        "cluster", path, "--method=dbscan", "--metric=jaccard", "--min-samples=2", "--eps=0.5"
    )

    assert (facts["Route"], facts["Sizes"]) == ("DBSCAN, pairs on cpu", "2")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *((f"--method dbscan --eps {eps}", "positive number or auto") for eps in ("0", "nan", "inf", "5km")),
        ("--method dbscan -k 3", "dbscan does not take --n-clusters"),
        ("--method dbscan --radius 2", "dbscan does not take --radius"),
        ("--eps 1", "density-peaks does not take --eps"),
        ("--method kmeans --min-samples 3", "kmeans does not take --min-samples"),
    ],
)
def test_bad_options_are_refused(blobs, arguments, message):
    result = run_peakwise("cluster", "in.csv", *arguments.split())

    assert result.exit_code == 2
    assert message in result.stderr
