import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

import peakwise as pw
from peakwise.cli.facts import lines_of
from peakwise.cli.method_facts import describe_overlap
from peakwise.cli.overlapping import region_columns
from peakwise.overlapping import centers, patterns, regions
from peakwise.overlapping.three_way import ThreeWay
from tests.overlapping.definition import assert_follows_the_definition, walk

SEARCHES = ["kdtree", "attribute-tree"]
TEN = np.array([[1, 2], [2, 3], [2, 2], [7, 5], [2, 1], [4, 3], [4, 2], [4, 1], [3, 2], [0, 2]])
FOUR_MORE = np.array([[5, 2], [6, 2], [3, 1], [0, 3]])


def members(matrix):
    """Each column's rows, counted from 1."""
    return [(np.flatnonzero(column) + 1).tolist() for column in matrix.toarray().T]


def make_rows(kind, n_rows, n_columns=2, seed=0):
    random = np.random.default_rng(seed)
    if kind == "grid":  # duplicates, tied counts and distances of exactly delta
        return random.integers(0, 12, (n_rows, n_columns)).astype(np.float32) + 2**20
    X = random.normal(size=(n_rows, n_columns))
    return X + 5 * random.integers(0, 3, (n_rows, 1)) if kind == "blobs" else random.random(X.shape)


def test_the_worked_example(device):
    options = {"beta": 0.3, "min_cluster_size": 1, "device": device}
    loose, strict = (ThreeWay(1.5, alpha=alpha, **options).fit(TEN) for alpha in (0.5, 0.7))
    covers = [[2, 3, 5, 6, 7, 8, 9], [1, 2, 3, 5, 10], [4]]

    assert (loose.representative_indices_ + 1).tolist() == [9, 1, 4]
    assert members(loose.covers()) == members(strict.positive_) == covers
    assert members(loose.positive_) == [[1, 2, 3, 5, 6, 7, 8, 9, 10], [4]]
    assert members(loose.boundary_) == [[], []]
    assert members(strict.boundary_) == [[1, 10], [6, 7, 8, 9], []]
    assert strict.labels_.tolist() == [1, 0, 0, 2, 0, 0, 0, 0, 0, 1]

    assert loose.partial_fit(FOUR_MORE).n_clusters_ == 2
    strict.partial_fit(FOUR_MORE)
    assert members(strict.covers()) == [[*covers[0], 13], [*covers[1], 14], [4], [6, 7, 8, 11, 12]]
    assert members(strict.boundary_) == [[1, 10, 11, 12, 14], [6, 7, 8, 9, 13], [], [2, 3, 5, 9, 13]]


@pytest.mark.parametrize(
    ("kind", "n_columns", "delta"),
    [("blobs", 2, None), ("grid", 2, 2), ("grid", 3, 3), ("flat", 2, 0.01), ("blobs", 20, 5.2)],
)
def test_a_fit_follows_the_definition(device, kind, n_columns, delta):
    X = make_rows(kind, 500, n_columns)

    model = ThreeWay(delta, alpha=0.4, beta=0.2, min_cluster_size=3, device=device).fit(X)

    assert_follows_the_definition(model, X)
    assert_array_equal(model.predict(X), model.labels_)
    for new, fitted in zip(model.predict_regions(X), (model.positive_, model.boundary_), strict=True):
        assert_array_equal(new.toarray(), fitted.toarray())


@pytest.fixture
def _under_bounds(monkeypatch):
    for name, value in {"_MIN_BOUNDED_ROWS": 33, "_MIN_BOUNDED_COUNT": 0, "_MIN_OPENED": 2}.items():
        monkeypatch.setattr(centers, name, value)


@pytest.mark.usefixtures("_under_bounds")
@pytest.mark.parametrize(
    ("kind", "n_rows", "delta"), [("blobs", 700, 1.5), ("grid", 300, 5), ("flat", 33, 0.2)]
)
def test_the_walk_under_bounds_picks_the_same_centres(device, kind, n_rows, delta):
    X = make_rows(kind, n_rows)

    assert_array_equal(ThreeWay(delta, device=device).fit(X).representative_indices_, walk(X, delta))


@pytest.mark.usefixtures("_under_bounds")
def test_columns_that_vary_little_still_decide_the_centres(device, monkeypatch):
    monkeypatch.setattr(centers, "_MIN_SHADOWED_ROWS", 0)
    monkeypatch.setattr(centers, "Balls", None)
    X = np.random.default_rng(0).normal(size=(300, 12)) * ([0.03, 1, 0.03] * 4)

    assert_array_equal(ThreeWay(1.5, device=device).fit(X).representative_indices_, walk(X, 1.5))
    assert not np.array_equal(walk(X, 1.5), walk(X[:, 1::3], 1.5))


