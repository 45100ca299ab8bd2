"""The default rule: what it finds, what it does not invent, and how its tree is cut."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score

from bench.suite.data import mixture
from bench.suite.shapes import SHAPES, STRUCTURELESS, shape, structureless
from peakwise import DensityPeaks
from peakwise.cli.commands.demo_points import demo_points
from peakwise.peaks.saddle.bridges import components
from peakwise.peaks.saddle.terrain import varying_columns
from peakwise_kernels import select_backend
from tests import oracles


def ari(truth, labels):
    return adjusted_rand_score(truth[truth >= 0], labels[truth >= 0])


def islands(n_islands, n_rows=60):
    """Blobs that no neighbour list joins, with ever wider gaps between them."""
    truth = np.repeat(np.arange(n_islands), n_rows)
    return oracles.make_points("random", len(truth), 2) + np.outer(100 * 1.3**truth, [1, 0]), truth


@pytest.mark.parametrize("deviation", [None, 3, 200], ids="rounded-{}".format)
@pytest.mark.parametrize("n_columns", [1, 2, 3, 50])
@pytest.mark.parametrize("name", STRUCTURELESS)
def test_invents_no_clusters(name, n_columns, deviation):
    samples = (structureless(name, 1000, n_columns, seed, deviation) for seed in range(20))

    assert sum(DensityPeaks().fit(X).n_clusters_ > 1 for X in samples) <= 1


@pytest.mark.parametrize("options", [{}, {"n_neighbors": 3}, {"density": "cutoff", "radius": 0.002}], ids=str)
@pytest.mark.parametrize("n_rows", [50_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("name", "n_columns"), [("cube", 1), ("cube", 2), ("gaussian", 3)])
def test_invents_no_clusters_in_many_rows(name, n_columns, n_rows, options):
    assert DensityPeaks(**options).fit(structureless(name, n_rows, n_columns)).n_clusters_ == 1


@pytest.mark.parametrize("n_rows", [3000, 30_000])
@pytest.mark.parametrize("name", SHAPES)
def test_finds_generated_shapes(name, n_rows):
    X, truth = shape(name, n_rows)

    model = DensityPeaks().fit(X)

    assert ari(truth, model.labels_) > 0.93
    assert ari(truth, model.cut(truth.max() + 1)) > 0.95


@pytest.mark.parametrize("name", ["moons", "rounded blobs", "far outliers"])
def test_every_device_finds_the_same(device, name):
    X = shape(name, 600)[0]

    assert_array_equal(DensityPeaks(device=device).fit_predict(X), DensityPeaks(device="cpu").fit_predict(X))


def test_finds_the_demo_shapes():
    assert DensityPeaks().fit(demo_points(50_000)).n_clusters_ == 9


def test_small_clusters_are_found_beside_a_large_one():
    X = oracles.make_points("random", 101_000, 2) * np.repeat([10, 0.5], [100_000, 1000])[:, None]
    X[100_000:, 0] += np.repeat([60, 70, 80, 90, 100], 200)

    assert sorted(np.bincount(DensityPeaks().fit_predict(X))) == [200] * 5 + [100_000]


def test_mean_ari_on_the_published_shapes():
    oracles.load_labelled("flame")
    scores = []
    for path in (oracles.SHARED_DATA / "shapes").iterdir():
        X, truth = oracles.load_labelled(path.name.split(".")[0])
        model = DensityPeaks().fit(X)
        scores.append([ari(truth, model.labels_), ari(truth, model.cut(truth.max() + 1))])

    assert (np.mean(scores, axis=0) >= [0.80, 0.85]).all()


@pytest.mark.parametrize(
    ("name", "fewest", "most"), [("birch1", 95, 105), ("birch2", 95, 105), ("skin", 2, 99)]
)
def test_counts_on_large_published_sets(name, fewest, most):
    assert fewest <= DensityPeaks().fit(oracles.load_labelled(name)[0]).n_clusters_ <= most


@pytest.mark.parametrize("name", ["30% background", "rings"])
def test_units_shifts_and_row_order_do_not_matter(name):
    X = shape(name, 6000)[0]
    labels, order = DensityPeaks().fit_predict(X), np.random.default_rng(0).permutation(len(X))

    assert_array_equal(DensityPeaks().fit_predict(X * 1e-6 + [3, -5]), labels)
    assert_array_equal(DensityPeaks().fit_predict(X[order]), labels[order])


@pytest.mark.parametrize(("n_columns", "is_rounded"), [(1, True), (6, False)])
def test_constant_columns_do_not_matter(n_columns, is_rounded):
    X = mixture(4000, n_columns)[0]
    X = X.round() if is_rounded else X

    assert_array_equal(DensityPeaks().fit_predict(np.pad(X, ((0, 0), (0, 9)))), DensityPeaks().fit_predict(X))


def test_a_column_varies_if_any_one_row_differs(device):
    backend, X = select_backend(device), np.full((70_000, 4), 7.0)
    X[:, 0], X[69_999, 2] = np.arange(70_000), 8

    with backend.activate():
        assert varying_columns(backend, backend.asarray(X)).tolist() == [True, False, True, False]


@pytest.mark.parametrize("n_pairs", [0, 200, 600])
def test_components_are_scipys(n_pairs):
    pairs = np.random.default_rng(0).integers(500, size=(n_pairs, 2))
    count, parts = connected_components(coo_array((np.ones(n_pairs), pairs.T), (500, 500)), directed=False)

    assert components(500, pairs)[0] == count
    assert_array_equal(components(500, pairs)[1], parts)


def test_copying_every_row_adds_no_significance():
    X = structureless("cube", 1000, 2)

    assert DensityPeaks().fit(np.repeat(X, 50, axis=0)).n_clusters_ == 1


@pytest.mark.parametrize(
    ("values", "truth"),
    [
        ([[1], [2], [3], [50], [51], [52]], [0, 0, 0, 1, 1, 1]),
        ([[0, 0], [0, 1], [30, 0], [31, 1], [9, 40]], [0, 0, 1, 1, 2]),
        ([[0], [1], [2], [3], [4], [5], [6]], [0] * 7),
    ],
)
def test_few_values_with_many_copies_part_only_at_wide_gaps(device, values, truth):
    labels = DensityPeaks(device=device).fit_predict(np.repeat(values, 300, axis=0))

    assert ari(np.repeat(truth, 300), labels) == 1


def test_many_copies_of_one_far_row_are_a_cluster_and_a_few_are_not(device):
    blob = oracles.make_points("random", 400, 2)
    many, few = (np.vstack([blob, np.full((copies, 2), -999)]) for copies in (200, 5))

    assert sorted(np.bincount(DensityPeaks(device=device).fit_predict(many))) == [200, 400]
    assert DensityPeaks(device=device).fit(few).n_clusters_ == 1


def test_any_count_is_met_exactly_and_cuts_nest_on_a_disconnected_graph(device):
    X = islands(4, 15)[0]
    model = DensityPeaks(n_neighbors=5, device=device).fit(X)

    cuts = [model.cut(count) for count in range(1, len(X) + 1)]

    for count, labels in enumerate(cuts, start=1):
        assert_array_equal(np.unique(labels), np.arange(count))
        assert len(set(zip(labels, cuts[max(count - 2, 0)], strict=True))) == count


@pytest.mark.parametrize("n_rows", [100, 1000])
def test_islands_are_clusters_and_join_their_neighbors(n_rows):
    X, truth = islands(7, n_rows)
    X[truth >= 4, 0] += 1e6

    model = DensityPeaks().fit(X)

    assert ari(truth, model.labels_) == 1
    assert ari(truth // 4, model.cut(2)) == 1


def test_a_center_is_the_densest_row_of_its_cluster():
    model = DensityPeaks().fit(shape("unequal densities", 3000)[0])

    densest = [model.density_[model.labels_ == label].max() for label in range(3)]

    assert_array_equal(model.density_[model.center_indices_], densest)
    assert densest == sorted(densest, reverse=True)


def test_min_cluster_size_merges_a_small_peak_into_its_neighbor():
    X, truth = shape("unequal sizes", 3000)

    model = DensityPeaks(min_cluster_size=200).fit(X)

    assert ari(truth % 2, model.labels_) > 0.98
    assert DensityPeaks(min_cluster_size=200).fit(X, sample_weight=2).n_clusters_ == 3
    with pytest.raises(ValueError, match="only 1 peaks reach min_cluster_size=2000"):
        DensityPeaks(2, min_cluster_size=2000).fit(X)


def test_a_radius_density_shapes_the_tree():
    X, truth = shape("30% background", 5000)

    assert ari(truth, DensityPeaks(density="gaussian", radius=1.0).fit_predict(X)) > 0.95
    assert DensityPeaks(density="gaussian", radius=30.0).fit(X).n_clusters_ < 5


@pytest.mark.parametrize("n_rows", range(2, 9))
def test_a_few_rows(n_rows):
    X = oracles.make_points("random", n_rows, 2)

    assert DensityPeaks().fit(X).n_clusters_ == 1
    assert sorted(DensityPeaks(n_rows).fit_predict(X)) == list(range(n_rows))


@pytest.mark.parametrize("aspect", [2, 3.5])
def test_long_cells_make_no_stripes(aspect):
    truth = np.arange(100_000) % 2
    X = np.random.default_rng(0).normal(0, 8, (100_000, 2)) + 80 * truth[:, None]

    labels = DensityPeaks().fit_predict(np.rint(X / [1, aspect]) * [1, aspect])

    assert adjusted_rand_score(truth, labels) > 0.99
