import numpy as np
import pytest

from peakwise.overlapping.attribute_tree import AttributeTree, rank_attributes
from peakwise_kernels import select_backend


def shape(node):
    return [(child.low, child.high, shape(child)) for child in node.children] or sorted(node.members)


@pytest.fixture
def tree():
    lows = np.array([[0, 0], [1, 4], [5, 1], [5, 8]])
    return AttributeTree(lows, lows + 1, np.arange(2), 0.9)


def test_touching_intervals_share_a_node(tree):
    assert shape(tree.root) == [(0, 2, [(0, 1, [0]), (4, 5, [1])]), (5, 6, [(1, 2, [2]), (8, 9, [3])])]


def test_a_box_that_meets_one_child_widens_it(tree):
    tree.insert(4, [2, 5], [3, 6])

    assert shape(tree.root)[0] == (0, 3, [(0, 1, [0]), (4, 6, [1, 4])])


def test_a_box_that_meets_several_merges_them_and_their_children(tree):
    tree.insert(4, [2, 9], [5, 10])

    assert shape(tree.root) == [(0, 6, [(0, 2, [0, 2]), (4, 5, [1]), (8, 10, [3, 4])])]


def test_a_box_that_meets_none_gets_a_whole_branch(tree):
    tree.insert(4, [3, 0], [4, 9])

    assert shape(tree.root)[1] == (3, 4, [(0, 9, [4])])
    assert len(tree.root.children) == 3


@pytest.mark.parametrize(("ratio", "depth"), [(0.1, 1), (0.9, 2), (1, 3)])
def test_growth_stops_with_the_level_that_adds_too_few_nodes(ratio, depth):
    lows = np.array([[0, 0, 0, 0], [0, 5, 0, 0]] + [[5 * row, 0, 0, 0] for row in range(1, 10)])

    assert len(AttributeTree(lows, lows + 1, np.arange(4), ratio).attributes) == depth


@pytest.mark.parametrize("seed", range(5))
def test_no_box_that_meets_a_query_is_missed(seed):
    random = np.random.default_rng(seed)
    lows = random.integers(0, 150, (60, 3))
    highs = lows + random.integers(0, 3 + 2 * seed, lows.shape)
    tree, n_found = AttributeTree(lows[:30], highs[:30], np.array([2, 0, 1]), 1), 0

    for new in range(30, 60):
        tree.insert(new, lows[new], highs[new])
        highs[grown := random.integers(new)] += 2
        tree.insert(grown, lows[grown], highs[grown])
        low = random.integers(0, 150, 3)
        meets = ((lows <= low + 40) & (highs >= low)).all(axis=1)[: new + 1]
        found = tree.find(low, low + 40)
        assert set(np.flatnonzero(meets)) <= set(found)
        n_found += len(found)

    assert tree.find([0] * 3, [999] * 3) == list(range(60))
    assert n_found < 30 * 20


def test_attributes_are_ranked_by_entropy():
    X = np.column_stack([np.ones(100), np.arange(100) % 2, np.arange(100), np.arange(100) == 0])

    assert rank_attributes(select_backend("cpu"), X).tolist() == [2, 1, 3, 0]
