"""What all the published variants promise alike."""

import inspect
import pickle
from unittest import SkipTest

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_clustering, estimator_checks_generator

import peakwise as pw
from peakwise.peaks.variants.families import ListVariant, TreeVariant
from peakwise.registry import VARIANTS, method_class

X, TRUTH = make_blobs(210, centers=[[0, 0], [9, 0], [4, 8]], cluster_std=0.8, random_state=0)
X /= 10
EVERY = pytest.mark.parametrize("name", VARIANTS)
FITTED_ARRAYS = ["labels_", "density_", "delta_", "parent_", "center_indices_"]


def make(name, n_clusters=3, **options):
    model = method_class(name)(**options)
    return model.set_params(n_clusters=n_clusters) if "n_clusters" in model.get_params() else model


def those(base):
    return pytest.mark.parametrize(
        "name", [name for name in VARIANTS if issubclass(method_class(name), base)]
    )


def assert_consistent(model, n_rows):
    assert model.labels_.shape == (n_rows,)
    assert model.labels_.dtype == np.int32
    assert set(model.labels_) - {-1} == set(range(model.n_clusters_))
    assert_array_equal(model.labels_[model.center_indices_], np.arange(model.n_clusters_))
    assert np.isfinite(model.density_).all()


def test_the_module_has_every_variant():
    assert {getattr(pw.variants, name) for name in pw.variants.__all__} == set(map(method_class, VARIANTS))


@EVERY
def test_every_parameter_is_described(name):
    model = method_class(name)

    assert all(f"\n{parameter} : " in model.__doc__ for parameter in inspect.signature(model).parameters)


# What the checks ask of a method, and why it cannot comply.
EXPECTED_FAILURES = {
    # The check has three blobs of 17 rows.
    "adpc-knn": {"check_clustering": "Lists of 20 cross from each blob into the next."},
    "dpa": {"check_clustering": "So do lists of half the rows, and no peak is left but the highest."},
    "dadc": {"check_clustering": "Lists of 5% of the rows are 2 long, which leaves 11 peaks."},
    "dgdpc": {"check_clustering": "A radius that holds 2% of the pairs leaves most rows alone."},
    "dlore-dpc": {"check_methods_sample_order_invariance": "Twenty rows have one core, not two."},
    "dgb": {"check_dtype_object": "A grid takes at most six columns."},
}


# The relatives of "dpc" differ from it only in their defaults.
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (method_class(name).__base__ is pw.variants.DPC))
        for name in VARIANTS
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learn_checks(name):
    failed = {}
    for model, check in estimator_checks_generator(make(name, 1)):
        try:
            check(model)
        except SkipTest:
            pass
        except Exception as error:
            failed[check.func.__name__] = error

    assert set(failed) == set(EXPECTED_FAILURES.get(name, ())), str(failed)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("adpc-knn", {"n_neighbors": 10}),
        ("dpa", {"max_neighbors": 10}),
        ("dadc", {"n_neighbors": 10}),
        ("dgdpc", {"radius": 0.5}),
    ],
)
def test_fifty_rows_are_clustered_with_a_neighbourhood_that_suits_them(name, options):
    check_clustering(name, make(name, **options))


@EVERY
def test_separate_blobs_are_not_mixed(name):
    model = make(name).fit(X)

    assert_consistent(model, len(X))
    assert all(len(set(TRUTH[model.labels_ == label])) == 1 for label in range(model.n_clusters_))


AWKWARD = {
    "copies": np.concatenate([X, X[:60], X[:9], X[:9]]),
    "mostly copies": np.repeat(X[:12], 40, axis=0),
    "one crowd": np.concatenate([X, np.tile(X[0], (130, 1))]),
    "three rows": X[:3],
    "two rows": X[:2],
    "a constant column": np.column_stack([X[:, 0], np.ones(len(X))]),
    "a lattice far away": np.argwhere(np.ones((9, 9))) + 2.0**30,
}


@EVERY
@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_awkward_rows_give_a_result_or_a_clear_error(name, case):
    rows, model = AWKWARD[case], make(name, 2)
    refusals = {"lgd": "core rows form only", "dpa": "needs 5 rows"} | dict.fromkeys(
        ["rnn-dpc", "dlore-dpc"], "possible centres"
    )

    try:
        model.fit(rows)
    except ValueError as error:
        assert refusals[name] in str(error)  # noqa: PT017
    else:
        assert_consistent(model, len(rows))
        assert len(np.unique(rows[model.center_indices_], axis=0)) == model.n_clusters_


@EVERY
@pytest.mark.parametrize("n_rows", [1, 7])
def test_identical_rows_are_one_cluster(name, n_rows):
    model = make(name, 1).fit(np.ones((n_rows, 2)))

    assert_consistent(model, n_rows)
    assert_array_equal(model.predict([[1, 1], [5, 5]]), [0, -1])
    if "n_clusters" in model.get_params():
        with pytest.raises(ValueError, match="only 1 distinct rows"):
            make(name, 2).fit(np.ones((n_rows, 2)))


@EVERY
def test_without_a_count_a_rule_finds_one_or_the_error_says_so(name):
    if name in ("ndpc-ac", "lgd"):
        with pytest.raises(ValueError, match="Give n_clusters"):
            make(name, None).fit(X)
    else:
        assert_consistent(make(name, None).fit(X), len(X))


