import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from peakwise import MGR, MNIG, MTMDP
from peakwise.categorical import bundles, leaves, pairs
from peakwise_kernels import select_backend
from peakwise_kernels.categories import Codes, code_type
from tests.categorical import definitions
from tests.categorical.definitions import awkward, planted, published


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("model", "definition"),
    [
        (MGR(4), lambda X: definitions.mgr(X, 4, 0.03)),
        (MGR(min_fraction=0.15), lambda X: definitions.mgr(X, None, 0.15)),
        (MTMDP(5), lambda X: definitions.mtmdp(X, 5)),
        (MNIG(5), lambda X: definitions.mnig(X, 5)),
    ],
)
@pytest.mark.parametrize("kept", [0, 2])
def test_labels_are_the_definitions(model, definition, kept, monkeypatch):
    monkeypatch.setattr(leaves, "_KEPT_PAIRS_PER_CELL", kept)
    for X in map(awkward, range(6)):
        assert_array_equal(model.fit_predict(X), definition(X))
        assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("fewest_rows", [0, 9999])
def test_pairs_are_counted_alike_in_bundled_and_in_wide_columns(device, fewest_rows, monkeypatch):
    monkeypatch.setattr(bundles, "_FEWEST_ROWS", fewest_rows)
    sizes, backend = np.array([2, 2, 200, 3, 150]), select_backend(device)
    X, starts = (
        np.random.default_rng(0).integers(sizes, size=(5000, 5)),
        np.cumsum([0, *sizes], dtype=np.int32),
    )
    codes = Codes(backend.asarray(np.ascontiguousarray(X.T, code_type(starts))), starts)
    slots = np.hstack(
        [np.eye(size, dtype=np.float32)[column] for size, column in zip(sizes, X.T, strict=True)]
    )

    expected = np.triu(slots.T @ slots, 1)

    assert_array_equal(pairs.count_all(backend, codes), [*expected.nonzero(), expected[expected > 0]])


@pytest.mark.parametrize(
    ("name", "complete", "purity", "scores"),
    [
        ("zoo", False, 0.931, [0.962, 0.960, 0.831]),
        ("house_votes", False, 0.828, [0.428, 0.484, 0.484]),
        ("breast_cancer_wisconsin", True, 0.884, [0.590, 0.590, 0.590]),
        ("mushroom", False, 0.677, [0.125, -0.001, 0.125]),
    ],
)
def test_the_known_results_on_published_sets(name, complete, purity, scores):
    X, truth = published(name, complete=complete)

    found = [method(len(set(truth))).fit_predict(X) for method in (MGR, MTMDP, MNIG)]

    assert [round(adjusted_rand_score(truth, labels), 3) for labels in found] == scores
    assert round(contingency_matrix(truth, found[0]).max(axis=0).sum() / len(X), 3) == purity


@pytest.mark.parametrize("method", [MGR, MTMDP, MNIG])
def test_splits_name_values_and_an_unseen_one_goes_with_the_rest(method):
    model = method(2).fit([["p", "a", "a"]] * 5 + [["p", "b", "b"]] * 5)

    assert model.splits_ == [(0, 1, "a")]
    assert_array_equal(model.predict([["p", "a", "new"], ["p", "new", "a"]]), [0, 1])
    with pytest.warns(ConvergenceWarning, match="only 2 distinct clusters of 3"):
        assert method(3).fit([["a"], ["b"]] * 5).n_clusters_ == 2


@pytest.mark.parametrize("method", [MGR, MTMDP, MNIG])
def test_values_that_a_few_rows_share_are_not_split_off(method):
    X, truth = planted(900, 8, 2, fidelity=0.6)
    households = np.argsort(np.argsort(truth, kind="stable")) // 3

    model = method(2).fit(np.column_stack([households, X]))

    assert len(model.identifier_columns_) == 0
    assert np.bincount(model.labels_).min() > 50
