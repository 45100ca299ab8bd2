import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from peakwise import FuzzyCMeans
from tests.stream.definitions import blobs, far_centers, fuzzy_rounds, memberships


def test_rounds_follow_the_definition(device):
    X, weights = blobs(far_centers(4, 3) / 5, 300)[0], np.arange(300.0) % 4 * 1e60
    expected = fuzzy_rounds(X, weights, X[:4], 1.8, 7)

    model = FuzzyCMeans(4, m=1.8, init=X[:4], max_iter=7, tol=0, device=device).fit(X, sample_weight=weights)

    shares = memberships(X, expected, 1.8)
    assert_allclose(model.cluster_centers_, expected, atol=1e-11)
    assert_allclose(model.predict_proba(X), shares, atol=1e-11)
    assert_allclose(model.cluster_weights_, weights @ shares)
    assert_allclose(model.objective_, weights @ (shares**1.8 * cdist(X, expected) ** 2).sum(axis=1))
    assert_array_equal(model.labels_, model.predict(X))
    assert model.n_iter_ == 7


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(3))
def test_25_far_blobs_get_25_centres(seed):
    centers = far_centers(25, 8, seed)

    model = FuzzyCMeans(25, random_state=seed).fit(blobs(centers, 2500, seed)[0])

    assert cdist(centers, model.cluster_centers_).min(axis=1).max() < 1


def test_centres_that_collapse_are_reported():
    X = np.random.default_rng(0).normal(size=(500, 40))

    with pytest.warns(ConvergenceWarning, match="5 of the 5 centres have collapsed"):
        FuzzyCMeans(5, random_state=0).fit(X)


@pytest.mark.parametrize("m", [1.0001, 1.05, 2, 30])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_groups_of_identical_rows_have_clean_memberships(device, dtype, m):
    X = np.repeat(np.array([[0, 1], [7, 3]], dtype), 5, axis=0)

    model = FuzzyCMeans(2, m=m, random_state=0, device=device).fit(X)

    assert_array_equal(model.predict_proba(X), np.eye(2)[model.labels_])
    assert_array_equal(model.cluster_centers_[model.labels_], X)


def test_float32_rows_far_from_the_origin_keep_their_clusters():
    X = np.round(blobs(far_centers(3, 2), 600)[0] * 8).astype(np.float32)

    near, far = (FuzzyCMeans(3, init=rows[:3]).fit(rows) for rows in (X, X + 2**20))

    assert_array_equal(far.labels_, near.labels_)
    assert_allclose(far.cluster_centers_ - 2**20, near.cluster_centers_, atol=0.25)


def test_the_best_of_several_runs_is_kept():
    X = blobs(far_centers(12, 2), 600)[0]

    one, many = (FuzzyCMeans(12, init="random", n_init=n, random_state=0).fit(X) for n in (1, 10))

    assert many.objective_ < one.objective_


def test_sparse_rows_and_too_few_rows_are_refused():
    with pytest.raises(TypeError, match="dense"):
        FuzzyCMeans(2).fit(sparse.eye(4, format="csr"))
    with pytest.raises(ValueError, match="n_samples=4"):
        FuzzyCMeans(5).fit(np.eye(4))