@pytest.mark.usefixtures("_under_bounds")
@pytest.mark.parametrize("seed", range(12))
def test_random_inputs_in_small_blocks_follow_the_definition(monkeypatch, seed):
    monkeypatch.setattr(patterns, "_ENTRIES_PER_BLOCK", 1000)
    monkeypatch.setattr(regions, "_PAIRS_PER_BLOCK", 50)
    random = np.random.default_rng(seed)
    X = make_rows(["blobs", "grid", "flat"][seed % 3], random.integers(100, 2500), 1 + seed % 4, seed)
    delta = max(np.quantile(pdist(X[:100]), random.uniform(0.01, 0.3)), 0.001)

    assert_follows_the_definition(ThreeWay(delta, alpha=random.uniform(0.25, 1), n_jobs=3).fit(X), X)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize(
    ("kind", "n_columns", "delta"), [("blobs", 3, 1.2), ("grid", 2, 2), ("grid", 4, 1.5)]
)
def test_after_every_batch_the_covers_are_those_of_a_scan(kind, n_columns, delta, search):
    batches = np.split(make_rows(kind, 400, n_columns), [12, 13, 60, 62, 200, 390])
    model = ThreeWay(delta, min_cluster_size=3, search=search, tree_ratio=1)

    for count, batch in enumerate(batches, start=1):
        assert_follows_the_definition(model.partial_fit(batch), *batches[:count])


@pytest.mark.parametrize("search", SEARCHES)
def test_on_a_gpu_kernels_launch_and_the_rows_stay_there(cupy, search):
    X = np.pad(make_rows("blobs", 500), [(0, 0), (0, 8)])
    first, second = X[:400], X[400:] + 1
    expected = ThreeWay(3, search=search, device="cpu").fit(first).partial_fit(second)
    model = ThreeWay(3, search=search).fit(cupy.asarray(first))
    if machine := getattr(cupy, "machine", None):
        machine.downloads.clear(), machine.launches.clear()

    model.partial_fit(cupy.asarray(second))

    if machine:
        assert any("CoverCount" in name for name in machine.launches)
        assert max(machine.downloads) < X.nbytes / 3
    assert model.device_ == "cuda:0"
    assert len(expected.representatives_) > len(walk(first, 3))
    assert_array_equal(model.labels_.get(), expected.labels_)
    assert_array_equal(model.predict(cupy.asarray(X)).get(), expected.predict(X))
    assert_array_equal(model.boundary_.toarray(), expected.boundary_.toarray())


def test_a_batch_can_split_a_cluster():
    model = ThreeWay(1, min_cluster_size=1).fit([[-1], [-0.5], [0], [0.8], [0.9], [1.7]])
    assert (model.n_clusters_, len(model.representatives_)) == (1, 2)

    assert model.partial_fit([[2.6]] * 3).n_clusters_ == 2
    assert len(model.representatives_) == 2


@pytest.mark.parametrize("search", SEARCHES)
def test_a_row_near_a_centre_but_outside_its_box_joins_its_cover(search):
    model = ThreeWay(1, search=search).fit([[0, 0], [9, 9]]).partial_fit([[1, 0], [9, 8]])

    assert members(model.covers()) == [[1, 3], [2, 4]]


@pytest.mark.parametrize("n_rows", [2, 3, 77, 4001])
def test_the_default_radius_is_the_quantile_of_evenly_spaced_rows(n_rows):
    X = make_rows("blobs", n_rows)
    sample = X[np.linspace(0, n_rows - 1, min(n_rows, 2000)).astype(int)]

    assert ThreeWay().fit(X).delta_ == pytest.approx(np.quantile(pdist(sample), 0.1), rel=1e-12)


@pytest.mark.parametrize(
    ("values", "labels"),
    [([3], [-1]), ([3] * 9, [0] * 9), ([1] * 6 + [2] * 5, [0] * 6 + [1] * 5), ([0, 5, 9], [-1] * 3)],
)
def test_copies_and_lone_rows(device, values, labels):
    X = np.array(values, float)[:, None]

    model = ThreeWay(device=device).fit(X)

    assert model.delta_ > 0
    assert model.labels_.tolist() == model.predict(X).tolist() == labels
    assert model.positive_.shape == model.predict_regions(X)[1].shape == (len(X), max(labels) + 1)