@EVERY
def test_a_gpu_gives_the_cpus_clusters_and_keeps_the_rows(cupy, name):
    rows = np.concatenate([X, X[:5]]) @ np.array([[1, 0.5, 0.2, 0], [0, 0.3, 1, 0.7]])
    expected, machine = make(name, device="cpu").fit(rows), getattr(cupy, "machine", None)
    make(name, device="cuda").fit(rows[::3])  # self-checks
    if machine:
        machine.launches.clear(), machine.downloads.clear()

    model = make(name, device="cuda").fit(cupy.asarray(rows))

    if machine:
        assert machine.launches
        # One walk measures distances in an order that it finds as it goes.
        assert (rows.nbytes in machine.downloads) == (name == "dlore-dpc")
    assert model.device_ == "cuda:0"
    assert_array_equal(model.labels_.get(), expected.labels_)
    assert_allclose(model.density_.get(), expected.density_, rtol=1e-6)
    assert_array_equal(model.predict(rows[:9]), expected.predict(rows[:9]))


@those(ListVariant)
def test_a_longer_graph_changes_nothing(name):
    rows = np.concatenate([X, X[:30]]).round(2)
    plain, supplied = make(name).fit(rows), make(name).fit(rows, graph=pw.knn_graph(rows, 120))

    assert supplied.neighbors_ == "supplied"
    for attribute in FITTED_ARRAYS:
        assert_array_equal(getattr(supplied, attribute), getattr(plain, attribute), err_msg=attribute)


def test_our_own_graph_is_not_measured_again(device, monkeypatch):
    monkeypatch.delattr("peakwise.peaks.rows.adopt_graph")

    model = make("fastdp", device=device).fit(X, graph=pw.knn_graph(X, 40, device=device))

    assert (model.neighbors_, model.recall_) == ("supplied", 1)
    assert_array_equal(model.density_, make("fastdp", device=device).fit(X).density_)


@pytest.mark.parametrize("other", [X / 2, np.vstack([X[:-1], X[-1] + 1e-7]), X.astype(np.float32)])
def test_distances_among_other_rows_are_not_trusted(other):
    model = make("fastdp").fit(X, graph=pw.knn_graph(other, 40))

    assert_array_equal(model.density_, make("fastdp").fit(X).density_)


@pytest.mark.parametrize("gap", [0.25, 2])
def test_distances_are_floored_at_the_smallest_even_between_crowds(gap):
    rows = np.repeat([0, gap, 10, 10.5, 30], [9, 9, 2, 1, 1])[:, None]

    assert make("fastdpeak", n_neighbors=3).fit(rows).density_[0] == 1 / min(gap, 0.5)


def test_lists_among_copies_are_refused_if_their_reverse_would_not_fit(monkeypatch):
    monkeypatch.setattr("peakwise_kernels.cpu.backend.usable_memory", lambda: 4e7)
    crowds = np.repeat(X[:4], 5000, axis=0)

    with pytest.raises(MemoryError, match="fewer neighbours"):
        make("tomato", n_neighbors=100, device="cpu").fit(crowds)
    assert make("fastdp", n_neighbors=100, device="cpu").fit(crowds).n_clusters_ == 3


def test_a_short_graph_is_searched_past():
    model = make("ndpc").fit(X, graph=pw.knn_graph(X, 5))

    assert model.neighbors_ == "kdtree"
    assert_array_equal(model.density_, make("ndpc").fit(X).density_)


@EVERY
def test_scaling_prediction_and_saving(name, tmp_path):
    stretched = X * [1024, 1 / 64]
    model, new = make(name, scale=True).fit(stretched), np.vstack([stretched, [1e6, 1e6]])
    model.save(tmp_path / "model.npz")

    assert_array_equal(model.labels_, clone(model).fit(X).labels_)
    for copy in (model, pw.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(new), [*model.labels_, -1])


@those(TreeVariant)
def test_a_cut_equals_a_fit_with_that_count(name):
    options = {"radius": 0.1} if name == "woa-dpc" else {}

    assert_array_equal(make(name, **options).fit(X).cut(7), make(name, 7, **options).fit(X).labels_)


@pytest.mark.parametrize(
    ("attribute", "damage"),
    [
        ("labels_", lambda labels: labels[1:]),
        ("parent_", lambda parent: parent.clip(0)),
        ("_table", np.ravel),
    ],
)
def test_a_damaged_state_is_refused(attribute, damage):
    state = make("dpc").fit(X)._state()

    with pytest.raises(ValueError, match=r"shape|no tree"):
        make("dpc")._restore(state | {attribute: damage(state[attribute])})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ppc", "entropy-dpc", "adpc-knn"])
def test_a_metric_is_followed(name):
    angles = X * 100 + 135
    options = {"metric": "periodic", "metric_params": {"periods": [360, 360]}}

    wrapped = make(name, **options).fit((angles + 180) % 360 - 180)

    assert adjusted_rand_score(make(name).fit(angles).labels_, wrapped.labels_) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "precomputed"}, "need the rows themselves"),
        ({"metric": "haversine", "scale": True}, "would change the angles"),
        ({"scale": "yes"}, "True or False"),
        ({"radius": None}, "radius must be a finite number"),
        ({"centers": "saddle"}, "centers must be one of"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        make("dpc", **options).fit(X)
