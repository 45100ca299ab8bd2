"""DBSCAN against its definition and scikit-learn, on every device."""

import pickle
import tracemalloc

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

from peakwise import DBSCAN, load
from peakwise.dbscan import stages
from tests import oracles
from tests.cuda.devices import use_emulator
from tests.dbscan.definition import assert_is_dbscan, nearest_labels


def distances(X, Y=None):
    return np.sqrt(oracles.squared_distances(X, Y))


def typical_eps(matrix, k, share=0.5):
    """A distance that occurs, so that some pairs lie exactly on the radius."""
    return float(np.quantile(np.sort(matrix, axis=1)[:, k], share, method="lower")) or 1e-3


def column(*values, dtype=float):
    return np.array(values, dtype)[:, None]


@pytest.mark.parametrize("kind", oracles.AWKWARD_KINDS)
@pytest.mark.parametrize(
    ("n_rows", "n_columns", "dtype"), [(1100, 2, np.float32), (333, 3, np.float64), (900, 24, np.float32)]
)
def test_the_definition(device, kind, n_rows, n_columns, dtype):
    X = oracles.make_points(kind, n_rows if device == "cpu" or n_columns < 4 else 150, n_columns, dtype)
    matrix = distances(X)

    for min_samples, k, share in [(1, 1, 0.5), (5, 4, 0.3), (5, 4, 0.8), (40, 39, 0.5)]:
        model = DBSCAN(typical_eps(matrix, k, share), min_samples=min_samples, device=device).fit(X)
        assert_is_dbscan(model, matrix)


@pytest.mark.parametrize("min_samples", [1, 6, 1000])
def test_copies_of_wide_rows(monkeypatch, device, tmp_path, min_samples):
    monkeypatch.setattr(stages, "_FEW_ROWS", 0)
    X = oracles.make_points("random", 100, 24, np.float32)[np.random.default_rng(0).integers(100, size=200)]
    matrix = distances(X)

    model = DBSCAN(typical_eps(matrix, 5, 0.3), min_samples=min_samples, device=device).fit(X)
    model.save(tmp_path / "model.npz")

    assert model.neighbors_ == "tiles"
    assert_is_dbscan(model, matrix)
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(load(tmp_path / "model.npz").predict(X), model.labels_)


@pytest.mark.parametrize("n_rows", [1, 2, 15, 16, 17, 32, 33, 65])
def test_few_rows(device, n_rows):
    X = oracles.make_points("tied", n_rows, 2)

    for eps, min_samples in [(1, 1), (1, 3), (1e300, n_rows), (1e300, n_rows + 1), (1e-300, 2), (1, 10**400)]:
        model = DBSCAN(eps, min_samples=min_samples, device=device).fit(X)
        assert_is_dbscan(model, distances(X))
        assert_array_equal(model.predict(X), model.labels_)
        assert_array_equal(model.components_, X[model.core_sample_indices_], strict=True)


@pytest.mark.parametrize("weights", [None, (0, 4), (-1, 4)], ids=str)
@pytest.mark.parametrize(
    ("kind", "n_columns", "eps"), [("random", 2, 0.1), ("tied", 3, 1), ("random", 16, 3)]
)
def test_cores_their_labels_and_noise_are_scikit_learns(device, kind, n_columns, eps, weights):
    X = oracles.make_points(kind, 800, n_columns)
    weights = weights and np.random.default_rng(0).integers(*weights, len(X))

    model = DBSCAN(eps, device=device).fit(X, sample_weight=weights)

    peer = sklearn.cluster.DBSCAN(eps).fit(X, sample_weight=weights)
    core = peer.core_sample_indices_
    assert 0 < len(core) < (peer.labels_ >= 0).sum() < len(X)
    assert_array_equal(model.core_sample_indices_, core, strict=True)
    assert_array_equal(model.components_, peer.components_, strict=True)
    assert_array_equal(model.labels_[core], peer.labels_[core], strict=True)
    assert_array_equal(model.labels_ < 0, peer.labels_ < 0)
    assert_is_dbscan(model, distances(X), weights)


def test_scikit_learns_checks(device):
    check_estimator(DBSCAN(device=device), on_skip=None)


