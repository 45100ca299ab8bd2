import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from peakwise import linkage
from peakwise.hierarchy import matrices, rounds, spanning
from peakwise_kernels.cpu import backend as cpu_backend
from peakwise_kernels.cpu.linkage import linking
from tests.hierarchy.replay import METHODS, assert_merges_closest_pairs, awkward_rows
from tests.metric_cases import CASES

AWKWARD = ["grid", "shuffled grid", "copies", "all equal", "growing gaps", "far away", "clumps"]


@pytest.fixture
def _rounds_on_few_rows(monkeypatch):
    monkeypatch.setattr(rounds, "FEW_CLUSTERS", 8)
    monkeypatch.setattr(rounds, "_ROUND_COST", 0)
    monkeypatch.setattr(spanning, "_SCOUTS", 4)
    monkeypatch.setattr(spanning, "_FEW_TERMS", 0)


def normal(n_rows, n_columns, dtype=np.float64):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns)).astype(dtype)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(2, 1), (17, 1), (700, 2), (400, 30)], ids=str)
def test_rows_and_their_distances_give_scipys_matrix(monkeypatch, device, method, shape):
    monkeypatch.setattr(rounds, "FEW_CLUSTERS", 256)
    monkeypatch.setattr(matrices, "_CACHED_ROWS", 256)
    monkeypatch.setattr(spanning, "_FEW_TERMS", 1 << 20)
    X = normal(*shape)
    expected, condensed = hierarchy.linkage(X, method), pdist(X)
    X.flags.writeable = condensed.flags.writeable = False

    assert_allclose(linkage(X, method, device=device), expected, rtol=1e-10)
    assert_allclose(linkage(condensed, method, device=device), expected, rtol=1e-10)
    assert_allclose(
        linkage(squareform(condensed), method, "precomputed", device=device), expected, rtol=1e-10
    )


@pytest.mark.parametrize(
    ("method", "heights"), [("single", [1, 4, 7]), ("average", [1, 4.5, 10]), ("complete", [1, 5, 12])]
)
def test_four_points_on_a_line(device, method, heights):
    Z = linkage([[0], [1], [5], [12]], method, device=device)

    assert_array_equal(Z, np.column_stack([[0, 2, 3], [1, 4, 5], heights, [2, 3, 4]]), strict=False)


@pytest.mark.usefixtures("_rounds_on_few_rows")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", [*AWKWARD, "simplex", "star"])
def test_every_merge_joins_a_closest_pair(kind, method):
    X = awkward_rows(kind, 150)

    assert_merges_closest_pairs(linkage(X, method), X, method)
    if method in ("single", "ward", "centroid"):
        assert_merges_closest_pairs(linkage(pdist(X), method), X, method, rtol=1e-7)


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize("n_columns", [2, 30])
def test_few_rows_with_ties_and_copies_need_no_rounds(method, n_columns):
    X = np.pad(awkward_rows("copies", 100), [(0, 0), (0, n_columns - 2)])

    assert_merges_closest_pairs(linkage(X, method), X, method)


@pytest.mark.parametrize("kind", [*AWKWARD, "simplex", "star"])
def test_few_rows_get_the_tree_that_rounds_would_build(monkeypatch, kind):
    X = awkward_rows(kind, 150)
    Z = linkage(X, "single")

    monkeypatch.setattr(spanning, "_FEW_TERMS", 0)

    assert_array_equal(Z, linkage(X, "single"))


@pytest.mark.usefixtures("_rounds_on_few_rows")
@pytest.mark.parametrize("method", METHODS[:6])
@pytest.mark.parametrize("kind", ["shuffled grid", "copies", "clumps", "simplex"])
def test_a_gpu_breaks_ties_as_the_cpu_does(cupy, kind, method):
    X = awkward_rows(kind, 150)

    assert_array_equal(linkage(X, method, device="cuda"), linkage(X, method, device="cpu"))


@pytest.mark.parametrize("kind", ["shuffled grid", "copies", "all equal"])
def test_single_linkage_of_distances_breaks_ties_as_scipy_does(kind):
    condensed = pdist(awkward_rows(kind, 150))
    expected = hierarchy.linkage(condensed)

    assert_array_equal(linkage(condensed), expected)
    assert_array_equal(linkage(squareform(condensed), metric="precomputed"), expected)


