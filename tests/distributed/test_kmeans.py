"""k-means over blocks, and any fitted model's answers for them."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import peakwise as pw
from tests.distributed.cases import assert_same, blobs, chunked

X = blobs(900, 5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"init": np.vstack([X[:5], X[:1] + 500])},
        {"metric": "cosine"},
        {"n_clusters": "auto", "max_clusters": 3},
    ],
    ids=["k-means++", "an empty cluster", "cosine", "auto"],
)
@pytest.mark.parametrize("weights", [None, np.arange(900) % 3], ids=["plain", "weighted"])
def test_the_same_seed_gives_the_fit_of_one_machine(options, weights):
    options = {"n_clusters": 6, "random_state": 0} | options
    alone = pw.KMeans(**options).fit(X, sample_weight=weights)

    model = pw.KMeans(**options).fit(
        chunked(X), sample_weight=None if weights is None else chunked(weights, seed=5)
    )

    assert_same(model, alone, "labels_", "n_iter_", "n_clusters_", "device_")
    assert_allclose(model.cluster_centers_, alone.cluster_centers_, rtol=1e-6)
    assert model.inertia_ == pytest.approx(alone.inertia_)


def test_a_model_is_saved_without_its_dask_labels(tmp_path):
    model = pw.KMeans(5).fit(chunked(X))

    model.save(tmp_path / "model.npz")

    assert_array_equal(pw.load(tmp_path / "model.npz").predict(X), model.labels_.compute())


def test_score_and_transform():
    model = pw.KMeans(5, random_state=0).fit(rows := chunked(X))

    assert_allclose(model.transform(rows).compute(), model.transform(X))
    assert model.score(rows, sample_weight=2) == pytest.approx(2 * model.score(X))


@pytest.mark.parametrize("model", [pw.KMeans(4), pw.DensityPeaks(), pw.DBSCAN(2)], ids=repr)
def test_a_model_from_one_machine_labels_dask_rows_lazily(model):
    rows = da.from_array(X, chunks=((0, 500, 0, 400), (2, 3)))

    labels = model.fit(X[::2]).predict(rows)

    assert labels.chunks == rows.chunks[:1]
    assert_array_equal(labels.compute(), model.predict(X), strict=True)