def test_scikit_learns_parameters_and_defaults():
    assert sklearn.cluster.DBSCAN().get_params().items() <= DBSCAN().get_params().items()


def test_close_rows_far_from_the_origin_stay_apart(device):
    X = column(10000, 10000.5, dtype=np.float32)

    assert DBSCAN(0.25, min_samples=2, device=device).fit_predict(X).tolist() == [-1, -1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8])
def test_a_distance_of_exactly_eps_is_within_it(dtype):
    X = np.array([[0, 0], [1, 2]], dtype)

    assert DBSCAN(np.sqrt(5), min_samples=2).fit_predict(X).tolist() == [0, 0]


def test_a_border_row_joins_its_nearest_core_row_in_any_order(device):
    X, model = column(0, 0.2, 0.4, 1, 1.9, 3, 3.6, 3.8, 4), DBSCAN(1.2, min_samples=4, device=device)

    assert model.fit_predict(X).tolist() == [0] * 5 + [1] * 4
    assert model.fit_predict(X[::-1]).tolist() == [0] * 4 + [1] * 5


@pytest.mark.parametrize("eps", [0.15, "auto"])
def test_whole_weights_act_as_copies(device, eps):
    X, copies = oracles.make_points("random", 400, 2), np.random.default_rng(0).integers(1, 4, 400)

    weighted = DBSCAN(eps, min_samples=8, device=device).fit(X, sample_weight=copies)

    repeated = DBSCAN(eps, min_samples=8, device=device).fit(X.repeat(copies, axis=0))
    assert weighted.eps_ == repeated.eps_
    assert_array_equal(weighted.labels_.repeat(copies), repeated.labels_)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(600, 2), (700, 24)])
def test_predict_takes_the_nearest_core_row_within_eps(device, n_rows, n_columns):
    X, new = (oracles.make_points("tied", n_rows, n_columns, np.float32, seed) for seed in (0, 1))
    new[0] = 1e12
    model = DBSCAN(typical_eps(distances(X), 4), device=device).fit(X)

    labels = pickle.loads(pickle.dumps(model)).predict(new)

    core_labels = model.labels_[model.core_sample_indices_]
    assert_array_equal(labels, nearest_labels(distances(new, model.components_), core_labels, model.eps_))
    assert labels[0] == -1 < labels.max()
    assert_array_equal(model.predict(X.astype(float)), model.labels_, strict=True)


def test_a_model_keeps_nothing_that_the_caller_can_change():
    X = oracles.make_points("random", 200, 2)
    model = DBSCAN(0.3).fit(rows := X.copy())
    expected = model.labels_.copy()

    rows[:], model.labels_[:], model.components_[:] = 0, 7, 0

    assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize(("n_rows", "n_columns", "eps"), [(100_000, 2, 0.008), (6000, 24, 3.6)])
def test_threads_that_race_to_link_agree_with_scikit_learn(n_rows, n_columns, eps):
    X = oracles.make_points("random", n_rows, n_columns, np.float32)
    peer = sklearn.cluster.DBSCAN(eps, min_samples=3).fit(X)

    first, *others = (DBSCAN(eps, min_samples=3, n_jobs=n_jobs).fit_predict(X) for n_jobs in (1, 2, 8, 8))

    assert_array_equal(first[peer.core_sample_indices_], peer.labels_[peer.core_sample_indices_])
    for labels in others:
        assert_array_equal(labels, first)


@pytest.mark.parametrize("spread", [0, 1], ids=["copies", "distinct"])
def test_memory_is_linear_when_every_row_is_a_neighbor(spread):
    X = np.random.default_rng(0).random((200_000, 2)) * spread
    DBSCAN(2).fit(X[:100])
    tracemalloc.start()

    model = DBSCAN(2, device="cpu").fit(X)

    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (model.n_clusters_, len(model.components_), model.labels_.any()) == (1, len(X), False)
    assert peak < 100 * len(X)


@pytest.mark.parametrize("n_rows", [47_000, 66_000])
def test_counts_are_exact_when_pairs_pass_two_to_the_31(n_rows):
    X = np.random.default_rng(0).random((n_rows, 2))

    assert [DBSCAN(2, min_samples=n_rows + more).fit(X).n_clusters_ for more in (0, 1)] == [1, 0]


