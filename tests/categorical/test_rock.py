import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

from peakwise import ROCK
from tests.categorical import definitions
from tests.categorical.definitions import awkward, planted, published


def with_gaps(X, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < 0.15, np.nan, X)


@pytest.mark.parametrize("theta", [0, 0.25, 0.5, 0.8])
def test_labels_are_the_definitions(device, theta):
    for seed in range(6):
        X, k = with_gaps(awkward(seed), seed) if seed % 2 else awkward(seed), 1 + seed % 4

        assert_array_equal(ROCK(k, theta=theta, device=device).fit_predict(X), definitions.rock(X, k, theta))


def test_the_papers_votes():
    X, party = published("house_votes")

    labels = ROCK(2, theta=0.73).fit_predict(np.where(X == "?", None, X))

    assert len(set(definitions.noise_apart(labels))) == 63
    largest = np.argsort(-np.bincount(labels[labels >= 0]))[:2]
    assert [np.unique(party[labels == c], return_counts=True)[1].tolist() for c in largest] == [
        [201, 5],
        [22, 144],
    ]


@pytest.mark.slow
def test_the_papers_mushrooms():
    X, classes = published("mushroom")

    model = ROCK(20, theta=0.8).fit(X)

    assert model.n_clusters_ == 21
    assert sum(len(set(classes[model.labels_ == label])) > 1 for label in range(21)) == 1


def test_rows_beyond_the_sample_join_by_their_neighbors(device):
    X, truth = planted(1100, fidelity=0.9)
    X = with_gaps(X)

    model = ROCK(3, theta=0.4, sample_size=80, device=device).fit(X)

    sample = model.sample_indices_
    merged = definitions.rock(X[sample], 3, 0.4)
    members = merged[:, None] == np.arange(model.n_clusters_)
    found = definitions.jaccard_neighbors(X, X[sample], 0.4).astype(int) @ members
    expected = np.where(
        found.any(axis=1), (found / (members.sum(axis=0) + 1) ** (0.6 / 1.4)).argmax(axis=1), -1
    )
    assert len(sample) == 80
    assert_array_equal(model.predict(X), expected)
    expected[sample[merged >= 0]] = merged[merged >= 0]
    assert_array_equal(model.labels_, expected)
    assert adjusted_rand_score(truth, model.labels_) > 0.9
    assert ROCK().fit(X[:50]).sample_indices_ is None


def test_an_unseen_value_counts_against_a_row_and_a_missing_one_does_not():
    model = ROCK(theta=0.5).fit([list("aaaa")] * 4 + [list("bbbb")] * 4)

    assert_array_equal(model.predict([["b", "b", None, None], ["b", "b", "x", "x"], [None] * 4]), [1, -1, -1])


def test_too_many_rows_to_merge_are_refused():
    with pytest.raises(MemoryError, match="sample_size"):
        ROCK(sample_size=None).fit(np.zeros((1_000_000, 1), np.uint8))
