"""The forms that Dask input takes, and what is refused."""

import subprocess
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import peakwise as pw
from tests.distributed.cases import blobs, chunked, in_parts

X = blobs(400)
MODELS = [pw.KMeans(3, random_state=0), pw.DensityPeaks(), pw.DBSCAN(0.6)]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_labels_line_up_with_a_filtered_frame(model):
    table = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "w": np.arange(400.0) % 3, "row": range(400)})
    frame, table = (each[(each.row < 90) | (each.row > 310)] for each in (dd.from_pandas(table, 4), table))
    expected = model.fit(table[["x", "y"]], sample_weight=table.w).labels_
    predicted = model.predict(table[["x", "y"]])

    with in_parts(3):
        model.fit(frame[["x", "y"]], sample_weight=frame.w)
    labelled = frame.assign(fitted=model.labels_, predicted=model.predict(frame[["x", "y"]])).compute()

    assert model.labels_.chunks == ((90, 0, 0, 89),)
    assert_array_equal(labelled.fitted, expected)
    assert_array_equal(labelled.predicted, predicted)
    assert model.feature_names_in_.tolist() == ["x", "y"]
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["y", "x"]])


def test_labels_line_up_with_small_files_that_dask_would_read_together(tmp_path):
    table = pd.DataFrame(np.tile(X, 8)).add_prefix("c")
    dd.from_pandas(table, 8).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)

    labels = pw.DBSCAN(0.6).fit_predict(frame[["c0", "c1"]])

    assert_array_equal(frame.assign(label=labels).compute().label, pw.DBSCAN(0.6).fit_predict(X))


def test_unknown_chunk_sizes_and_split_columns_on_threads():
    rows = da.from_array(X, chunks=(90, 1))

    with in_parts(4), dask.config.set(scheduler="threads"):
        labels = pw.DensityPeaks().fit_predict(rows[rows[:, 0] > 0])

    assert_array_equal(labels.compute(), pw.DensityPeaks().fit_predict(X[X[:, 0] > 0]))


def test_one_block_of_large_values_widens_all():
    wide = X.copy()
    wide[-1] = 1e20

    assert pw.KMeans(2).fit(da.from_array(wide, chunks=(100, 2))).cluster_centers_.dtype == np.float64


def test_progress_counts_the_stages():
    seen = []

    pw.DensityPeaks(2, centers="gamma", progress=lambda *step: seen.append(step)).fit(chunked(X))

    assert [done for _, done, _ in seen] == list(range(seen[0][2] + 1))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (pw.DensityPeaks(density="gaussian"), "density must be"),
        (pw.DensityPeaks(centers="gap"), "centers"),
        (pw.DensityPeaks(halo=True), "halo=True does not run on Dask"),
        (pw.DensityPeaks(noise=0.1), "noise must be"),
        (pw.DensityPeaks(neighbors="approximate"), "search is exact"),
        (pw.DensityPeaks(metric="precomputed"), "metric must be"),
        (pw.DensityPeaks(401), "distinct rows"),
        (pw.DBSCAN(metric="mahalanobis"), "metric must be"),
        (pw.KMeans(init="density-peaks"), "init cannot"),
        (pw.BisectingKMeans(), "does not run on Dask"),
        (pw.AgglomerativeClustering(), "does not run on Dask"),
    ],
    ids=repr,
)
def test_what_cannot_be_distributed_is_refused(model, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(chunked(X))
    assert not hasattr(model, "labels_")


@pytest.mark.parametrize(
    ("rows", "weights", "message"),
    [
        (np.where(np.arange(400)[:, None] == 205, np.nan, X), None, "block 2.*NaN at row 5"),
        (X[:0], None, "no rows"),
        (X[:, 0], None, "2D"),
        (X.astype(float) * 1e-200, None, "underflow"),
        (X, np.ones(399), "has shape"),
        (X, np.zeros(400), "Every sample weight is zero"),
        (X, np.arange(400) % 399 - 0.5, "negative"),
    ],
)
def test_bad_input_is_named(rows, weights, message):
    with pytest.raises(ValueError, match=message):
        pw.DensityPeaks().fit(da.from_array(rows, chunks=100), sample_weight=weights)


def test_a_local_fit_does_not_import_dask():
    check = (
        "import sys, peakwise as pw; pw.KMeans, pw.DBSCAN, pw.DensityPeaks; sys.exit('dask' in sys.modules)"
    )

    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
