"""What holds for all the estimators of streams, and for FuzzyCMeans."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

import peakwise as pw
from peakwise_kernels import gpu_of
from tests.cuda.devices import use_emulator
from tests.stream.definitions import blobs, far_centers

STREAMS = [pw.CWStream, pw.HPStream, pw.CAStream]
ANOTHER_START = "Repeated rows are drawn as starting centres more often than heavy ones, as in KMeans."


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [*STREAMS, pw.FuzzyCMeans])
def test_scikit_learns_checks(kind):
    failing = {"check_sample_weight_equivalence_on_dense_data": ANOTHER_START}
    check_estimator(kind(), expected_failed_checks=failing if kind is pw.FuzzyCMeans else None)


@pytest.mark.parametrize("kind", STREAMS)
def test_before_any_rows_and_after_three_there_is_only_noise(kind):
    model, X = kind(), np.array([[0.0, 0], [50, 9], [-7, 80]])

    assert (model.n_clusters_, model.predict(X).tolist()) == (0, [-1] * 3)
    for row in X:
        assert model.partial_fit([row]).labels_.tolist() == [-1]
    assert (model.n_clusters_, model.predict(X).tolist()) == (0, [-1] * 3)


@pytest.mark.parametrize("kind", STREAMS)
def test_rows_may_come_one_at_a_time(kind):
    (X, truth), model = blobs(far_centers(2, 3), 130), kind(decay=0.001)

    for row in X:
        model.partial_fit(row[None])

    labels = model.predict(X)
    assert model.n_rows_seen_ == 130
    assert pw.metrics.purity_score(truth[labels >= 0], labels[labels >= 0]) == 1
    assert np.mean(labels >= 0) > 0.8


@pytest.mark.parametrize("kind", STREAMS)
def test_fit_starts_afresh_and_is_partial_fit_on_chunks(kind):
    X, model, reports = blobs(far_centers(8), 1100)[0], kind(), []
    expected = np.concatenate([model.partial_fit(X[at : at + 300]).labels_ for at in range(0, 1100, 300)])

    model.set_params(chunk_size=300, progress=lambda *report: reports.append(report)).fit(X)

    assert_array_equal(model.labels_, expected)
    assert reports[-1] == ("rows", 1100, 1100)


@pytest.mark.parametrize("kind", STREAMS)
def test_a_shift_changes_no_cluster(kind):
    X = np.round(blobs(far_centers(8), 1500)[0] * 64) / 64

    assert_array_equal(*(kind(chunk_size=500).fit_predict(X + shift) for shift in (0, 1e8)))


@pytest.mark.parametrize("kind", STREAMS)
@pytest.mark.parametrize("n_rows", [1, 50])
def test_identical_rows_make_one_cluster(kind, n_rows):
    model = kind(chunk_size=20).fit(np.full((n_rows, 3), 0.1))

    assert set(model.labels_) == {0 if n_rows > 1 else -1}


@pytest.mark.parametrize("kind", STREAMS)
@pytest.mark.parametrize("n_chunks", [60, pytest.param(1000, marks=pytest.mark.slow)])
def test_a_moving_blob_leaves_a_bounded_state_and_no_number_returns(kind, n_chunks):
    model, sizes, ended, alive = kind(), [], set(), set()

    for chunk in range(n_chunks):
        X = blobs(np.full((1, 2), 3.0 * chunk), 1000, chunk)[0]
        model.partial_fit(X, dt=1e9 if chunk == 30 else None)
        sizes.append(len(pickle.dumps(model)))
        numbers = set(getattr(model, "cluster_numbers_", ()))
        assert not numbers & ended
        ended, alive = ended | (alive - numbers), numbers

    assert max(sizes) < 1.5 * sizes[0]
    assert np.mean(model.labels_ >= 0) > 0.9
    assert np.mean(model.predict(X) >= 0) > 0.5
    if kind is pw.CAStream:
        assert model.cell_centers_.min() > 3 * max(n_chunks - 100, 25)
    else:
        assert np.abs(model.cluster_centers_ - X.mean(axis=0)).min() < 3


@pytest.mark.parametrize("n_before", [0, 3, 40, 600])
@pytest.mark.parametrize("kind", STREAMS)
def test_a_saved_or_pickled_model_goes_on_alike(kind, n_before, tmp_path):
    chunks = [blobs(far_centers(8, seed=chunk // 2), 300, chunk)[0] for chunk in range(5)]
    model = kind().partial_fit(blobs(far_centers(8), n_before)[0])
    model.save(tmp_path / "model.npz")
    copies = pw.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))

    for X in chunks:
        predicted, labels = model.predict(X), model.partial_fit(X).labels_
        for copy in copies:
            assert_array_equal(copy.predict(X), predicted)
            assert_array_equal(copy.partial_fit(X).labels_, labels)


@pytest.mark.parametrize("chunk", [0, 2])
@pytest.mark.parametrize("model", [pw.CWStream(4), pw.HPStream(8), pw.CAStream()], ids=repr)
def test_a_code_for_a_missing_value_spoils_no_cluster(model, chunk):
    X, truth = blobs(np.array([[0, 0], [0, 20], [20, 0], [20, 20]]), 4000)
    X[1000 * chunk, 0] = 999_999

    labels = clone(model).set_params(chunk_size=1000).fit_predict(X)

    assert pw.metrics.purity_score(truth[-1000:], labels[-1000:]) > 0.97


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (pw.CWStream, "cluster_weights_"),
        (pw.HPStream, "_has_varied"),
        (pw.HPStream, "_means"),
        (pw.HPStream, "cluster_numbers_"),
        (pw.HPStream, "_last_rows"),
        (pw.CAStream, "cluster_numbers_"),
        (pw.CAStream, "cell_labels_"),
    ],
)
def test_a_file_with_a_short_array_is_refused(kind, name, tmp_path):
    model = kind().fit(blobs(far_centers(8), 300)[0])
    setattr(model, name, getattr(model, name)[:-1])
    model.save(tmp_path / "model.npz")

    with pytest.raises(ValueError, match=name):
        pw.load(tmp_path / "model.npz")


@pytest.mark.parametrize("kind", STREAMS)
def test_a_bad_chunk_is_refused_and_changes_nothing(kind):
    X = blobs(far_centers(8, 2), 300)[0]
    model = kind().partial_fit(X)
    state = pickle.dumps(model)

    for chunk, problem in [(X[:, :1].copy(), "1 features"), (X + np.array([0, np.nan]), "NaN at row 0")]:
        with pytest.raises(ValueError, match=problem):
            model.partial_fit(chunk)
    with pytest.raises(ValueError, match="dt must be"):
        model.partial_fit(X, dt=-1)
    assert pickle.dumps(model) == state
    with pytest.warns(UserWarning, match="feature names"):
        kind().partial_fit(pd.DataFrame(X, columns=["a", "b"])).partial_fit(X)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (pw.FuzzyCMeans, {"m": 1}),
        (pw.CWStream, {"m": 0.5}),
        (pw.CWStream, {"n_clusters": "many"}),
        (pw.CWStream, {"init": np.zeros((8, 3))}),
        (pw.CWStream, {"restart": "no"}),
        (pw.CWStream, {"decay": -1}),
        (pw.HPStream, {"n_dimensions": 0}),
        (pw.HPStream, {"chunk_size": 0}),
        (pw.CAStream, {"support": 2}),
    ],
)
def test_a_bad_option_is_named(kind, options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))}"):
        kind(**options).fit(np.eye(9))


@pytest.mark.emulated
@pytest.mark.parametrize(
    ("kind", "kernel"),
    [
        (pw.FuzzyCMeans, "sum_shares"),
        (pw.CWStream, "sum_shares"),
        (pw.HPStream, "nearest_projected"),
        (pw.CAStream, "combine_runs"),
    ],
)
def test_kernels_launch_and_rows_stay_on_the_device(monkeypatch, kind, kernel):
    cupy, chunks = use_emulator(monkeypatch), [blobs(far_centers(3, 6, n), 800, n)[0] for n in range(2)]
    options = {"init": far_centers(3, 6, 1)} if kind is pw.FuzzyCMeans else {}
    options |= {} if kind is pw.CAStream else {"n_clusters": 3}
    learn = kind.partial_fit if kind in (pw.CWStream, pw.HPStream) else kind.fit
    model = learn(kind(**options, device="cuda"), cupy.asarray(chunks[0]))
    on_cpu = learn(kind(**options), chunks[0])
    X = cupy.asarray(chunks[1])
    learn(model, X).predict(X)  # with the self-checks
    cupy.machine.launches.clear()
    cupy.machine.downloads.clear()

    if kind is pw.HPStream:  # its walk is on the CPU
        labels, expected = model.predict(X), learn(on_cpu, chunks[1]).predict(chunks[1])
    else:
        labels, expected = learn(model, X).labels_, learn(learn(on_cpu, chunks[1]), chunks[1]).labels_

    assert kernel in {name.partition("<")[0] for name in cupy.machine.launches}
    assert sum(cupy.machine.downloads) < X.nbytes / 4
    assert (gpu_of(labels), model.device_) == (0, "cuda:0")
    assert pw.metrics.adjusted_rand_score(labels.get(), expected) == 1
