import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn import metrics as theirs
from sklearn.metrics.cluster import contingency_matrix

from peakwise import metrics

CLASSES, CLUSTERS = [0, 0, 0, 0, 1, 1, 1, 2, 2, 2], [0, 0, 0, 1, 1, 1, 1, 1, 2, 2]
WORKED = {
    "rand": 0.733333,
    "adjusted_rand": 0.352518,
    "fowlkes_mallows": 0.540062,
    "pair_f1": 0.538462,
    "class_f": 0.807857,
    "mutual_info": 0.613765,
    "normalized_mutual_info": 0.579419,
    "adjusted_mutual_info": 0.422619,
    "entropy": 0.685475,
    "purity": 0.8,
    "mean_purity": 0.866667,
    "matched_accuracy": 0.8,
}
SHARED = [name for name in WORKED if hasattr(theirs, f"{name}_score")]


def related_labels(n_rows, n_classes, n_clusters, seed=0):
    random = np.random.default_rng(seed)
    classes = (random.random(n_rows) ** 2 * n_classes).astype(int)
    keeps = random.random(n_rows) < random.random()
    return classes, np.where(keeps, classes % n_clusters, random.integers(n_clusters, size=n_rows))


@pytest.mark.parametrize("name", WORKED)
def test_worked_example(name):
    score = pickle.loads(pickle.dumps(getattr(metrics, f"{name}_score")))

    assert score(CLASSES, CLUSTERS) == pytest.approx(WORKED[name], abs=1e-6)
    assert score(labels_true=CLASSES, labels_pred=CLUSTERS) == metrics.label_scores(CLASSES, CLUSTERS)[name]


@pytest.mark.parametrize("shape", [(12, 3, 4), (500, 2, 2), (2000, 90, 300), (200_000, 3, 5)], ids=str)
def test_agrees_with_scikit_learn(shape):
    labels = related_labels(*shape)

    found = metrics.label_scores(*labels)

    for name in SHARED:
        assert found[name] == pytest.approx(getattr(theirs, f"{name}_score")(*labels), abs=1e-10), name


@pytest.mark.parametrize("method", ["geometric", "min", "max"])
@pytest.mark.parametrize("name", ["normalized_mutual_info_score", "adjusted_mutual_info_score"])
def test_other_averages(name, method):
    labels = related_labels(300, 4, 9)

    found, expected = (getattr(side, name)(*labels, average_method=method) for side in (metrics, theirs))

    assert found == pytest.approx(expected, abs=1e-12)


def test_matched_accuracy_is_the_best_assignment():
    for seed in range(200):
        labels = related_labels(10 + seed, 2 + seed % 11, 2 + seed % 7, seed)
        table = contingency_matrix(*labels)
        best = table[linear_sum_assignment(table, maximize=True)].sum()

        assert metrics.matched_accuracy_score(*labels) == best / len(labels[0])


def test_matched_accuracy_of_many_small_disagreements():
    classes, clusters = np.random.default_rng(0).integers(3, size=(2, 800, 7))
    best = sum(metrics.matched_accuracy_score(*labels) for labels in zip(classes, clusters, strict=True))
    apart = 3 * np.arange(800)[:, None]

    found = metrics.matched_accuracy_score((classes + apart).ravel(), (clusters + apart[::-1]).ravel())

    assert found == pytest.approx(best / 800, rel=1e-12)


