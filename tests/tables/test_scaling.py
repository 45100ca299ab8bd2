import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, preprocessing
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import peakwise as pw
from bench.suite.data import embeddings
from bench.suite.jobs import customers


def normal(*deviations):
    return np.random.default_rng(0).normal(size=(500, len(deviations))) * deviations


def named(X, names):
    return dict(zip(names.split(), X.T, strict=True))


def test_scikit_learns_checks():
    check_estimator(pw.TableScaler("standard"))
    check_estimator(pw.TableModel())


@pytest.mark.parametrize(
    ("scale", "oracle"),
    [
        ("standard", preprocessing.scale),
        ("minmax", preprocessing.minmax_scale),
        ("robust", preprocessing.robust_scale),
        ("log", lambda X: preprocessing.scale(np.sign(X) * np.log1p(np.abs(X)))),
        ("none", lambda X: X),
    ],
)
def test_each_rule_matches_its_definition(scale, oracle):
    X = normal(1, 300, 0) + np.array([1e6, 0, 4])
    scaler = pw.TableScaler(scale)

    assert_allclose(scaler.fit_transform(X), oracle(X), atol=1e-7)
    assert_allclose(scaler.inverse_transform(scaler.transform(X)), X)


def test_rows_on_a_gpu_are_scaled_there(cupy):
    X = normal(1, 300).astype(np.float32)

    scaled = pw.TableScaler().fit_transform(cupy.asarray(X))

    assert_allclose(scaled.get(), preprocessing.scale(X), atol=1e-5)


@pytest.mark.parametrize(
    ("X", "rule"),
    [
        (named(normal(12, 100), "age spend"), "standard"),
        (normal(12, 20_000), "standard"),
        (datasets.load_wine().data, "standard"),
        (datasets.load_breast_cancer().data, "standard"),
        (np.vstack([normal(12, 20_000), [0, 1e12]]), "robust"),
        (named(normal(900, 700, 3), "x y z"), "none"),
        (named(normal(900, 700, 3), "Easting Northing elevation_m"), "none"),
        (named(normal(10, 1), "pc1 pc2"), "none"),
        (np.vstack([normal(1, 1), [0, 1e12]]), "none"),
        (datasets.load_iris(as_frame=True).data, "none"),
        (datasets.load_digits().data, "none"),
        (embeddings(300, 384, 3)[0] * np.geomspace(1, 30, 384), "none"),
    ],
)
def test_auto_scales_only_what_is_plainly_in_different_units(X, rule):
    scaler = pw.TableScaler().fit(X)

    assert scaler.scale_ == rule
    assert set(scaler.kinds_) == {"measure"}


def test_flags_and_codes_are_left_out_only_beside_continuous_columns():
    columns = customers(500)[0] | {"branch": np.arange(500) % 5}
    few_valued = {name: columns[name] for name in ("app", "card", "branch")}

    assert pw.TableScaler().fit(columns).kinds_ == ["measure", "measure", "text", *["flag"] * 3, "code"]
    assert pw.TableScaler(drop_categories=False).fit(columns).kinds_.count("measure") == 6
    assert pw.TableScaler().fit(few_valued).kinds_ == ["measure"] * 3


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("n_rows", [1000, 30_000])
def test_three_segments_are_found_and_new_rows_scaled_alike(frame, n_rows):
    (columns, segments), (new, new_segments) = customers(n_rows), customers(300, seed=1)

    model = pw.TableModel().fit(frame(columns))

    predicted = model.predict(frame({name: new[name] for name in ("income", "age")}))
    assert model.n_clusters_ == 3
    assert adjusted_rand_score([*segments, *new_segments], [*model.labels_, *predicted]) > 0.98


@pytest.mark.parametrize("income_step", [0.01, 100, 1000, 5000])
def test_a_rounded_column_makes_no_stripes_and_equal_rows_stay_equal(income_step):
    columns, segments = customers(100_000)
    X = np.column_stack([columns["age"], np.rint(columns["income"] / income_step) * income_step])

    model = pw.TableModel().fit(X)

    moved = model.scaler_.inverse_transform(scaled := model.scaler_.transform(X)) - X
    assert adjusted_rand_score(segments, model.labels_) > 0.98
    assert (np.abs(moved) <= model.scaler_.steps_ / 2 + 1e-9).all()
    assert len(np.unique(scaled, axis=0)) == len(np.unique(X, axis=0))


def test_an_even_grid_is_left_as_it_is():
    X = np.rint(np.random.default_rng(0).normal(0, 8, (50_000, 2)))

    assert pw.TableScaler().fit_transform(X) is X


def test_the_scaling_is_saved_with_the_model(tmp_path):
    table = pd.DataFrame(customers(2000)[0])
    model = pw.TableModel().fit(table)

    model.save(tmp_path / "full.npz")
    model.compact().save(tmp_path / "compact.npz")

    full, compact = pw.load(tmp_path / "full.npz"), pw.load(tmp_path / "compact.npz")
    assert_array_equal(full.predict(table, return_strength=True), model.predict(table, return_strength=True))
    assert_array_equal(full.cut(2), model.cut(2))
    assert (compact.predict(table) == model.labels_).mean() > 0.99


def test_the_library_never_scales_unasked():
    X = normal(1, 1000)

    assert_allclose(pw.KMeans(1).fit(X).inertia_, X.var(axis=0).sum() * len(X))


@pytest.mark.parametrize(
    ("X", "message"),
    [({"a": ["x", "y"]}, "no numeric column"), ({"a": [1.0, None]}, "'a' has NaN or infinity at row 1")],
)
def test_bad_tables_are_named(X, message):
    with pytest.raises(ValueError, match=message):
        pw.TableScaler().fit(X)
