import inspect

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import is_valid_linkage
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from peakwise import BisectingKMeans

RANDOM_DRAWS = "a random start draws other rows from repeated rows than from weighted ones"
X = np.random.default_rng(0).normal(size=(500, 4))


def first_rows(rows, n_clusters, random_state):
    return rows[:n_clusters].toarray() if sparse.issparse(rows) else rows[:n_clusters].copy()


@parametrize_with_checks(
    [BisectingKMeans(2)],
    expected_failed_checks=lambda estimator: {
        f"check_sample_weight_equivalence_on_{kind}_data": RANDOM_DRAWS for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_has_scikit_learns_parameters_and_defaults():
    ours, theirs = (
        inspect.signature(kind).parameters for kind in (BisectingKMeans, sklearn.cluster.BisectingKMeans)
    )

    assert {name: ours[name].default for name in theirs} == {name: theirs[name].default for name in theirs}


@pytest.mark.parametrize("strategy", ["biggest_inertia", "largest_cluster"])
@pytest.mark.parametrize("weights", [None, 1 + np.arange(500) % 3], ids=["plain", "weighted"])
def test_same_starts_give_scikit_learns_answer(device, strategy, weights):
    options = {"init": first_rows, "tol": 0, "bisecting_strategy": strategy}
    expected = sklearn.cluster.BisectingKMeans(9, **options).fit(X, sample_weight=weights)

    model = BisectingKMeans(9, device=device, **options).fit(X, sample_weight=weights)

    assert_array_equal(model.labels_, expected.labels_, strict=True)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_)
    assert model.inertia_ == pytest.approx(expected.inertia_)
    for new in (X * 2, X[:1]):
        assert_array_equal(model.predict(new), expected.predict(new))
    assert_allclose(model.transform(X), expected.transform(X))
    assert model.score(X) == pytest.approx(expected.score(X))


def test_sparse_rows_give_the_dense_answer():
    dense, stored = (BisectingKMeans(6, init=first_rows).fit(rows) for rows in (X, sparse.csr_array(X)))

    assert_array_equal(stored.labels_, dense.labels_)
    assert_array_equal(stored.predict(sparse.csr_array(X)), dense.labels_)


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"init": "k-means++", "n_init": 2}], ids=str)
def test_cut_and_the_tree_hold_every_smaller_fit(options):
    model = BisectingKMeans(8, random_state=0, **options).fit(X)

    assert is_valid_linkage(model.linkage_matrix_)
    assert_array_equal(model.predict(X), model.labels_)
    for k in range(1, 8):
        smaller = BisectingKMeans(k, random_state=0, **options).fit(X)
        assert_array_equal(model.cut(k), smaller.labels_)
        assert model.linkage_matrix_[-k, 2] == pytest.approx(smaller.inertia_)
    with pytest.raises(ValueError, match="only 8 clusters were fitted"):
        model.cut(9)


def test_copies_are_not_split_while_other_rows_can_be():
    rows = np.array([0.1] * 50 + [5, 6, 7])[:, None]

    model = BisectingKMeans(4, bisecting_strategy="largest_cluster", random_state=0).fit(rows)

    assert sorted(np.bincount(model.labels_)) == [1, 1, 1, 50]


def test_too_few_distinct_rows_leave_empty_clusters():
    rows = np.array([[1.0], [1], [1], [6], [6], [9]])

    with pytest.warns(ConvergenceWarning, match="only 2 distinct"):
        model = BisectingKMeans(4, random_state=0).fit(rows, sample_weight=[1, 1, 1, 1, 1, 0])

    assert model.inertia_ == 0
    assert model.cluster_centers_.shape == (4, 1)
    assert_array_equal(model.predict(rows), model.labels_)


def test_kernels_launch_and_rows_stay_on_the_gpu(cupy):
    rows = np.random.default_rng(0).normal(size=(3000, 8)) + np.arange(3000)[:, None] % 4 * 9
    model, on_gpu = BisectingKMeans(4, random_state=0), cupy.asarray(rows)
    model.fit(on_gpu)
    if machine := getattr(cupy, "machine", None):  # now that the self-checks are over
        machine.launches.clear()
        machine.downloads.clear()
        model.fit(on_gpu)
        assert any(name.startswith("scan_leaves<Closest") for name in machine.launches)
        assert sum(machine.downloads) < rows.nbytes / 10

    expected = BisectingKMeans(4, random_state=0).fit(rows)
    assert_array_equal(model.labels_.get(), expected.labels_)
    assert_array_equal(model.cut(3).get(), expected.cut(3))
    assert_array_equal(model.predict(on_gpu).get(), expected.labels_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 501}, "n_samples=500"),
        ({"n_clusters": "auto"}, "whole number"),
        ({"init": X[:8]}, "not centres"),
        ({"bisecting_strategy": "widest"}, "bisecting_strategy"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        BisectingKMeans(**options).fit(X)
