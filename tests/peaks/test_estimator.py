"""DensityPeaks as an estimator: input forms, weights, new rows, cuts and errors."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from peakwise import DensityPeaks
from peakwise_kernels import select_backend
from tests import oracles

ATTRIBUTES = ["labels_", "density_", "delta_", "parent_", "center_indices_"]
SETTINGS = [
    {},
    {"n_clusters": 5},
    {"density": "gaussian", "halo": True},
    {"density": "cutoff", "n_clusters": 3, "centers": "gamma"},
    {"n_clusters": 4, "centers": "gamma", "halo": True},
]


def blobs(n_rows=600, seed=0):
    return make_blobs(n_rows, centers=[[0, 0], [12, 0], [0, 12]], random_state=seed)


def assert_same_fit(model, other):
    for name in ATTRIBUTES:
        assert_array_equal(getattr(model, name), getattr(other, name), err_msg=name)


@parametrize_with_checks([DensityPeaks()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("options", [{}, {"density": "gaussian", "radius": 0.1, "halo": True}], ids=str)
def test_thread_count_changes_no_bit(options):
    X = blobs(140_000)[0].astype(np.float32).round(2)
    one, *others = (DensityPeaks(n_jobs=n_jobs, **options).fit(X) for n_jobs in (1, 2, 8))

    for other in others:
        assert_same_fit(one, other)


def test_input_forms_agree_and_stay_untouched(tmp_path):
    X = blobs()[0]
    np.save(tmp_path / "X.npy", X)
    original, expected = X.copy(), DensityPeaks().fit(X)
    forms = [
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        pd.DataFrame(np.asfortranarray(X), columns=["x", "y"]),
        np.repeat(X, 2, axis=1)[:, ::2],
        X.astype(">f8"),
        X.tolist(),
    ]

    for form in forms:
        assert_same_fit(DensityPeaks().fit(form), expected)
    assert_array_equal(X, original)


@pytest.mark.parametrize("options", SETTINGS, ids=str)
def test_whole_weights_act_as_copies(device, options):
    X, copies = blobs(300)[0], np.random.default_rng(0).integers(0, 4, 300)

    weighted = DensityPeaks(device=device, **options).fit(X, sample_weight=copies)
    repeated = DensityPeaks(device=device, **options).fit(np.repeat(X, copies, axis=0))

    assert_array_equal(np.repeat(weighted.labels_, copies), repeated.labels_)
    assert_array_equal(np.repeat(weighted.density_, copies), repeated.density_)


def test_a_weightless_row_hangs_on_the_nearest_row():
    X = np.array([[0.0], [1], [1.5], [10], [11], [11.5], [13]])

    model = DensityPeaks(2, centers="gamma", n_neighbors=2).fit(X, sample_weight=[1, 1, 1, 1, 1, 1, 0])

    assert (model.parent_[6], model.delta_[6], model.labels_[6]) == (5, 1.5, model.labels_[5])


@pytest.mark.parametrize("scale", [1e-9, 1e9])
@pytest.mark.parametrize("density", ["knn", "gaussian"])
def test_tiny_and_huge_weights(scale, density):
    X, truth = blobs()
    weights = np.random.default_rng(0).uniform(1, 2, len(X)) * scale

    assert (
        adjusted_rand_score(truth, DensityPeaks(density=density).fit(X, sample_weight=weights).labels_) == 1
    )


@pytest.mark.parametrize("options", SETTINGS, ids=str)
def test_predict_repeats_the_fit_and_centers_carry_their_labels(device, options):
    X = blobs()[0]
    model = DensityPeaks(device=device, **options).fit(X)

    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.labels_[model.center_indices_], np.arange(model.n_clusters_))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_new_rows_join_their_cluster_and_distant_ones_are_noise(dtype):
    (X, truth), (new, new_truth) = blobs(), blobs(seed=1)
    model = pickle.loads(pickle.dumps(DensityPeaks().fit(X.astype(dtype))))
    names = np.array([model.labels_[truth == blob][0] for blob in range(3)])

    assert_array_equal(model.predict(new), names[new_truth])
    assert_array_equal(model.predict([[30, 30], [0, -1e100]]), [-1, -1])


@pytest.mark.parametrize("centers", ["saddle", "gamma"])
def test_cut_equals_a_refit_with_no_distance_work(centers, monkeypatch):
    X = blobs()[0]
    refits = {count: DensityPeaks(count, centers=centers).fit_predict(X) for count in (1, 2, 7, 600)}
    model = DensityPeaks(3, centers=centers).fit(X)
    labels = model.labels_.copy()
    monkeypatch.setattr(type(select_backend("cpu")), "_search", None)

    for count, expected in refits.items():
        assert_array_equal(model.cut(count), expected)
    assert_array_equal(model.cut(3), labels)
    assert_array_equal(model.labels_, labels)


@pytest.mark.parametrize("options", [{}, {"density": "cutoff"}], ids=str)
def test_memory_is_linear_with_the_radius_choice_included(options):
    X = (blobs(100_000)[0] / 100 + [48.1, 11.6]).round(5)
    DensityPeaks(**options).fit(X[:5000])
    tracemalloc.start()
    try:
        DensityPeaks(**options).fit(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    # Even one bit for each pair would be six times this.
    assert peak < 1000 * len(X)


@pytest.mark.parametrize("options", [{}, {"density": "gaussian"}, {"n_clusters": 1, "halo": True}], ids=str)
@pytest.mark.parametrize("n_rows", [1, 50])
def test_one_distinct_row_is_one_cluster(device, options, n_rows):
    model = DensityPeaks(device=device, **options).fit(np.full((n_rows, 2), 3.0))

    assert_array_equal(model.labels_, 0)
    assert_array_equal(model.delta_, 0)
    assert_array_equal(model.parent_, [-1] + [0] * (n_rows - 1))


def test_rows_too_close_for_a_distance_keep_finite_densities():
    X = np.vstack([np.arange(40)[:, None] * [1e-30, 0], blobs(100)[0]]).astype(np.float32)

    model = DensityPeaks().fit(X)

    assert np.isfinite(model.density_).all()
    assert len(set(model.labels_[:40])) == 1


def test_progress_is_reported_only_when_asked(capsys):
    reports = []

    DensityPeaks(progress=lambda *report: reports.append(report)).fit(blobs()[0])

    assert ("neighbours", 600, 600) in reports
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[0, 1], [2, np.nan]], "NaN at row 1, column 1"),
        ([[0, 1], [-np.inf, 2]], "infinity at row 1, column 0"),
        (np.empty((0, 2)), "0 sample"),
        ([1, 2, 3], "2D array"),
        ([[0], [1e200]], "overflow"),
        ([[0], [1e-200]], "underflow"),
        ([[1], [1], [2]], "n_clusters is 3, but there are only 2 distinct rows"),
    ],
)
def test_bad_rows(X, message):
    with pytest.raises(ValueError, match=message):
        DensityPeaks(3).fit(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"density": "gausian"}, "density must be one of .*'gaussian'"),
        ({"centers": "gama"}, "'saddle', 'gamma'"),
        ({"centers": "gamma"}, "needs n_clusters"),
        ({"centers": [0, 9]}, "from 0 to 3"),
        ({"centers": [0.5]}, "list of row numbers"),
        ({"centers": [1, 2]}, "rows 1 and 2, which are the same point"),
        ({"centers": [0], "n_clusters": 2}, "names 1 rows"),
        ({"centers": [0], "min_cluster_size": 2}, "only with centers='saddle'"),
        ({"n_clusters": 0}, "n_clusters must be"),
        ({"n_neighbors": 1.5}, "n_neighbors must be"),
        ({"radius": 1.0}, "no use for a radius"),
        ({"radius": np.nan, "density": "cutoff"}, "radius must be"),
        ({"radius": "fractoin", "density": "cutoff"}, "'fraction'"),
        ({"halo": "no"}, "halo must be"),
        ({"neighbors": "fast"}, "neighbors must be"),
        ({"device": "gpu"}, "device must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"progress": "yes"}, "progress must be"),
    ],
    ids=str,
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        DensityPeaks(**options).fit([[0], [1], [1], [5]])


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, -1], "negative at row 1"), ([0, 0], "zero"), ([1], "shape"), ([1, np.nan], "NaN")],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        DensityPeaks().fit([[0], [1]], sample_weight=weights)


def test_decision_graph_scales_with_the_units():
    X = oracles.make_points("random", 300, 3)
    model, scaled = DensityPeaks().fit(X), DensityPeaks().fit(X * 1e100)

    assert_allclose(scaled.delta_, model.delta_ * 1e100)
    assert_allclose(scaled.density_, model.density_ / 1e100)
