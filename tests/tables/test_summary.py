import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

import peakwise as pw
from bench.suite.data import mixture
from bench.suite.jobs import customers, hotspots
from peakwise.registry import CATEGORICAL_METHODS, VARIANTS


@pytest.mark.parametrize(
    "name", [name for name in pw.methods() if name not in VARIANTS or name in ("dgb", "dpa")]
)
def test_every_kind_of_method_gets_a_row_for_each_cluster(name):
    X = mixture(300, 2, 3)[0].astype(float)
    X = X // 10 if name in CATEGORICAL_METHODS else X
    model = pw.methods()[name]()
    model.set_params(**{"eps": 2} if name == "dbscan" else {}).fit(X)

    table = pw.summary(model, X)

    numbers, sizes = np.unique(model.labels_[model.labels_ >= 0], return_counts=True)
    assert_array_equal([table["cluster"], table["size"]], [numbers, sizes])
    assert all(set(model.labels_[row["exemplars"]]) == {row["cluster"]} for row in table)
    assert np.isfinite(table["extent"]).all()


def test_centres_extents_and_exemplars_match_their_definitions():
    X, weights = mixture(900, 2, 3)[0].astype(float), np.arange(900) % 3 + 1
    model = pw.KMeans(3, tol=0, random_state=0).fit(X, sample_weight=weights)

    table = pw.summary(model, X, sample_weight=weights)

    distances = np.where(model.labels_[:, None] == range(3), cdist(X, model.cluster_centers_), np.nan)
    assert_allclose(np.column_stack([table["center_x0"], table["center_x1"]]), model.cluster_centers_)
    assert_allclose(table["extent"], np.nanmax(distances, axis=0))
    assert table["exemplars"].tolist() == distances.argsort(axis=0)[:3].T.tolist()
    assert_array_equal(table["weight"], np.bincount(model.labels_, weights))
    assert np.isnan(table["significance"]).all()


@pytest.mark.parametrize("method", [pw.DensityPeaks(), pw.DBSCAN(0.2)])
def test_extents_on_the_earth_are_kilometres_across_the_date_line(method):
    X = hotspots(1500, 3, background=0)[0]
    X[:, 1] = (X[:, 1] - X[0, 1] + 360) % 360 - 180
    model = method.set_params(metric="haversine", metric_params={"degrees": True, "sphere_radius": 6371}).fit(
        X
    )

    table = pw.summary(model, X)

    centers = np.column_stack([table["center_x0"], table["center_x1"]])
    kilometres = haversine_distances(np.radians(X), np.radians(centers)) * 6371
    assert_allclose(table["extent"], [kilometres[model.labels_ == at, at].max() for at in range(3)])
    assert table["extent"].max() < 0.6


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_that_were_left_out_are_profiled(frame):
    columns, segments = customers(3000)
    columns["region"] = np.where(segments == 2, "coast", columns["region"])
    X = frame(columns)
    model = pw.TableModel().fit(X)

    table = pw.summary(model, X)

    assert type(table) is type(X)
    young, _, old = (
        np.asarray(table["distinctive"])[at] for at in np.argsort(np.asarray(table["center_age"]))
    )
    assert "high app (0." in young
    assert old.startswith("more region = coast (100% against 2")
    assert "newsletter" not in young + old
    assert_allclose(np.sort(np.asarray(table["center_income"])), [32e3, 41e3, 90e3], atol=4e3)
    assert_array_equal(np.asarray(table["significance"]), model.model_.significance_)


def test_a_categorical_centre_is_the_commonest_value():
    X = pd.DataFrame({"colour": ["red"] * 30 + ["blue"] * 20, "size": ["s"] * 29 + [None] + ["l"] * 20})

    table = pw.summary(pw.KModes(2).fit(X), X).sort_values("size")

    assert table[["center_colour", "center_size", "extent"]].to_numpy().tolist() == [
        ["blue", "l", 0],
        ["red", "s", 1],
    ]


def test_other_rows_are_refused():
    X = mixture(100, 2, 2)[0]

    with pytest.raises(ValueError, match="X has 99 others"):
        pw.summary(pw.DensityPeaks().fit(X), X[1:])


def test_traits_have_the_digits_that_tell_them_apart():
    latitudes = np.repeat([48.0612, 48.0634], 50) + np.linspace(-1e-5, 1e-5, 100)
    X = pd.DataFrame({"lat": latitudes})

    assert "low lat (48.0612 against 48.0623)" in set(pw.summary(pw.KMeans(2).fit(X), X)["distinctive"])
