"""Strengths, and the compact model."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

import peakwise as pw
from bench.suite.data import embeddings, mixture
from bench.suite.jobs import hotspots


def test_strength_is_a_rows_rank_by_density_beside_its_cluster(device):
    X = np.random.default_rng(0).normal(size=(600, 2)) * np.repeat([1, 5], 300)[:, None]
    X[300:] += 100

    model = pw.DensityPeaks(device=device).fit(X)

    heights = -np.log(np.sort(cdist(X, X), axis=1)[:, 1:25].mean(axis=1)).reshape(2, 300)
    expected = rankdata(heights - heights.mean(axis=1, keepdims=True)) / 600
    assert_allclose(model.strength_, expected, atol=0.01)
    assert_allclose(model.predict(X, return_strength=True)[1], model.strength_, atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "cosine"},
        {"metric": "sqeuclidean"},
        {"neighbors": "approximate"},
        {"density": "gaussian", "centers": "gamma", "n_clusters": 3},
        {"density": "cutoff"},
    ],
)
def test_a_fitted_row_is_predicted_with_its_own_strength(options):
    X = hotspots(1000, 3)[0] - [48.1, 11.6]
    model = pw.DensityPeaks(**options).fit(X)

    labels, strengths = model.predict(X, return_strength=True)

    assert_array_equal(labels, model.labels_)
    assert (np.abs(strengths - model.strength_) < 0.02).mean() > 0.97
    assert not strengths[labels == -1].any()


@pytest.mark.parametrize("form", [sparse.csr_array, lambda X: cdist(X, X)])
def test_sparse_rows_and_given_distances_have_strengths(form):
    X = form(mixture(200, 3, 2)[0])
    model = pw.DensityPeaks(
        metric="euclidean" if sparse.issparse(X) else "precomputed", neighbors="exact"
    ).fit(X)

    assert_allclose(model.predict(X, return_strength=True)[1], model.strength_, atol=0.01)
    with pytest.raises(ValueError, match="compact needs dense rows"):
        model.compact()


@pytest.mark.parametrize("is_compact", [False, True])
def test_a_threshold_rejects_its_share_of_like_rows_and_all_of_a_new_topic(is_compact):
    X, topics = embeddings(9000, 48, 6)
    known, unknown = X[topics > 0], X[topics == 0]
    model = pw.DensityPeaks(metric="cosine").fit(known[:5000])
    model = model.compact() if is_compact else model

    assert model.predict(unknown).min() >= 0
    assert (model.predict(unknown, min_strength=0.05) == -1).mean() > 0.95
    assert 0.025 < (model.predict(known[5000:], min_strength=0.05) == -1).mean() < 0.08


@pytest.mark.parametrize("X", [np.ones((1, 2)), np.ones((9, 2)), np.eye(2), np.eye(3)])
def test_few_distinct_rows(X):
    model = pw.DensityPeaks().fit(X)

    assert_array_equal(model.strength_, 1)
    assert_array_equal(model.compact().predict(X, min_strength=0.5), 0)
    assert_array_equal(model.predict(X + 50, return_strength=True), [[-1] * len(X), [0] * len(X)])


def test_a_compact_model_is_small_and_agrees(tmp_path):
    X = mixture(210_000, 2)[0].astype(float)
    fitted, new = X[:200_000], X[200_000:]
    model = pw.DensityPeaks().fit(fitted)

    model.compact().save(tmp_path / "compact.npz")

    compact = pw.load(tmp_path / "compact.npz")
    agreement = (compact.predict(new) == model.predict(new)).mean()
    assert (tmp_path / "compact.npz").stat().st_size < 0.05 * fitted.nbytes
    assert agreement >= 0.99
    assert compact.agreement_ == pytest.approx(agreement, abs=0.005)


def test_agreement_is_judged_on_rows_that_had_no_say():
    X = np.random.default_rng(0).normal(size=(3000, 8))
    model = pw.DensityPeaks(5).fit(X[:2000])

    compact = model.compact()

    agreement = (compact.predict(X[2000:]) == model.predict(X[2000:])).mean()
    assert compact.agreement_ < agreement + 0.02 < 0.99


def test_where_clusters_overlap_the_kept_rows_do_better_than_a_random_sample():
    fitted, new = np.split(mixture(14_000, 32, 8, separation=7)[0], [10_000])
    model = pw.DensityPeaks().fit(fitted)
    expected = model.predict(new)

    agreement = (model.compact(500).predict(new) == expected).mean()

    assert agreement > (model.labels_[cdist(new, fitted[:500]).argmin(axis=1)] == expected).mean() + 0.005


def test_a_compact_model_keeps_small_clusters_and_noise(device, tmp_path):
    X, _ = hotspots(900, 3)
    model = pw.DensityPeaks(device=device).fit(X)
    model.save(tmp_path / "full.npz")

    compact = model.compact(max_rows=120)

    labels, strengths = compact.predict(X, return_strength=True)
    assert compact.n_rows_ <= 120
    assert (labels == model.labels_).mean() > 0.95
    for other in (pw.load(tmp_path / "full.npz").compact(120), pickle.loads(pickle.dumps(compact))):
        assert_allclose(other.predict(X, return_strength=True), [labels, strengths], atol=1e-5)


def test_a_saved_model_keeps_noise_strengths_and_cuts(tmp_path):
    X = hotspots(1500, 4)[0].repeat(2, axis=0)
    model = pw.DensityPeaks().fit(X)
    model.save(tmp_path / "model.npz")

    loaded = pw.load(tmp_path / "model.npz")

    assert_allclose(loaded.strength_, model.strength_, atol=1e-5)
    assert_array_equal(loaded.cut(2), model.cut(2))
    assert_array_equal(loaded.cut(within=1), model.cut(within=1))
    assert_array_equal(loaded.predict(X + 1e-4, min_strength=0.3), model.predict(X + 1e-4, min_strength=0.3))
    assert loaded.suggested_cuts_ == model.suggested_cuts_
