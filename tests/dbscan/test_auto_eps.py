import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import radius_neighbors_graph

from peakwise import DBSCAN, knn_graph
from peakwise.dbscan import knee
from tests.dbscan.definition import assert_is_dbscan


@pytest.fixture
def X():
    """Three blobs of 200 rows, and 30 strays."""
    random = np.random.default_rng(0)
    blobs = random.normal(size=(600, 2)) + np.repeat([[0, 0], [15, 0], [0, 15]], 200, axis=0)
    return np.concatenate([blobs, random.uniform(20, 80, (30, 2))])


def test_the_knee_parts_blobs_from_strays(device, X):
    model = DBSCAN("auto", device=device).fit(X)

    assert_allclose(model.k_distances_, np.sort(np.sort(cdist(X, X), axis=1)[:, 4]))
    assert model.eps_ in model.k_distances_
    assert adjusted_rand_score(np.arange(630) // 200, model.labels_) > 0.95
    assert_is_dbscan(model, cdist(X, X))


def test_eps_follows_the_scale_and_not_the_order_or_one_far_row(X):
    eps = DBSCAN("auto").fit(X).eps_

    assert DBSCAN("auto").fit(X[::-1] * 1024).eps_ == eps * 1024
    assert DBSCAN("auto").fit(np.vstack([X, [1e9, 0]])).eps_ == pytest.approx(eps, rel=0.2)


def test_many_rows_are_judged_by_a_sample(monkeypatch, X):
    whole = DBSCAN("auto").fit(X)
    monkeypatch.setattr(knee, "_FEWEST_ROWS", 300)
    monkeypatch.setattr(knee, "_MOST_ROWS", 300)

    model = DBSCAN("auto").fit(X)

    assert len(model.k_distances_) == 300
    assert np.isin(model.k_distances_, whole.k_distances_).all()
    assert model.n_clusters_ == 3


def test_light_rows_need_more_neighbors(device, X):
    light = DBSCAN("auto", min_samples=3, device=device).fit(X, sample_weight=1 / 8)

    assert_array_equal(light.k_distances_, DBSCAN("auto", min_samples=24).fit(X).k_distances_)


def test_rows_too_light_for_any_list_are_refused(monkeypatch, X):
    monkeypatch.setattr(knee, "_LONGEST_LIST", 20)

    with pytest.raises(ValueError, match=r"20 nearest rows.*sample_weight"):
        DBSCAN("auto").fit(X, sample_weight=0.1)


@pytest.mark.parametrize(
    ("values", "min_samples", "expected"),
    [
        ([3], 5, [-1]),
        ([3], 1, [0]),
        ([3, 4], 5, [-1, -1]),
        ([3] * 5 + [4] * 5, 5, [0] * 5 + [1] * 5),
        ([0, 1, 2, 3, 10, 11, 12], 1, [0] * 4 + [1] * 3),
    ],
)
def test_flat_and_short_curves(values, min_samples, expected):
    model = DBSCAN("auto", min_samples=min_samples).fit(np.array(values)[:, None])

    assert model.labels_.tolist() == expected
    assert model.eps_ > 0


def test_supplied_distances_give_the_same_eps(device, X):
    model, expected = DBSCAN("auto", metric="precomputed", device=device), DBSCAN("auto").fit(X).eps_

    assert model.fit(cdist(X, X)).eps_ == pytest.approx(expected)
    assert model.fit(knn_graph(X, 4)).eps_ == expected
    weights = np.arange(len(X)) % 3 + 1
    assert model.fit(knn_graph(X, 4), None, weights).eps_ == DBSCAN("auto").fit(X, None, weights).eps_
    with pytest.raises(ValueError, match=r"4 neighbours.*only 0"):
        model.fit(radius_neighbors_graph(X, 1, mode="distance"))
