"""The default rule where distances concentrate and a few rows are everyone's neighbour."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score as ari

from bench.suite.data import embeddings, mixture
from bench.suite.shapes import structureless
from peakwise import DensityPeaks, KMeans
from tests import oracles


@pytest.mark.parametrize("options", [{}, {"n_neighbors": 60}, {"neighbors": "approximate"}], ids=str)
def test_finds_many_clusters_that_share_hubs(options):
    X, truth = mixture(8000, 64, 40)

    model = DensityPeaks(**options).fit(X)

    assert model.n_clusters_ == 40
    assert ari(truth, model.labels_) > 0.97


def test_finds_embeddings_by_cosine():
    X, truth = embeddings(2000, 384, 20)

    assert ari(truth, DensityPeaks(metric="cosine").fit_predict(X)) == 1


@pytest.mark.parametrize("name", ["optdigits", "pendigits"])
def test_beats_kmeans_that_knows_the_count(name):
    X, truth = oracles.load_labelled(name)

    found = ari(truth, DensityPeaks().fit_predict(X))

    assert found > max(0.78, ari(truth, KMeans(10, random_state=0).fit_predict(X)))


@pytest.mark.parametrize("deviation", [None, 1], ids="rounded-{}".format)
@pytest.mark.parametrize("name", ["cube", "gaussian"])
def test_invents_no_clusters_where_votes_leave_many_basins(name, deviation):
    assert DensityPeaks().fit(structureless(name, 10_000, 9, 0, deviation)).n_clusters_ == 1


def test_a_long_thick_bar_is_one_cluster():
    X = structureless("gaussian", 6000, 20)
    X[:, 0] += np.linspace(0, 100, len(X))

    assert DensityPeaks().fit(X).n_clusters_ == 1


def test_near_copies_are_no_clusters():
    X = np.repeat(structureless("gaussian", 2000, 30), 2, axis=0) + structureless("gaussian", 4000, 30) / 10

    assert DensityPeaks().fit(X).n_clusters_ == 1


def test_islands_join_across_the_narrowest_gaps_first():
    truth = np.repeat(np.arange(5), [60, 300, 60, 200, 400])
    X = structureless("gaussian", len(truth), 30)
    X[:, 0] += np.array([0, 30, 300, 330, 360])[truth]

    model = DensityPeaks().fit(X)

    assert ari(truth, model.labels_) == 1
    assert ari(truth >= 2, model.cut(2)) == 1


def test_many_copies_of_one_far_row_are_a_cluster_and_a_few_are_not():
    blob = structureless("gaussian", 400, 30)
    many, few = (np.vstack([blob, np.full((copies, 30), -999)]) for copies in (200, 5))

    assert sorted(np.bincount(DensityPeaks().fit_predict(many))) == [200, 400]
    assert DensityPeaks().fit(few).n_clusters_ == 1


def test_units_shifts_row_order_and_threads_do_not_matter():
    X = mixture(3000, 12, 20)[0].astype(float)
    labels, order = DensityPeaks().fit_predict(X), np.random.default_rng(0).permutation(len(X))

    assert_array_equal(DensityPeaks().fit_predict(X * 1e-6 + 3), labels)
    assert_array_equal(DensityPeaks(n_jobs=1).fit_predict(X[order]), labels[order])


def test_every_device_finds_the_same(device):
    X = mixture(400, 12, 5)[0]
    model, on_cpu = DensityPeaks(device=device).fit(X), DensityPeaks(device="cpu").fit(X)

    assert_array_equal(model.labels_, on_cpu.labels_)
    assert_array_equal(model.cut(7), on_cpu.cut(7))


@pytest.mark.parametrize("n_rows", [2, 3, 5, 8, 40])
def test_any_count_is_met_on_a_few_rows(n_rows):
    model = DensityPeaks().fit(structureless("gaussian", n_rows, 30))

    assert model.n_clusters_ == 1
    assert [len(set(model.cut(count + 1))) for count in range(n_rows)] == list(range(1, n_rows + 1))
