"""Hotspots, segments and refits, through `peakwise cluster`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

import peakwise as pw
from bench.suite.jobs import customers, hotspots
from tests.cli.running import printed_facts, printed_json, run_peakwise

ON_EARTH = {"metric": "haversine", "metric_params": {"degrees": True, "sphere_radius": 6371.0088}}


@pytest.fixture
def places(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, _ = hotspots(3000, 5)
    table = pd.DataFrame({"Longitude": X[:, 1], "visits": np.arange(3000) % 3 + 1, "lat": X[:, 0]})
    table["day"] = np.take(["=mon", "tue", ""], np.arange(3000) // 1000)
    table.to_parquet("places.parquet")
    return table


@pytest.fixture
def segments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    columns, truth = customers(3000)
    pd.DataFrame(columns).to_csv("customers.csv", index=False)
    return truth


def written_labels(command):
    facts = printed_facts(*command.split(), "-o", "labels.npy")
    return np.load("labels.npy"), facts


def test_latitude_and_longitude_are_found_by_name(places):
    labels, facts = written_labels(
        "cluster places.parquet --weight visits --max-radius 0.2 --summary spots.csv"
    )

    model = pw.DensityPeaks(max_radius=0.2, **ON_EARTH).fit(
        places[["lat", "Longitude"]], sample_weight=places["visits"]
    )
    spots = pd.read_csv("spots.csv")
    assert_array_equal(labels, model.labels_)
    assert "haversine in km, from latitude lat and longitude Longitude" in facts["Metric"]
    assert 0.19 < spots["extent"].max() <= 0.2
    assert_array_equal(spots["weight"], places["visits"].groupby(labels).sum()[1:])


def test_a_metric_or_other_columns_turn_the_earth_off(places):
    places.assign(lat=places["lat"] * 1000).to_parquet("metres.parquet")

    assert "Metric" not in printed_facts("cluster", "places.parquet", "--metric", "euclidean")
    assert "Metric" not in printed_facts("cluster", "places.parquet", "--columns", "lat,Longitude,visits")
    assert "not degrees" in printed_facts("cluster", "metres.parquet")["Note"]


def test_one_impossible_latitude_is_named_and_changes_no_unit(places):
    places.loc[6, "lat"] = 999
    places.to_parquet("places.parquet")

    result = run_peakwise("cluster", "places.parquet", "--max-radius", "0.5")

    assert result.exit_code == 1
    assert "row 7: the latitude" in result.stderr


def test_groups_are_clustered_alone_and_share_no_number(places):
    places.loc[1500, "day"] = " tue "
    places.to_parquet("places.parquet")

    labels, facts = written_labels("cluster places.parquet --group-by day --summary spots.csv")

    spots = pd.read_csv("spots.csv", keep_default_na=False)
    assert facts["Groups"].startswith("3 by day")
    assert spots["group"].tolist() == ["'=mon"] * 5 + ["tue"] * 5 + [""] * 5
    for number, rows in enumerate(np.split(np.arange(3000), 3)):
        alone = pw.DensityPeaks(**ON_EARTH).fit_predict(places[["lat", "Longitude"]].iloc[rows])
        assert_array_equal(labels[rows], np.where(alone < 0, -1, alone + 5 * number))
    assert [labels[int(rows.split(";")[1])] for rows in spots["exemplars"]] == spots["cluster"].tolist()


@pytest.mark.parametrize("scale", ["auto", "standard", "minmax", "robust"])
def test_three_segments_are_found_and_each_column_is_accounted_for(segments, scale):
    labels, facts = written_labels(f"cluster customers.csv --scale {scale}")

    assert adjusted_rand_score(segments, labels) > 0.98
    assert facts["Columns"].startswith("age, income (")
    assert facts["Left out"] == "region (text)\napp, card, newsletter (two values)"
    assert facts["Scaling"].startswith("standard" if scale == "auto" else scale)
    assert "--method kprototypes" in facts["Profiled"]
    assert "high income" in facts[f"Cluster {labels[segments == 1][0]}"]


def test_named_columns_and_given_distances_are_taken_as_they_are(segments):
    table = pd.read_csv("customers.csv")

    labels, _ = written_labels("cluster customers.csv --scale none --columns age,income,app")

    assert_array_equal(labels, pw.DensityPeaks().fit_predict(table[["age", "income", "app"]]))
    labels, facts = written_labels("cluster customers.csv --method dbscan --eps 300")
    assert_array_equal(labels, pw.DBSCAN(300).fit_predict(table[["age", "income"]]))
    assert facts["Scaling"].startswith("none, as a distance is given")


def test_kprototypes_uses_every_column(segments):
    labels, facts = written_labels("cluster customers.csv --method kprototypes -k 3 --summary segments.csv")

    assert adjusted_rand_score(segments, labels) > 0.8
    assert "Left out" not in facts
    assert set(pd.read_csv("segments.csv")["center_region"]) <= {"north", "south", "east", "west"}


@pytest.mark.parametrize(("options", "route"), [("", "HCAS"), ("-k 2", "KModes")])
def test_a_table_of_text_goes_to_a_categorical_method(segments, options, route):
    pd.DataFrame(np.repeat([list("abc"), list("xyz")], 20, axis=0), columns=list("pqr")).to_csv(
        "text.csv", index=False
    )

    labels, facts = written_labels(f"cluster text.csv {options}")

    assert adjusted_rand_score(np.arange(40) // 20, labels) == 1
    assert facts["Route"].startswith(route)
    assert f"only text, so the method is {route.lower()}" in facts["Note"]


@pytest.mark.parametrize("compact", ["", "--compact"])
def test_a_saved_model_scales_new_rows_and_a_refit_keeps_its_numbers(segments, compact):
    old, _ = written_labels(f"cluster customers.csv --save model.npz {compact}")
    columns, truth = customers(2000, seed=1)
    # Another segment is now the densest, which would change every number.
    is_kept = (truth == 2) | (np.arange(2000) % 3 == 0)
    pd.DataFrame(columns)[is_kept].iloc[:, ::-1].to_csv("new.csv", index=False)
    expected = np.array([np.bincount(old[segments == at]).argmax() for at in range(3)])[truth[is_kept]]

    predicted, _ = written_labels("predict model.npz new.csv")
    unmatched, _ = written_labels("cluster new.csv")
    matched, facts = written_labels("cluster new.csv --match model.npz --save model.npz")

    assert (predicted == expected).mean() > 0.98
    assert (unmatched == expected).mean() < 0.5
    assert (matched == expected).mean() > 0.98
    assert facts["Matched"] == "3 keep their numbers from model.npz"
    assert_array_equal(written_labels("predict model.npz new.csv")[0], matched)


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        ("--weight region", 1, "row 1, column 'region'"),
        ("--weight age --columns age,income", 2, "holds the weights"),
        ("--weight age --method agglomerative -k 2", 2, "does not take --weight"),
        ("--group-by region --save model.npz", 2, "neither --save nor --match"),
        ("--group-by income --method kmeans -k 2", 1, "in the group"),
        ("--compact", 2, "goes with --save"),
        ("--summary clusters.parquet", 2, ".csv or .tsv"),
        ("--summary same.csv -o same.csv", 2, "a file each"),
        ("--summary customers.csv", 2, "customers.csv"),
        ("--match missing.npz", 2, "no file missing.npz"),
        ("--scale log --metric mahalanobis", 2, "would change"),
        ("--max-radius 1 -k 2", 2, "only one"),
    ],
)
def test_mistakes_are_named(segments, arguments, exit_code, message):
    result = run_peakwise("cluster", "customers.csv", *arguments.split())

    assert result.exit_code == exit_code
    assert message in result.stderr.replace('"', "'")


@pytest.mark.parametrize("method", ["density-peaks", "kmeans -k 2", "agglomerative -k 2", "kprototypes -k 2"])
def test_no_method_clusters_on_an_identifier(blobs, method):
    table = blobs.assign(CustomerID=np.arange(400) * 1000, line=np.arange(400) + 1)
    table.to_csv("in.csv")

    summary = printed_json(f"cluster in.csv --truth kind --method {method}")

    assert (summary["columns"], summary["adjusted_rand"]) == (["x", "y"], 1)
    assert [each["column"] for each in summary["left_out"]] == ["", "kind", "CustomerID", "line"]


def test_an_embedding_is_clustered_alone_and_as_it_is(blobs):
    rows = np.tile(blobs[["x", "y"]] * [1, 1000], 2)
    pd.DataFrame({"likes": np.arange(400) % 7 * 1e6, "emb": list(rows)}).to_parquet("in.parquet")
    pd.DataFrame({"emb": list(np.tile(rows, 2))}).to_parquet("longer.parquet")

    labels, facts = written_labels("cluster in.parquet --save model.npz")

    assert_array_equal(labels, pw.DensityPeaks().fit_predict(rows))
    assert (facts["Columns"], facts["Left out"]) == (
        "emb of 4 numbers (float64)",
        "likes (not the embedding)",
    )
    assert "fitted on lists of 4" in run_peakwise("predict", "model.npz", "longer.parquet").stderr
