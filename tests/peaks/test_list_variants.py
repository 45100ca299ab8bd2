"""The variants that rest on neighbour lists, against their dense definitions and known scores."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score, fowlkes_mallows_score

from peakwise.peaks.stages import spreading
from peakwise.registry import method_class
from tests import oracles
from tests.peaks import list_oracles as dense

SHAPES = ["aggregation", "flame", "jain", "pathbased", "spiral", "r15", "compound"]
# The adjusted Rand index on those sets, scaled, from an independent dense prototype.
SCORES = {
    "ndpc": [0.841, 1.000, -0.030, 0.457, 0.036, 0.993, 0.555],
    "ndpc-ac": [0.990, 1.000, 1.000, 0.404, 0.028, 0.993, 0.442],
    "rnn-dpc": [0.889, 0.934, None, 0.434, 1.000, 0.986, 0.631],
    "dpc-knn": [0.916, 0.561, 0.715, 0.460, 1.000, 0.993, 0.541],
    "relative-dpc": [0.916, 0.652, 0.569, 0.421, 1.000, 0.993, 0.538],
    "rdpc-dss": [0.755, 1.000, 0.618, 0.453, 1.000, 0.986, 0.620],
    "dpc-dbfn": [0.987, 0.950, 0.733, 0.447, 0.024, 0.993, 0.621],
    "lgd": [0.996, None, 0.065, 0.821, 0.014, 0.907, 0.867],
    "dlore-dpc": [0.992, 0.950, -0.067, 0.422, 1.000, 0.993, 0.747],
    "dadc": [0.574, 0.384, 0.129, 0.329, 0.014, 0.264, 0.477],
    "tomato": [0.993, 0.950, 0.977, 0.339, 0.470, 0.989, 0.637],
}
UNSCALED_SCORES = {
    "fastdpeak": [1.000, 0.586, 0.515, 0.424, 0.386, 0.993, 0.535],
    "fastdp": [0.998, 1.000, 0.515, 0.377, 1.000, 0.993, 0.536],
}
# Each with its options, the oracle's, and a kernel that it must launch on a GPU.
CASES = [
    ("fastdpeak", {"n_clusters": 5}, {"c": 5}, "listed_parents"),
    ("fastdp", {"n_clusters": 5}, {"c": 5}, "listed_parents"),
    ("ndpc", {"n_clusters": 5}, {"c": 5}, "listed_parents"),
    ("ndpc-ac", {"n_clusters": 6}, {"c": 6}, "list_foreign_labels"),
    ("ndpc-ac", {"n_clusters": 2, "n_neighbors": 4}, {"c": 2, "k": 4}, "list_foreign_labels"),
    ("rnn-dpc", {"n_clusters": 6}, {"c": 6}, "first_above"),
    ("dpc-knn", {"n_clusters": 5}, {"c": 5}, "listed_parents"),
    ("relative-dpc", {"n_clusters": 7}, {"c": 7}, "listed_parents"),
    ("rdpc-dss", {"n_clusters": 6}, {"c": 6}, "walk_tree"),
    ("dpc-dbfn", {"n_clusters": 7, "n_neighbors": 8, "noise": 4}, {"c": 7, "k": 8, "noise": 4}, "walk_tree"),
    ("snn-dpc", {"n_clusters": 6}, {"c": 6}, "shared_similarity"),
    ("snn-dpc", {"n_clusters": 2, "n_neighbors": 4}, {"c": 2, "k": 4}, "shared_similarity"),
    ("lgd", {"n_clusters": 5, "n_neighbors": 4}, {"c": 5, "k": 4}, "join_listed"),
    ("dlore-dpc", {"n_clusters": 6}, {"c": 6}, "highest_listed"),
    ("dlore-dpc", {"n_clusters": 4, "sparse_share": 0.4}, {"c": 4, "alpha": 0.4}, "highest_listed"),
    ("dadc", {"merge": False}, {"merge": False}, "highest_listed"),
    ("dadc", {"threshold": 0.2}, {"threshold": 0.2}, "list_foreign_labels"),
    ("dadc", {"threshold": 0.02, "n_neighbors": 7}, {"threshold": 0.02, "k": 7}, "list_foreign_labels"),
    (
        "dpa",
        {"dimension": 2, "z": 0.4, "max_neighbors": 12, "halo": True},
        {"dimension": 2, "z": 0.4, "k": 12},
        "facing_labels",
    ),
    ("tomato", {"n_clusters": 4}, {"c": 4}, "list_foreign_labels"),
]
each_case = pytest.mark.parametrize(
    ("name", "options", "definition", "kernel"), CASES, ids=[f"{case[0]} {case[1]}" for case in CASES]
)


def blobs(seed, n_rows=240):
    """Three that touch, and two that no list leaves."""
    random = np.random.default_rng(seed)
    blob = random.integers(5, size=n_rows)
    centers, spreads = np.array([[0, 0], [4, 0], [2, 3], [15, 3], [3, 18]]), np.array([1, 0.7, 1.2, 0.5, 1])
    return (centers[blob] + random.normal(size=(n_rows, 2)) * spreads[blob, None]) / 20


def fit(name, X, **options):
    return method_class(name)(**options).fit(X)


def assert_same_partition(labels, expected):
    assert_array_equal(labels == -1, expected == -1)
    assert adjusted_rand_score(labels, expected) == 1


def scaled(name):
    X, truth = oracles.load_labelled(name)
    return (X - X.min(axis=0)) / np.ptp(X, axis=0), truth


@each_case
@pytest.mark.parametrize("seed", range(3))
def test_labels_follow_the_definition(name, options, definition, kernel, seed):
    X = blobs(seed)
    if seed == 2:
        X[200:] = X[:120:3]

    model = fit(name, X, **options)

    assert_same_partition(model.labels_, getattr(dense, name.replace("-", "_"))(X, **definition))


@each_case
def test_a_gpu_launches_the_passes_and_gets_the_cpus_labels(cupy, name, options, definition, kernel):
    X = blobs(3, 150)
    launches = getattr(getattr(cupy, "machine", None), "launches", None)
    model = method_class(name)(device="cuda", **options)
    model.fit(X)  # the self-checks launch every kernel once
    n_before = len(launches or [])

    model.fit(cupy.asarray(X))

    assert_array_equal(model.labels_.get(), fit(name, X, device="cpu", **options).labels_)
    assert launches is None or any(launch.startswith(kernel) for launch in launches[n_before:])


@pytest.mark.parametrize("name", [*SCORES, *UNSCALED_SCORES])
def test_scores_on_the_shape_sets(name):
    for shape, score in zip(SHAPES, (SCORES | UNSCALED_SCORES)[name], strict=True):
        X, truth = scaled(shape) if name in SCORES else oracles.load_labelled(shape)
        options = {} if name == "dadc" else {"n_clusters": len(set(truth))}
        if score is not None:
            assert adjusted_rand_score(truth, fit(name, X, **options).labels_) == pytest.approx(
                score, abs=5e-4
            )


@pytest.mark.parametrize("seed", range(3))
def test_rnn_dpc_measures_paths_and_the_gaps_that_none_crosses(seed):
    between, density, _ = dense.rnn_peaks(blobs(seed))

    delta = fit("rnn-dpc", blobs(seed)).delta_

    assert_allclose(delta[delta > 0], dense.link(between, density)[0])


def test_lgd_raises_its_threshold_until_there_are_enough_groups_unless_given_one():
    X = blobs(0)
    enough = next(step / 20 for step in range(11, 21) if dense.lgd(X, 16, tau=step / 20) is not None)

    model = fit("lgd", X, n_clusters=16)

    assert model.threshold_ == enough > 0.55
    assert_same_partition(model.labels_, dense.lgd(X, 16, tau=enough))
    with pytest.raises(ValueError, match="leave the threshold to be found"):
        fit("lgd", X, n_clusters=16, threshold=0.55)


def test_rnn_dpc_on_jain_follows_the_definition():
    """The prototype scored -0.067: two unconnected peaks vie for the second place, 2% apart."""
    X, _ = scaled("jain")

    assert_same_partition(fit("rnn-dpc", X, n_clusters=2).labels_, dense.rnn_dpc(X, 2))


@pytest.mark.parametrize(
    ("name", "k", "scores", "centers"),
    [
        ("aggregation", 15, (0.9500, 0.9594, 0.9681), [38, 186, 256, 556, 653, 744, 782]),
        ("flame", 5, (0.8975, 0.9502, 0.9768), [81, 216]),
        ("jain", 12, (0.4009, 0.4074, 0.7396), [116, 307]),
        ("pathbased", 9, (0.9001, 0.9294, 0.9529), [50, 183, 222]),
        ("spiral", 5, (1, 1, 1), [101, 204, 304]),
        ("r15", 10, (0.9938, 0.9928, 0.9932), None),
        ("d31", 41, (0.9642, 0.9509, 0.9525), None),
        ("iris", 15, (0.9124, 0.9222, 0.9479), [0, 99, 140]),
        ("wine", 18, (0.8735, 0.8992, 0.9330), [56, 116, 148]),
        ("seeds", 6, (0.7387, 0.7776, 0.8513), [6, 104, 143]),
        ("wdbc", 12, (0.7520, 0.8503, 0.9305), [79, 317]),
    ],
)
def test_snn_dpc_scores_to_four_places(name, k, scores, centers):
    X, truth = oracles.load_labelled(name)

    model = fit("snn-dpc", X, n_clusters=len(set(truth)), n_neighbors=k, scale=True)

    information = adjusted_mutual_info_score(truth, model.labels_, average_method="max")
    pairs = adjusted_rand_score(truth, model.labels_), fowlkes_mallows_score(truth, model.labels_)
    assert (information, *pairs) == pytest.approx(scores, abs=5e-5)
    assert centers in (None, model.center_indices_.tolist())


def test_a_group_that_the_widest_vote_cannot_reach_joins_its_nearest_cluster_whole(device, monkeypatch):
    monkeypatch.setattr(spreading, "_WIDEST_VOTE", 12)
    X = np.random.default_rng(0).normal(size=(120, 2)) * np.repeat([0.1, 0.1, 1], 40)[:, None]
    X[:, 0] += np.repeat([0, 100, 49], 40)  # the middle group's far side is nearer to the second
    X[80:, 1] *= 2

    labels = fit("snn-dpc", X, n_clusters=2, n_neighbors=8, device=device).labels_

    assert len(set(labels)) == 2
    assert [len(set(group)) for group in labels.reshape(3, 40)] == [1, 1, 1]


def test_dpa_densities_and_dimension(device):
    X = np.random.default_rng(0).normal(size=(200, 3)) @ np.random.default_rng(1).normal(size=(3, 5))

    for dimension in (None, 2.5):
        model = fit("dpa", X, dimension=dimension, max_neighbors=60, device=device)

        density, reach = dense.pak(dense.Dense(X, 60), dimension or 3)
        assert model.dimension_ == (dimension or 3)
        assert_allclose(model.density_, density, atol=1e-6)
        assert_allclose(model.density_error_**2, (4 * reach + 2) / (reach * (reach - 1)))


def test_the_pca_form_clusters_the_leading_components(device):
    random = np.random.default_rng(0)
    X = blobs(0) @ random.normal(size=(2, 6)) + random.normal(size=(240, 6)) * 1e-3 + 5
    leading = PCA(0.99).fit_transform(X)

    model = fit("dpc-knn", X, n_clusters=5, pca=True, device=device)

    assert model.components_.shape == (leading.shape[1], 6) == (2, 6)
    assert_same_partition(model.labels_, dense.dpc_knn(leading, 5))
    assert_array_equal(model.predict(X), model.labels_)


def test_dpc_knn_orders_densities_that_underflow():
    X = blobs(0) * 1e5

    model = fit("dpc-knn", X, n_clusters=5)

    assert not model.density_.any()
    assert_same_partition(model.labels_, dense.dpc_knn(X, 5))


@pytest.mark.parametrize(("name", "n_rows"), [("dpc-knn", 6000), ("dadc", 2500), ("dpa", 300)])
def test_a_default_length_stops_growing_at_100(name, n_rows):
    assert fit(name, blobs(0, n_rows)).n_neighbors_ == 100


def test_the_natural_length_stops_at_100_among_many_copies():
    X = np.vstack([blobs(0), np.zeros((300, 2))])

    assert fit("rnn-dpc", X).n_neighbors_ == fit("dlore-dpc", X).n_neighbors_ == 100


def test_tomato_cuts_at_a_prominence_or_at_the_widest_gap():
    X = blobs(0)
    model = fit("tomato", X)
    heights = model.prominences_
    finite = np.append(heights[heights < np.inf], 0)

    assert model.n_clusters_ == (heights > finite[1:][np.argmax(finite[:-1] - finite[1:])]).sum()
    assert_same_partition(fit("tomato", X, min_prominence=heights[6]).labels_, dense.tomato(X, 6))
    with pytest.warns(UserWarning, match="3 unconnected parts"):
        assert fit("tomato", X, n_clusters=2).n_clusters_ == 3


def test_dpc_dbfn_warns_of_unscaled_rows_and_still_finds_their_clusters():
    X = np.random.default_rng(0).normal(size=(150, 2)) * 100 + np.repeat([0, 2000, 4000], 50)[:, None]

    with pytest.warns(UserWarning, match="scale=True"):
        assert_same_partition(fit("dpc-dbfn", X, n_clusters=3).labels_, np.repeat([0, 1, 2], 50))


@pytest.mark.parametrize(
    ("name", "n_rows", "options", "message"),
    [
        ("rdpc-dss", 10_001, {}, "at most 10,000"),
        ("lgd", 100, {"n_clusters": 50}, "form only"),
        ("lgd", 100, {}, "Give n_clusters"),
        ("ndpc-ac", 100, {}, "Give n_clusters"),
        ("snn-dpc", 100, {"n_neighbors": 1}, "at least 2"),
        ("dpa", 4, {}, "needs 5 rows"),
        ("dpa", 100, {"max_neighbors": 3}, "at least 4"),
        ("dpc-knn", 100, {"pca": True, "metric": "cosine"}, "changes metric"),
        ("tomato", 100, {"n_clusters": 2, "min_prominence": 1}, "only one"),
    ],
)
def test_what_a_method_cannot_do_is_refused(name, n_rows, options, message):
    with pytest.raises(ValueError, match=message):
        fit(name, blobs(0, n_rows), **options)