@pytest.mark.parametrize(("n_columns", "route"), [(6, "kdtree"), (3000, "pairs")])
def test_sparse_rows_are_clustered_as_dense_ones(n_columns, route):
    X = sparse.random_array((300, 6), density=0.4, random_state=0, format="coo")
    matrix = distances(X.toarray())
    X.resize(300, n_columns)

    model = DBSCAN(0.3).fit(X)

    assert model.neighbors_ == route
    assert_is_dbscan(model, matrix)
    assert_array_equal(model.components_.toarray(), X.toarray()[model.core_sample_indices_])
    for rows in (X, X.toarray()):
        assert_array_equal(model.predict(rows), model.labels_)


def test_sparse_rows_that_cannot_be_made_dense_are_refused():
    with pytest.raises(MemoryError, match=r"GB.*precomputed"):
        DBSCAN(metric="mahalanobis").fit(sparse.csr_array((10**6, 10**7)))


@pytest.mark.parametrize(
    ("n_columns", "rank", "eps", "route"),
    [(10, 10, 0.5, "kdtree"), (40, 2, 0.01, "kdtree"), (40, 40, 0.5, "tiles"), (40, 40, 60, "kdtree")],
)
def test_the_tree_is_taken_where_it_prunes_or_walks_end_early(n_columns, rank, eps, route):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, rank)) @ random.normal(size=(rank, n_columns))

    assert DBSCAN(eps).fit(X).neighbors_ == route


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"eps": eps}, "eps") for eps in (0, -1, np.nan, np.inf, None, True, "knee")),
        *(({"min_samples": count}, "min_samples") for count in (0, 2.5, None)),
        ({"algorithm": "grid"}, "algorithm"),
        ({"leaf_size": 0}, "leaf_size"),
        ({"p": -1}, "p must be"),
        ({"metric": "minkowski", "metric_params": {"w": [1, 2]}}, "metric_params"),
        ({"metric": "taxi"}, "must be one of"),
    ],
    ids=str,
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        DBSCAN(**options).fit(np.eye(2))


def test_progress_names_each_stage_and_can_cancel(device):
    X, reports = oracles.make_points("random", 300, 2), []

    DBSCAN(0.2, device=device, progress=lambda *report: reports.append(report)).fit(X)

    finished = [stage for stage, done, total in reports if done == total]
    assert finished == ["index", "density", "links", "borders"]
    with pytest.raises(ZeroDivisionError):
        DBSCAN(0.2, device=device, progress=lambda stage, *_: 1 / (stage != "links")).fit(X)


@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_device_arrays_in_give_device_arrays_out(cupy, device):
    X, weights = oracles.make_points("tied", 300, 2), np.arange(300.0) % 4
    expected = DBSCAN("auto", device="cpu").fit(X, sample_weight=weights)

    model = DBSCAN("auto", device=device).fit(cupy.asarray(X), sample_weight=cupy.asarray(weights))

    assert model.device_ == ("cpu" if device == "cpu" else "cuda:0")
    for name in ("labels_", "core_sample_indices_", "components_", "k_distances_"):
        assert_array_equal(getattr(model, name).get(), getattr(expected, name), strict=True)
    assert_array_equal(model.predict(cupy.asarray(X)).get(), expected.labels_)
    assert_array_equal(model.predict(X), expected.labels_)


@pytest.mark.emulated
@pytest.mark.parametrize(("n_columns", "eps", "loop"), [(3, 0.4, "walk_tree"), (20, 3.8, "scan_filtered")])
def test_kernels_launch_and_rows_stay_on_the_device(monkeypatch, n_columns, eps, loop):
    cupy = use_emulator(monkeypatch)
    X, machine = cupy.asarray(oracles.make_points("random", 600, n_columns, np.float32)), cupy.machine
    DBSCAN(eps).fit(X)  # with the self-checks
    machine.launches.clear()
    machine.downloads.clear()

    DBSCAN(eps).fit(X).predict(X[:100])

    launched = {name.partition("<float")[0] for name in machine.launches}
    assert {"find_roots", *(f"{loop}<{name}" for name in ("WeightWithin", "Links", "Nearest"))} <= launched
    assert max(machine.downloads) < X.nbytes / 10  # the route is chosen from a few distances
