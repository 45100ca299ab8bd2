"""What holds for every categorical estimator."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

import peakwise as pw
from peakwise.saving import files
from tests.categorical.definitions import planted
from tests.cuda.devices import use_emulator

MODELS = [
    pw.HCAS(),
    pw.KModes(3),
    pw.KPrototypes(3, n_init=2, random_state=0),
    pw.ROCK(3, sample_size=100),
    pw.MGR(3),
    pw.MTMDP(3),
    pw.MNIG(3),
]


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    return clone(request.param)


def named(X):
    return {f"c{place}": column.astype(str) for place, column in enumerate(X.T)}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learns_checks(model):
    reason = "Its blobs are real numbers, each of which is a category of its own."
    failures = {} if isinstance(model, pw.KPrototypes) else {"check_clustering": reason}

    check_estimator(model, expected_failed_checks=failures, on_skip=None)


@pytest.mark.parametrize("ids", [np.arange(400), np.arange(400) // 2, np.minimum(np.arange(400), 350)])
def test_a_column_of_ids_changes_nothing_and_is_reported(model, ids):
    columns = named(planted(400)[0])
    expected = model.fit(columns).predict(columns), model.labels_

    model.fit({"key": ids.astype(str)} | columns)

    assert_array_equal(model.identifier_columns_, [0])
    assert model.categories_[0] is None
    assert_array_equal((model.predict(columns), model.labels_), expected)


def test_ids_that_are_kept_cost_linear_memory(model):
    X = np.column_stack([np.arange(5000), np.arange(5000) // 3, planted(5000, 4)[0]])
    columns = named(X)
    model.set_params(drop_identifiers=False).fit(columns)  # compiles, which takes memory too

    tracemalloc.start()
    model.fit(columns)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert len(model.identifier_columns_) == 0
    assert peak < 2000 * len(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_rows", [1, 3, 50])
def test_identical_rows_are_one_cluster(model, n_rows, device):
    model.set_params(device=device, **({"n_clusters": 1} if "n_clusters" in model.get_params() else {}))

    assert_array_equal(model.fit_predict([["a", None, 2.5]] * n_rows), [0] * n_rows)
    assert_array_equal(model.predict([["a", None, 2.5]]), [0])


def test_wide_tables_and_threads_change_nothing(model):
    X = planted(40_000, 16)[0]
    few = X[:300, :10].astype(str)

    assert_array_equal(*(model.set_params(n_jobs=n_jobs).fit_predict(X) for n_jobs in (1, 3)))
    assert_array_equal(model.fit_predict(np.tile(few, 16)), model.fit_predict(few))


def test_a_saved_model_predicts_the_same(model, tmp_path):
    X = planted(200)[0]
    columns = named(X) | {"gaps": np.where(X[:, 0] > 2, np.nan, X[:, 1]), "key": np.arange(200)}
    new = {name: column[::-1] for name, column in columns.items()} | {"c0": np.full(200, "unseen")}
    model.fit(columns).save(tmp_path / "model.npz")

    for copy in (pw.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert copy.categories_ == model.categories_
        assert_array_equal(copy.predict(new), model.predict(new))


def test_a_file_whose_arrays_do_not_suit_its_columns_is_refused(model, tmp_path):
    model.fit(named(planted(200)[0]))
    model.categories_[1:] = [None] * 11
    files.save(model, tmp_path / "model.npz")

    with pytest.raises(ValueError, match="damaged"):
        pw.load(tmp_path / "model.npz")


def test_a_fit_that_is_cancelled_leaves_no_model(model):
    def cancel(stage, done, total):
        raise KeyboardInterrupt

    X = planted(200)[0].astype(str)
    model.fit(X)

    with pytest.raises(KeyboardInterrupt):
        model.set_params(progress=cancel).fit(X[:, :5])
    with pytest.raises(NotFittedError):
        model.predict(X[:, :5])


@pytest.mark.emulated
def test_rows_on_a_gpu_stay_there(model, monkeypatch):
    cupy, X = use_emulator(monkeypatch), planted(6000, 6)[0]
    if isinstance(model, pw.KPrototypes):
        X = np.where(X == 4, np.nan, X / 2)
        model.set_params(categorical=[0, 1, 2], n_init=1)
    model.set_params(**({"sample_size": 30} if isinstance(model, pw.ROCK) else {}))
    expected = clone(model).set_params(device="cpu").fit(X)
    on_gpu = cupy.asarray(X)
    model.set_params(device="cuda").fit(on_gpu[:200])
    del cupy.machine.downloads[:], cupy.machine.launches[:]

    model.fit(on_gpu)

    assert model.device_ == "cuda:0"
    assert any(name.startswith(("tally", "count_links")) for name in cupy.machine.launches)
    assert max(cupy.machine.downloads) < 3 * len(X)
    assert_array_equal(model.labels_.get(), expected.labels_, strict=True)
    assert_array_equal(model.predict(on_gpu[:500]).get(), expected.predict(X[:500]))
    assert_array_equal(model.set_params(device="cpu").fit(on_gpu).labels_.get(), expected.labels_)


@pytest.mark.parametrize(
    "model",
    [
        pw.HCAS(threshold=2),
        pw.HCAS(weights="equal"),
        pw.HCAS(drop_identifiers="no"),
        pw.KModes(0),
        pw.KModes(30),
        pw.KModes(2, init="huang"),
        pw.KModes(2, init=[[0, 1]]),
        pw.KPrototypes(2, gamma=-1),
        pw.KPrototypes(2, standardize="yes"),
        pw.ROCK(theta=1),
        pw.ROCK(5, sample_size=5),
        pw.MGR(min_fraction=0.6),
        pw.MNIG(None),
    ],
    ids=repr,
)
def test_bad_options_are_named(model):
    changed = [name for name, value in model.get_params().items() if f"{name}=" in repr(model)]

    with pytest.raises(ValueError, match="|".join(changed)):
        model.fit(planted(20, 2)[0])