def test_many_clusters_on_both_sides_need_no_dense_table():
    rows = np.arange(400_000)

    scores = metrics.label_scores(rows // 4, (rows + 1) // 4)

    assert (scores["matched_accuracy"], scores["pair_f1"]) == pytest.approx((0.75, 0.5), abs=1e-4)


@pytest.mark.parametrize("labels", [[7], [0, 0, 0], [0, 1, 2], [0, 0, 1]], ids=str)
def test_equal_partitions_score_one_even_if_trivial(labels):
    scores = metrics.label_scores(labels, [5 - label for label in labels])

    for name in ("rand", "adjusted_rand", "normalized_mutual_info", "adjusted_mutual_info"):
        assert scores[name] == 1


@pytest.mark.parametrize("method", ["arithmetic", "min"])
def test_labels_that_say_nothing_score_zero(method):
    one, each = [0] * 10, range(10)

    assert metrics.normalized_mutual_info_score(CLASSES, one, average_method=method) == 0
    assert metrics.adjusted_mutual_info_score(CLASSES, one, average_method=method) == 0
    assert metrics.adjusted_mutual_info_score(CLASSES, each, average_method=method) == 0
    assert metrics.fowlkes_mallows_score(each, each) == metrics.pair_f1_score(each, each) == 0


def test_noise_conventions():
    classes, clusters = np.array([0, 0, 1, 1, -1, -1, 2]), np.array([0, -1, 1, 1, -1, 1, -1])

    def scores(**options):
        return pytest.approx(metrics.label_scores(classes, clusters, **options))

    assert scores() == metrics.label_scores(classes + 1, clusters + 1)
    assert scores(noise="singletons") == metrics.label_scores(classes, [0, 2, 1, 1, 3, 1, 4])
    assert scores(noise="drop") == metrics.label_scores([0, 1, 1, 3], [0, 1, 1, 1])
    assert scores(ignore_true_noise=True) == metrics.label_scores([0, 0, 1, 1, 2], [0, 5, 1, 1, 5])
    assert scores(noise="drop", ignore_true_noise=True) == metrics.label_scores([0, 1, 1], [0, 1, 1])
    assert clusters.tolist() == [0, -1, 1, 1, -1, 1, -1]


@pytest.mark.parametrize(
    "names",
    [
        np.array(["a", "b", "c"]),
        np.array(["a", 1, 2.5], object),
        np.array([0.5, -3, 1e300]),
        np.array([7, -3, 2], np.float32),
        np.array([-128, 0, 127], np.int8),
        np.array([2**64 - 3, 2**64 - 2, 2**64 - 1], np.uint64),
        np.array([-(2**63), 0, 2**63 - 1]),
    ],
    ids=lambda names: str(names.dtype),
)
def test_labels_may_be_anything(names):
    classes, clusters = np.tile(CLASSES, 30), np.tile(CLUSTERS, 30)

    found = metrics.label_scores(pd.Series(names[classes]), names[clusters])

    assert found == pytest.approx(metrics.label_scores(classes, clusters))


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_many_scattered_numbers_are_told_apart(dtype):
    random = np.random.default_rng(0)
    names, codes = random.integers(-(2**52), 2**52, 5000).astype(dtype), random.integers(5000, size=20_000)

    assert metrics.rand_score(names[codes], codes) == 1


def test_noise_in_a_list_of_text_labels():
    assert metrics.purity_score([0, 0, 0, 1], ["a", "a", -1, -1], noise="drop") == 1


@pytest.mark.parametrize(
    ("classes", "clusters", "options", "message"),
    [
        ([], [], {}, "one or more rows"),
        ([0, 1], [0], {}, "has 2 labels, but labels_pred has 1"),
        ([[0, 1]], [[0, 1]], {}, r"not shape \(1, 2\)"),
        ([0, np.nan], [0, 1], {}, "labels_true has no label at row 1"),
        (["a", np.nan], [0, 1], {}, "labels_true has no label at row 1"),
        ([0, 1], [None, "a"], {}, "labels_pred has no label at row 0"),
        (pd.array(["a", None], "string"), [0, 1], {}, "no label at row 1"),
        ([0, 1], [-1, -1], {"noise": "drop"}, "Every row is noise"),
        ([0, 1], [0, 1], {"noise": "ignore"}, "noise must be one of"),
        ([0, 1], [0, 1], {"average_method": "mean"}, "average_method must be one of"),
    ],
)
def test_bad_input(classes, clusters, options, message):
    with pytest.raises(ValueError, match=message):
        metrics.adjusted_mutual_info_score(classes, clusters, **options)
