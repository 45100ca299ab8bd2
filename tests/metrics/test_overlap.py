import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from peakwise.metrics import bcubed_scores, omega_score, overlapping_nmi_score, partners


def matrix(n_rows, *clusters):
    return np.array([[row in cluster for cluster in clusters] for row in range(n_rows)])


def all_scores(true, pred):
    nmis = [overlapping_nmi_score(true, pred, variant=variant) for variant in ("max", "lfk")]
    return [omega_score(true, pred), *nmis, *bcubed_scores(true, pred)]


def omega_by_pairs(true, pred):
    t, p = ((side @ side.T)[np.triu_indices(len(side), 1)] for side in (true, pred))
    expected = sum((t == shared).mean() * (p == shared).mean() for shared in np.unique(t))
    return ((t == p).mean() - expected) / (1 - expected)


def nmis_by_pairs(true, pred):
    def h(*masks):
        return sum(-mask.mean() * np.log2(mask.mean()) for mask in masks if mask.any())

    def given(x, y):
        resembles = (x & y).any() and h(x & y, ~x & ~y) > h(x & ~y, ~x & y)
        return h(x & y, ~x & ~y, x & ~y, ~x & y) - h(y, ~y) if resembles else h(x, ~x)

    A, B = ([column for column in side.T == 1 if column.any()] for side in (true, pred))
    whole = [np.array([h(x, ~x) for x in side]) for side in (A, B)]
    left = [np.array([min(given(x, y) for y in other) for x in side]) for side, other in [(A, B), (B, A)]]
    mutual = sum((whole[side] - left[side]).sum() for side in (0, 1)) / 2
    return mutual / max(map(sum, whole)), 1 - sum((left[side] / whole[side]).mean() for side in (0, 1)) / 2


def bcubed_by_pairs(true, pred):
    t, p = (side @ side.T + np.diag(~side.any(axis=1)) for side in (true, pred))
    precision, recall = (
        ((np.minimum(t, p) / np.maximum(side, 1)).sum(axis=1) / (side > 0).sum(axis=1)).mean()
        for side in (p, t)
    )
    return precision, recall, 2 / (1 / precision + 1 / recall)


def test_the_worked_example():
    true, pred = matrix(7, {0, 1, 2}, {0, 1, 3, 4}, {5, 6}), matrix(7, {0, 1, 2, 3}, {1, 3, 4}, {5, 6})

    assert all_scores(true, pred) == pytest.approx([0.637931, 0.672790, 0.686308, *[0.892857] * 3], abs=1e-6)


@pytest.mark.parametrize("longest", [0, 3, 16, None])
@pytest.mark.parametrize("seed", range(6))
def test_scores_follow_their_definitions_by_subsets_or_pairs(monkeypatch, seed, longest):
    if longest is not None:
        monkeypatch.setattr(partners, "_longest_by_subsets", lambda *costs: longest)
        monkeypatch.setattr(partners, "_PAIRS_PER_BLOCK", 500)
    random = np.random.default_rng(seed)
    true = (random.random((120, 2 + 2 * seed)) < random.uniform(0.05, 0.5)).astype(int)
    pred = np.column_stack([true[:, 1:], true[:, :2]]) ^ (random.random((120, true.shape[1] + 1)) < 0.1)

    expected = [omega_by_pairs(true, pred), *nmis_by_pairs(true, pred), *bcubed_by_pairs(true, pred)]

    assert all_scores(true, sparse.coo_matrix(pred)) == pytest.approx(expected, abs=1e-11)
    assert all_scores(true, true[:, ::-1]) == pytest.approx([1] * 6, abs=1e-11)


def test_on_partitions_omega_is_the_adjusted_rand_index_whatever_their_size():
    random = np.random.default_rng(0)
    true = random.integers(3, size=200_000)
    pred = np.where(random.random(len(true)) < 0.8, true, random.integers(50_000, size=len(true)))

    assert omega_score(true, pred) == pytest.approx(adjusted_rand_score(true, pred), abs=1e-12)


def test_labels_stored_zeros_and_empty_clusters_read_as_the_plain_matrix():
    true, pred = matrix(5, {0, 1, 2}, {2, 3}), matrix(5, {0, 1}, {3, 4})
    untidy = sparse.csr_array(([0, 1, 1, 1, 1], [9, 4, 4, 2, 2], [0, 2, 3, 3, 4, 5]), shape=(5, 10**9))

    for same in (["a", "a", -1, "b", "b"], untidy, pred.astype(float).tolist()):
        assert all_scores(true, same) == pytest.approx(all_scores(true, pred))
    assert untidy.nnz == 5


def test_sides_that_hold_no_information():
    nothing, everything, halves = np.zeros((4, 0)), np.ones((4, 1)), [0, 0, 1, 1]

    assert (
        all_scores(nothing, nothing) == all_scores(everything, everything) == all_scores([0], [5]) == [1] * 6
    )
    assert all_scores(everything, nothing)[:5] == [0, 0, 0, 1, 0.25]
    assert all_scores(halves, nothing)[:5] == [0, 0, 0, 1, 0.5]
    assert all_scores(halves, everything)[:5] == [0, 0, 0, 0.5, 1]


@pytest.mark.parametrize(
    ("pred", "message"),
    [
        ([[0.5, 0.5], [1, 0]], "only 0 and 1, but has 0.5"),
        ([[np.nan, 1], [1, 0]], "only 0 and 1, but has nan"),
        (sparse.csr_array([[2, 0], [1, 0]]), "only 0 and 1, but has 2"),
        ([{0, 1}, {1}], "MultiLabelBinarizer"),
        ([0, 1, 2], "has 2 rows, but memberships_pred has 3"),
        (np.zeros((2, 2, 2)), "labels or a"),
    ],
)
def test_bad_memberships_are_refused(pred, message):
    with pytest.raises(ValueError, match=message):
        omega_score([0, 1], pred)
