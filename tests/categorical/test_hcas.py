import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score, rand_score

from peakwise import HCAS
from peakwise.categorical import bundles, surplus
from tests.categorical import definitions
from tests.categorical.definitions import awkward, noise_apart, planted, published


def test_the_worked_example(device):
    rows = [list(row) for row in ("aax", "aay", "abx", "bby", "cby", "ccz", "ccy", "bcz")]

    model = HCAS(device=device).fit(rows)

    assert_allclose(model.weights_, [0.337752, 0.337752, 0.324496], atol=1e-6)
    assert model.threshold_ == pytest.approx(0.261589, abs=1e-6)
    assert model.mismatch_ == pytest.approx(4.622556 / 20)
    assert model.paper_threshold_ == pytest.approx(model.mismatch_ + (1 - model.mismatch_) * model.threshold_)
    assert_array_equal(model.founders_, [0, 3, 5])
    assert_array_equal(np.flatnonzero(model.boundary_), [1, 2, 4, 6, 7])
    assert_array_equal(model.merges_, [[1, 2]])
    assert_array_equal(model.labels_, [0, 0, 0, 1, 1, 1, 1, 1])


@pytest.mark.parametrize("threshold", [None, 0.5, 0.9])
def test_labels_are_those_from_the_matrix_of_pairs(device, threshold):
    for X in map(awkward, range(12)):
        if (X[0] != X).any():
            labels, mean, boundary = definitions.hcas(X, threshold)

            model = HCAS(threshold=threshold, device=device).fit(X)

            assert_array_equal(model.labels_, labels)
            assert_array_equal(model.boundary_, boundary)
            assert model.mean_similarity_ == pytest.approx(mean, abs=1e-14)


def test_columns_that_are_bundled_give_the_same_labels(device, monkeypatch):
    monkeypatch.setattr(bundles, "_FEWEST_ROWS", 0)
    X = planted(600, 9, 4, n_values=2, fidelity=0.5)[0]

    assert_array_equal(HCAS(device=device).fit_predict(X), definitions.hcas(X)[0])


def test_many_founders_and_values_give_the_same_labels(device):
    X = np.column_stack([planted(270, 3, 40, n_values=700, fidelity=0.9)[0], np.arange(270) % 260])

    model = HCAS(drop_identifiers=False, device=device).fit(X)

    assert len(model.founders_) > 32
    assert_array_equal(model.labels_, definitions.hcas(X)[0])


@pytest.mark.parametrize(
    ("name", "complete", "mean", "n_found", "rand", "ari"),
    [
        ("soybean_small", False, 0.4178, 3, 0.843, 0.654),
        ("zoo", False, 0.5447, 3, 0.891, 0.737),
        ("house_votes", True, 0.5194, 2, 0.814, 0.627),
        ("house_votes", False, 0.4671, 4, 0.789, 0.579),
        ("breast_cancer_wisconsin", True, 0.3121, 28, 0.842, 0.690),
        ("mushroom", True, 0.3707, 5, 0.652, 0.308),
        ("mushroom", False, 0.3464, 5, 0.701, 0.401),
    ],
)
def test_the_known_results_on_published_sets(name, complete, mean, n_found, rand, ari):
    X, truth = published(name, complete=complete)

    model = HCAS().fit(X)

    labels = noise_apart(model.labels_)
    assert (round(model.threshold_, 4), len(set(labels))) == (mean, n_found)
    assert (round(rand_score(truth, labels), 3), round(adjusted_rand_score(truth, labels), 3)) == (rand, ari)


def test_weights_per_value():
    X, truth = published("mushroom")

    assert round(adjusted_rand_score(truth, HCAS(weights="per_value").fit_predict(X)), 2) == 0.29


@pytest.mark.parametrize(("k", "threshold"), [(3, None), (5, None), (20, 0.45)])
def test_planted_clusters_are_found(k, threshold):
    X, truth = planted(9000, 20, k, seed=2)

    model = HCAS(threshold=threshold).fit(X)

    assert adjusted_rand_score(truth, model.labels_) > 0.99
    assert (model.predict(X) == model.labels_).mean() > 0.99


def test_a_row_unlike_every_cluster_is_noise():
    rows = [["a", "a", "a"]] * 5 + [["b", "b", "b"]] * 4 + [["x", "y", "z"]]

    model = HCAS().fit(rows)

    assert_array_equal(model.labels_, [0] * 5 + [1] * 4 + [-1])
    assert_array_equal(model.predict([["b", "b", "new"], ["new", "new", "new"], [None] * 3]), [1, -1, -1])


def test_rows_that_share_nothing_found_nothing():
    X = np.arange(20_000)[:, None] + np.zeros(3, int)
    X[1] = X[0]

    model = HCAS(threshold=0.5).fit(X)

    assert_array_equal(model.founders_, [0])
    assert_array_equal(np.flatnonzero(model.labels_ == 0), [0, 1])
    assert HCAS(threshold=0.5).fit(X[2:]).predict(X[:2]).tolist() == [-1, -1]


@pytest.mark.parametrize("placeholder", [None, "unknown"])
def test_ids_that_most_rows_lack_are_left_out(device, placeholder):
    X = planted(400, 5)[0]
    mails = [f"{row}@example.org" if row % 3 == 0 else placeholder for row in range(400)]
    rare_values = [str(row % 40) if row % 3 == 0 else placeholder for row in range(400)]

    model = HCAS(device=device).fit(np.column_stack([X, mails]))

    assert_array_equal(model.identifier_columns_, [5])
    assert_array_equal(model.labels_, HCAS().fit_predict(X))
    assert not len(HCAS(device=device).fit(np.column_stack([X, rare_values])).identifier_columns_)


def test_too_many_founders_are_refused(monkeypatch):
    monkeypatch.setattr(surplus, "MOST_FOUNDERS", 64)

    with pytest.raises(ValueError, match=r"over 64 clusters.*Lower the threshold"):
        HCAS(threshold=0.9).fit(planted(500, fidelity=0)[0])
