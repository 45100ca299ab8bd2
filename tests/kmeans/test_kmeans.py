import inspect

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from peakwise import KMeans
from peakwise.kmeans.elbow import elbow
from peakwise_kernels.cpu.centers import dense
from tests import oracles

STARTS = ["k-means++", "random", "random-partition", "density-peaks"]


def blobs(n_rows=500, k=5):
    return make_blobs(n_rows, centers=np.random.default_rng(1).normal(0, 20, (k, 4)), random_state=0)


@parametrize_with_checks([KMeans(2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_has_scikit_learns_parameters_and_defaults():
    ours, theirs = (inspect.signature(kind).parameters for kind in (KMeans, sklearn.cluster.KMeans))

    assert {name: ours[name].default for name in theirs} == {name: theirs[name].default for name in theirs}


@pytest.mark.parametrize("options", [{}, {"tol": 0}, {"max_iter": 3}, {"tol": 0.05}], ids=str)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_columns", "k"), [(2, 70), (30, 20)])
def test_same_start_gives_scikit_learns_answer(monkeypatch, device, n_columns, k, weighted, options):
    monkeypatch.setattr(dense, "suits_direct", lambda X, k: weighted)
    X = oracles.make_points("random", 1000, n_columns) + 1e6
    weights = np.random.default_rng(0).uniform(0.1, 3, 1000) if weighted else None
    expected = sklearn.cluster.KMeans(k, init=X[:k], **options).fit(X, sample_weight=weights)

    model = KMeans(k, init=X[:k], device=device, **options).fit(X, sample_weight=weights)

    assert_array_equal(model.labels_, expected.labels_)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, rtol=1e-14)
    assert model.n_iter_ == expected.n_iter_
    assert model.inertia_ == pytest.approx(expected.inertia_, rel=1e-9)
    assert model.score(X, sample_weight=weights) == -model.inertia_
    assert_array_equal(model.predict(X), model.labels_)
    assert_allclose(model.transform(X), cdist(X, model.cluster_centers_))


def test_an_empty_cluster_takes_the_farthest_row_as_in_scikit_learn(device):
    X = blobs()[0]
    start = np.vstack([X[:4], np.full(4, 1e9)])

    model = KMeans(5, init=start, device=device).fit(X)

    assert_array_equal(model.labels_, sklearn.cluster.KMeans(5, init=start).fit(X).labels_)


def test_weightless_rows_act_as_absent_even_when_clusters_empty():
    X, weights = oracles.make_points("random", 60, 2), np.arange(60) % 3 > 0
    expected = sklearn.cluster.KMeans(20, init=X[:20], tol=0).fit(X[weights])

    model = KMeans(20, init=X[:20], tol=0).fit(X, sample_weight=weights)

    assert model.inertia_ == pytest.approx(expected.inertia_)


@pytest.mark.parametrize("init", STARTS)
def test_every_start_finds_clear_blobs(device, init):
    X, truth = blobs(300, 3)

    assert adjusted_rand_score(truth, KMeans(3, init=init, random_state=0, device=device).fit_predict(X)) == 1


def test_a_function_may_give_the_start():
    X, calls = blobs()[0], []

    def first_rows(rows, k, random_state):
        calls.append(random_state.randint(10**9))
        return rows[:k]

    assert_array_equal(KMeans(5, init=first_rows).fit_predict(X), KMeans(5, init=X[:5]).fit_predict(X))
    assert len(set(calls)) == 10


def test_default_start_is_as_good_as_scikit_learns():
    X = blobs(3000, 60)[0]

    ours, theirs = (
        np.mean([kind(60, random_state=seed).fit(X).inertia_ for seed in range(5)])
        for kind in (KMeans, sklearn.cluster.KMeans)
    )

    assert ours <= 1.005 * theirs


@pytest.mark.parametrize("make_rows", [np.asarray, sparse.csr_array])
def test_default_start_on_many_rows_misses_no_lone_outlier_or_small_cluster(make_rows):
    X, truth = make_blobs([20_000, 30, 30, 1, 1], centers=np.diag([0, 300, -300, 1e4, 1e9]), random_state=0)

    assert adjusted_rand_score(truth, KMeans(5, random_state=0).fit_predict(make_rows(X))) == 1


def test_default_start_on_many_copies_of_few_rows():
    with pytest.warns(ConvergenceWarning, match="only 3 distinct"):
        assert KMeans(5, random_state=0).fit(np.arange(30_000)[:, None] % 3).inertia_ == 0


def test_restarts_share_their_first_runs():
    X = oracles.make_points("random", 400, 2)

    inertias = [
        KMeans(12, init="random", n_init=runs, random_state=0).fit(X).inertia_ for runs in range(1, 8)
    ]

    assert inertias == sorted(inertias, reverse=True)
    assert inertias[-1] < inertias[0]


def test_thread_count_changes_no_bit_and_inertia_covers_every_row():
    X = np.random.default_rng(0).random((50_000, 12), np.float32)

    one, *others = (KMeans(40, max_iter=30, random_state=0, n_jobs=n_jobs).fit(X) for n_jobs in (1, 2, 8))

    assert one.inertia_ == pytest.approx(
        ((X.astype(float) - one.cluster_centers_[one.labels_]) ** 2).sum(), rel=1e-12
    )
    for other in others:
        assert_array_equal(other.cluster_centers_, one.cluster_centers_)
        assert_array_equal(other.labels_, one.labels_)
        assert (other.inertia_, other.n_iter_) == (one.inertia_, one.n_iter_)


def test_repeated_fits_on_uniform_data_are_equal_to_the_bit(device):
    X = np.random.default_rng(0).random((300, 3), np.float32)

    fits = {KMeans(4, random_state=0, device=device).fit(X).cluster_centers_.tobytes() for _ in range(20)}

    assert len(fits) == 1


@pytest.mark.slow
def test_sums_do_not_stall_in_float32():
    model = KMeans(1).fit(np.tile(np.array([[1], [3]], np.float32), (10_000_000, 1)))

    assert (model.cluster_centers_.item(), model.inertia_) == (2, 20_000_000)


@pytest.mark.parametrize("init", STARTS)
@pytest.mark.parametrize("values", [(1, 6), (0.1, 0.7)])
def test_more_clusters_than_distinct_rows(device, init, values):
    with pytest.warns(ConvergenceWarning, match="only 2 distinct"):
        model = KMeans(4, init=init, random_state=0, device=device).fit(np.repeat(values, 3)[:, None])

    assert model.inertia_ < 1e-30
    assert model.n_iter_ <= 5


@pytest.mark.parametrize("init", STARTS)
@pytest.mark.parametrize("k", [39, 40])
def test_nearly_a_cluster_for_each_row(init, k):
    X = oracles.make_points("random", 40, 3)

    model = KMeans(k, init=init, random_state=0).fit(X)

    assert len(set(model.labels_)) == k
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("init", STARTS)
def test_weightless_rows_pull_no_center(device, init):
    X, weights = np.array([[0.0], [2], [10], [12], [1000]]), [1, 1, 1, 3, 0]

    model = KMeans(2, init=init, random_state=0, device=device).fit(X, sample_weight=weights)

    assert sorted(model.cluster_centers_.ravel()) == [1, 11.5]
    assert (model.inertia_, model.labels_[4]) == (5, model.labels_[3])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("init", STARTS[:3])
def test_sparse_rows_give_the_dense_answer(init, metric):
    X = sparse.random_array((200, 40), density=0.3, format="csc", random_state=0)
    options = {"init": init, "n_init": 2, "metric": metric, "random_state": 0}
    weights = np.arange(200) % 4

    model = KMeans(6, **options).fit(X, sample_weight=weights)
    dense = KMeans(6, **options).fit(X.toarray(), sample_weight=weights)

    assert_array_equal(model.labels_, dense.labels_)
    assert model.inertia_ == pytest.approx(dense.inertia_)
    assert_allclose(model.transform(X), dense.transform(X.toarray()), atol=1e-7)


def test_spherical_centers_are_unit_means_and_length_does_not_matter(device):
    X = oracles.make_points("random", 300, 6)
    units = X / np.linalg.norm(X, axis=1, keepdims=True)

    model = KMeans(4, metric="cosine", init=X[:4], tol=0, device=device).fit(
        X * np.logspace(-5, 5, 300)[:, None]
    )

    sums, distances = np.eye(4)[model.labels_].T @ units, cdist(X, model.cluster_centers_, "cosine")
    assert_allclose(model.cluster_centers_, sums / np.linalg.norm(sums, axis=1, keepdims=True))
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert_allclose(model.transform(X), distances)
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum())


def test_partial_fit_keeps_running_means(device):
    X, truth = blobs(900, 3)
    model = KMeans(3, random_state=0, device=device)

    for batch in np.split(X, [100, 101, 500]):
        model.partial_fit(batch)

    labels = model.predict(X)
    assert adjusted_rand_score(truth, labels) == 1
    assert_allclose(model.cluster_centers_, [X[labels == label].mean(axis=0) for label in range(3)])
    assert_array_equal(model.labels_, labels[500:])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_batches_add_up_to_one_fit(metric):
    X = np.random.default_rng(0).normal([3, 0], size=(500, 2))
    model = KMeans(1, metric=metric)

    for batch in np.split(X[X[:, 1].argsort()], 10):
        model.partial_fit(batch)

    assert_allclose(model.cluster_centers_, KMeans(1, metric=metric).fit(X).cluster_centers_)


def test_a_long_float32_stream_does_not_stall():
    model = KMeans(1).partial_fit(np.full((1, 1), 1000, np.float32), sample_weight=[1e6])

    for _ in range(50):
        model.partial_fit(np.full((20, 1), 1001, np.float32))

    assert model.cluster_centers_.item() == np.float32(1000 + 1000 / 1_001_000)


@pytest.mark.parametrize("was_fitted", [False, True])
def test_assigned_centers_start_a_stream(was_fitted):
    model = KMeans(2).fit([[50], [60]]) if was_fitted else KMeans(3)
    model.cluster_centers_ = np.array([[0.0], [10], [20]])

    model.partial_fit([[1], [3], [11]])

    assert model.cluster_centers_.ravel().tolist() == [2, 11, 20]


def test_centers_that_do_not_suit_the_rows_are_refused():
    model = KMeans(3).fit(np.eye(4))
    with pytest.raises(ValueError, match="n_samples=2"):
        model.fit(np.ones((2, 9)))

    with pytest.raises(ValueError, match=r"9 columns, but cluster_centers_ has shape \(3, 4\)"):
        model.predict(np.ones((2, 9)))
    model.cluster_centers_ = np.full((3, 9), np.nan)
    with pytest.raises(ValueError, match="cluster_centers_ contains NaN"):
        model.predict(np.ones((2, 9)))


@pytest.mark.parametrize(
    ("curve", "k"), [([100, 50, 10, 8, 7, 6], 3), ([5, 5, 5], 1), ([9, 1, 3, 0.5], 2), ([3], 1)]
)
def test_elbow(curve, k):
    assert elbow(curve) == k


def test_automatic_number_of_clusters():
    X = make_blobs(400, centers=20 * np.eye(4), random_state=0)[0]

    model = KMeans("auto", random_state=0).fit(X)

    assert model.n_clusters_ == len(model.cluster_centers_) == 4
    assert len(model.inertia_curve_) == 10
    assert model.inertia_curve_[3] == model.inertia_


@pytest.mark.parametrize("init", ["k-means++", "density-peaks"])
def test_automatic_number_on_fewer_distinct_rows_than_it_tries(init):
    assert KMeans("auto", init=init, random_state=0).fit(np.repeat(np.eye(3), 5, axis=0)).n_clusters_ == 3


def test_no_seed_leaves_the_global_generator_alone():
    state = np.random.get_state()[1:3]  # noqa: NPY002

    KMeans(3).fit(blobs()[0])

    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 5}, "n_samples=4 should be >= n_clusters=5"),
        ({"n_clusters": "many"}, "n_clusters, unless 'auto',"),
        ({"n_clusters": "auto", "init": [[0.0]]}, "cannot be given centres"),
        ({"init": "kmeans++"}, r"'k-means\+\+'"),
        ({"init": [[0.0, 1.0]]}, r"shape \(1, 2\)"),
        ({"init": [[0.0], [np.nan]]}, "init contains NaN"),
        ({"init": [[0.0], [1e200]]}, "too large"),
        ({"tol": -1}, "tol must be"),
        ({"max_iter": 0}, "max_iter must be"),
        ({"max_clusters": 2}, "at least 3"),
        ({"metric": "manhattan"}, "'euclidean', 'cosine'"),
    ],
    ids=str,
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**{"n_clusters": 2, **options}).fit([[0], [1], [2], [5]])