def test_single_linkage_of_distances_makes_no_copy():
    condensed = pdist(normal(1000, 2))
    linkage(condensed)

    tracemalloc.start()
    linkage(condensed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < condensed.nbytes / 10


def test_a_condensed_matrix_may_have_more_values_than_a_table_has_rows(monkeypatch):
    monkeypatch.setattr("peakwise_kernels.inputs.MAX_ROWS", 10)
    condensed = pdist(normal(10, 2))

    assert_allclose(linkage(condensed, "average"), hierarchy.linkage(condensed, "average"))


@pytest.mark.parametrize(("rank", "route"), [(2, "kdtree"), (12, "tiles")])
def test_ward_takes_the_tree_where_it_prunes(monkeypatch, rank, route):
    X, routes = normal(2500, rank) @ np.linalg.qr(normal(12, rank))[0].T, set()
    search = linking.CpuLinking.cheapest_partners
    monkeypatch.setattr(
        linking.CpuLinking, "cheapest_partners", lambda *args: routes.add(args[1].route) or search(*args)
    )

    assert_allclose(linkage(X, "ward"), hierarchy.linkage(X, "ward"), rtol=1e-9)
    assert routes == {route}


@pytest.mark.parametrize("method", ["single", "average", "ward"])
def test_float32_far_from_the_origin(method):
    X = normal(300, 2, np.float32) + 1000

    assert_merges_closest_pairs(linkage(X, method), X, method, rtol=1e-6)


@pytest.mark.parametrize("scale", [1e-125, 1e149])
def test_ward_at_extreme_magnitudes(scale):
    X = normal(300, 2)

    for y in (X, pdist(X)):
        assert_allclose(linkage(y * scale, "ward") / [1, 1, scale, 1], hierarchy.linkage(X, "ward"))


@pytest.mark.parametrize("method", ["single", "average"])
@pytest.mark.parametrize(
    "case",
    [pytest.param(case, marks=() if case.metric == "cosine" else pytest.mark.slow) for case in CASES],
    ids=str,
)
def test_metrics(monkeypatch, device, case, method):
    X = case.rows(300)
    expected = hierarchy.linkage(squareform(case.distances(X), checks=False), method)

    for few_terms in [0, 1 << 30] if method == "single" else [0]:
        monkeypatch.setattr(spanning, "_FEW_TERMS", few_terms)
        Z = linkage(X, method, device=device, **case.options)

        assert_allclose(hierarchy.cophenet(Z), hierarchy.cophenet(expected), rtol=10 * case.rtol)


@pytest.mark.parametrize("metric", ["correlation", lambda u, v: np.abs(u - v).sum()])
def test_scipy_measures_what_we_have_no_kernel_for(metric):
    X = normal(40, 5)

    assert_allclose(linkage(X, "average", metric), hierarchy.linkage(X, "average", metric))


def test_minkowski_needs_no_matrix_where_it_has_another_name(monkeypatch):
    X = normal(500, 2)
    monkeypatch.setattr(cpu_backend, "usable_memory", lambda: 500_000)

    Z = linkage(X, "single", "minkowski", metric_params={"p": 1})

    assert_allclose(Z, hierarchy.linkage(X, "single", "cityblock"))
    with pytest.raises(MemoryError, match=r"998,000 bytes in float64\. SciPy measures"):
        linkage(X, "single", "minkowski", metric_params={"p": 3})


def test_square_distances_given_as_rows_draw_a_warning():
    with pytest.warns(UserWarning, match="precomputed") as caught:
        linkage(squareform(pdist(normal(5, 2))))

    assert caught[0].filename == __file__


def test_optimal_ordering():
    X = normal(40, 2)

    for y in (X, pdist(X)):
        assert_allclose(
            linkage(y, "ward", optimal_ordering=True), hierarchy.linkage(y, "ward", "euclidean", True)
        )


@pytest.mark.parametrize("method", ["single", "average", "ward"])
def test_threads_change_no_bit(method):
    X = np.round(normal(3000, 2) * 30)

    assert_array_equal(linkage(X, method, n_jobs=1), linkage(X, method, n_jobs=3))


@pytest.mark.parametrize("method", ["ward", "average"])
@pytest.mark.parametrize("kind", ["grid", "shuffled grid", "growing gaps", "star"])
def test_rounds_do_not_drag_on(monkeypatch, kind, method):
    monkeypatch.setattr(rounds, "FEW_CLUSTERS", 256)
    X, searches = awkward_rows(kind, 500 if kind == "star" else 4000), []
    name = "cheapest_partners" if method == "ward" else "nearest_in_matrix"
    search = getattr(linking.CpuLinking, name)
    monkeypatch.setattr(
        linking.CpuLinking, name, lambda *args: searches.append(len(args[-1])) or search(*args)
    )

    linkage(X, method)

    assert len(searches) < 100
    assert sum(searches) < 10 * len(X)


@pytest.mark.parametrize("method", METHODS)
def test_progress_is_reported_and_can_stop_the_work(method):
    X, reports = normal(600, 2), []

    linkage(X, method, progress=lambda *report: reports.append(report))

    def interrupt(stage, done, total):
        if stage == "merges":
            raise KeyboardInterrupt

    assert reports[-1] == ("merges", 599, 599)
    with pytest.raises(KeyboardInterrupt):
        linkage(X, method, progress=interrupt)


@pytest.mark.parametrize("method", ["single", "ward", "centroid", "median"])
def test_memory_is_linear(method):
    X = normal(100_000, 2) / 100 + [48.1, 11.6]
    linkage(X[:5000], method)

    tracemalloc.start()
    Z = linkage(X, method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 400 * len(X)
    assert hierarchy.is_valid_linkage(Z)
    assert Z[-1, 3] == len(X)


@pytest.mark.parametrize("method", ["complete", "average", "weighted"])
def test_a_matrix_that_cannot_fit_is_refused_with_its_bytes(monkeypatch, method):
    monkeypatch.setattr(cpu_backend, "usable_memory", lambda: 16e9)

    with pytest.raises(MemoryError, match="39,999,600,000 bytes in float64"):
        linkage(normal(100_000, 2), method)


@pytest.mark.slow
@pytest.mark.parametrize("n_rows", [47_000, 66_000])
def test_more_pairs_than_32_bits_count(n_rows):
    """On a line, the mean distance between two clusters is that of their centres."""
    X = np.random.default_rng(0).permutation(np.cumsum(np.random.default_rng(1).integers(1, 400, n_rows)))
    X = X.astype(np.float32)[:, None]

    Z = linkage(X, "average")

    sums = np.append(X.astype(float), np.empty(n_rows - 1))
    sizes, children = np.append(np.ones(n_rows), Z[:, 3]), Z[:, :2].astype(int)
    for node, (first, second) in enumerate(children, n_rows):
        sums[node] = sums[first] + sums[second]
    assert_allclose(Z[:, 2], np.ptp((sums / sizes)[children], axis=1), rtol=1e-5)
    assert Z[-1, 3] == n_rows


@pytest.mark.slow
@pytest.mark.parametrize("method", ["single", "ward", "centroid"])
def test_wide_rows_through_the_sieve(method):
    X = normal(5000, 24) + np.arange(5000)[:, None] % 3 * 4

    assert_allclose(linkage(X, method), hierarchy.linkage(X, method), rtol=1e-10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0.0]],), "1 sample"),
        (([1.0, 2.0],), "condensed matrix"),
        (([1.0, -2.0, 1.0],), "negative"),
        (([1.0, np.nan, 1.0],), "NaN"),
        (([[0], [np.inf]],), "infinity"),
        (([[0], [1]], "wards"), "method must be one of"),
        (([[0], [1]], "ward", "cosine"), "Euclidean"),
        (([[0], [1]], "single", "nearness"), "metric, unless a function, must be one of"),
        (([[1, 1], [1, 2]], "single", "correlation"), "NaN"),
        (([[0, 1], [2, 0]], "single", "precomputed"), "symmetric"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        linkage(*arguments)


def test_a_sparse_graph_is_not_taken_for_all_distances():
    with pytest.raises(TypeError, match="connectivity"):
        linkage(sparse.csr_array([[0, 1.0], [1, 0]]), "single", "precomputed")