def test_rows_far_from_all_centres_are_in_no_cluster():
    model = ThreeWay().fit(make_rows("blobs", 300))

    assert model.predict([[99, 99]]).tolist() == [-1]
    assert [region.nnz for region in model.predict_regions([[99, 99]])] == [0, 0]


def test_float32_rows_are_measured_in_float64():
    X = np.array([[0, 0], [1, 2.0**-13]], np.float32)  # their distance rounds to 1 in float32

    assert len(ThreeWay(1).fit(X).representatives_) == 2


def test_a_shift_changes_nothing():
    batches = np.split(np.round(make_rows("blobs", 600) * 8), 3)
    near, far = ThreeWay(), ThreeWay()
    for batch in batches:
        near.partial_fit(batch), far.partial_fit(batch + 1e8)

    assert near.delta_ == far.delta_
    assert_array_equal(near.labels_, far.labels_)


@pytest.mark.parametrize("search", SEARCHES)
def test_an_interrupted_batch_leaves_the_model_as_it_was(search):
    first, second, third = (make_rows("blobs", 200, seed=seed) + seed for seed in range(3))
    model = ThreeWay(search=search).fit(first)

    def cancel(stage, done, total):
        if stage == "links":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.set_params(progress=cancel).partial_fit(second)

    assert_follows_the_definition(model.set_params(progress=False), first)
    assert_follows_the_definition(model.partial_fit(third), first, third)


def test_the_callers_rows_are_copied():
    first, second = make_rows("blobs", 200), make_rows("blobs", 200, seed=1) + 2
    model = ThreeWay().fit(buffer := first.copy())
    buffer[:] = second

    assert_follows_the_definition(model.partial_fit(buffer), first, second)


@pytest.mark.parametrize("search", SEARCHES)
def test_a_saved_or_pickled_model_goes_on_learning(tmp_path, search):
    batches = [make_rows("blobs", 150, seed=seed) + seed for seed in range(3)]
    model = ThreeWay(search=search).fit(batches[0]).partial_fit(batches[1])
    model.save(tmp_path / "model.npz")

    for copy in (pw.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert_follows_the_definition(copy, *batches[:2])
        assert_array_equal(copy.predict(batches[2]), model.predict(batches[2]))
        assert_follows_the_definition(copy.partial_fit(batches[2]), *batches)
    with pytest.raises(NotFittedError):
        clone(model).predict(batches[0])


@pytest.mark.parametrize("name", ["row_patterns", "pattern_centers", "representative_indices_"])
def test_numbers_out_of_range_in_a_saved_state_are_refused(name):
    state = ThreeWay().fit(TEN)._state()

    with pytest.raises(ValueError, match=f"{name} holds a value that is out of range"):
        ThreeWay()._restore(state | {name: state[name] + 100})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delta": 0}, "delta must be a finite number above 0"),
        ({"alpha": 1.5}, "alpha is a share"),
        ({"alpha": 0.2, "beta": 0.3}, "beta must be at most alpha"),
        ({"min_cluster_size": 0}, "min_cluster_size"),
        ({"search": "scan"}, "search must be one of"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ThreeWay(**options).fit(TEN)


def test_the_radius_cannot_change_between_batches():
    with pytest.raises(ValueError, match=r"delta is fixed at 1\.5"):
        ThreeWay(1.5).fit(TEN).set_params(delta=2).partial_fit(FOUR_MORE)


def test_scikit_learns_checks():
    check_estimator(ThreeWay())


def test_what_the_command_line_shows():
    model = ThreeWay(1.5, alpha=0.7, beta=0.3, min_cluster_size=2).fit(TEN)

    facts, columns = dict(lines_of(describe_overlap(model))), region_columns(model)

    assert facts["Overlap"] == "3 rows (30.0%) surely in several clusters; 6 rows (60.0%) possibly in another"
    assert facts["Covers"] == "3 of radius 1.5"
    assert members(columns["possible_clusters"]) == [[1, 10], [6, 7, 8, 9]]
    assert columns["sure_clusters"][[1]].indices.tolist() == [0, 1]


@pytest.mark.slow
def test_a_million_rows_take_linear_memory_and_have_exact_covers():
    X = make_rows("blobs", 1_000_000)
    tracemalloc.start()
    model = ThreeWay().fit(X[:-10_000]).partial_fit(X[-10_000:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 200 * len(X)
    assert_array_equal(model.covers().toarray(), cdist(X, model.representatives_) <= model.delta_)
