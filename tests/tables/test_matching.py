import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

import peakwise as pw


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([2, 2, 0, 0, 1, -1], [0, 0, 1, 1, 2, -1], [2, 2, 0, 0, 1, -1]),
        ([4, 4, 4, 0], [1, 1, 0, 2], [4, 4, 5, 0]),  # a split
        ([0, 1, 1, 2], [7, 7, 7, 3], [1, 1, 1, 2]),  # a merge
        ([3, -1, -1, -1, -1], [0] * 5, [4] * 5),  # out of the noise
        ([0, 1], [-1, -1], [-1, -1]),
    ],
)
def test_small_cases(old, new, expected):
    assert_array_equal(pw.match_labels(old, new), expected)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(-1, 5), st.integers(-1, 5)), min_size=1), st.permutations(range(6)))
def test_the_partition_stays_and_a_renaming_is_undone(pairs, names):
    old, new = np.transpose(pairs)

    matched = pw.match_labels(old, new)

    assert adjusted_rand_score(new, matched) == 1
    assert_array_equal(matched == -1, new == -1)
    assert_array_equal(pw.match_labels(old, np.take([*names, -1], old)), old)


def test_numbers_stay_through_refits_and_are_never_used_again(tmp_path):
    def day(places, seed):
        sizes = np.random.default_rng(seed).integers(200, 900, len(places))
        truth = np.repeat(places, sizes)
        return np.random.default_rng(seed).normal(size=(len(truth), 2)) + 12 * truth[:, None], truth

    model, numbers = None, {}
    for seed, places in enumerate([[0, 1, 2], [0, 1, 2, 3], [0, 2], [0, 2, 4]]):
        X, truth = day(places, seed)
        fitted = pw.TableModel().fit(X)
        (fitted if model is None else fitted.match(model, X)).save(tmp_path / "model.npz")
        model = pw.load(tmp_path / "model.npz")

        for place in places:
            (number,) = set(model.labels_[truth == place]) | set(model.predict([[12 * place] * 2]))
            assert numbers.setdefault(place, number) == number
    assert sorted(numbers.values()) == [0, 1, 2, 3, 4]
    assert set(model.cut(within=4)) == {numbers[0], numbers[2], 4, 5}


@pytest.mark.parametrize(("new", "message"), [([0], "has 1"), ([0.5, 1], "whole"), ([-2, 0], "from -1")])
def test_bad_labels_are_named(new, message):
    with pytest.raises(ValueError, match=message):
        pw.match_labels([0, 1], new)
