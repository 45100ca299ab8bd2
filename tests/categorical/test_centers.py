import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from peakwise import KModes, KPrototypes
from peakwise.categorical.prototypes import Problem
from tests.categorical import definitions
from tests.categorical.definitions import awkward, planted, published


def survey(n_rows=300, seed=0):
    random = np.random.default_rng(seed)
    codes, truth = planted(n_rows, 3, fidelity=0.7, seed=seed)
    numbers = np.array([[0, 0], [5, 0], [0, 5]])[truth] + random.normal(size=(n_rows, 2))
    texts = np.array(list("vwxyz"), object)[codes]
    frame = pd.DataFrame({"age": numbers[:, 0], "town": texts[:, 0], "pay": numbers[:, 1]})
    return frame.assign(job=pd.Categorical(codes[:, 1]), owns=codes[:, 2] > 1), truth


def costs_by_definition(model, frame):
    cells, is_category = frame.astype(object).where(frame.notna(), None).to_numpy(), model.is_categorical_
    centers = model.cluster_centers_
    differences = cells[:, None, ~is_category].astype(float) - centers[:, ~is_category].astype(float)
    mismatches = (cells[:, None, is_category] != centers[:, is_category]).sum(axis=2)
    return np.nansum((differences / model.scale_[~is_category]) ** 2, axis=2) + model.gamma_ * mismatches


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_kmodes_is_the_definition(device):
    for seed in range(12):
        X, k = awkward(seed), 1 + seed % 6
        labels, modes = definitions.kmodes(X, k)

        model = KModes(k, device=device).fit(X)

        assert_array_equal(model.labels_, labels)
        assert_array_equal(model.cluster_centers_, modes, strict=True)
        assert model.cost_ == (modes[labels] != X).sum() == -model.score(X)


@pytest.mark.parametrize(("name", "ari"), [("soybean_small", 1), ("zoo", 0.588), ("mushroom", 0.564)])
def test_the_known_results_on_published_sets(name, ari):
    X, truth = published(name)

    assert round(adjusted_rand_score(truth, KModes(len(set(truth))).fit_predict(X)), 3) == ari


@pytest.mark.parametrize("init", ["cao", "k-means++", "random"])
def test_each_start_finds_planted_clusters(init):
    X, truth = planted(20_000, 20, 4)

    model = KModes(4, init=init, random_state=0).fit(X)

    assert adjusted_rand_score(truth, model.labels_) > 0.99
    assert_array_equal(model.predict(X), model.labels_)


def test_a_given_mode_that_wins_no_row_stays_and_matches_nothing_unseen():
    with pytest.warns(ConvergenceWarning, match="only 2 distinct clusters of 3"):
        model = KModes(3, init=[["b", "b"], ["a", "b"], ["x", "x"]]).fit([["a", "a"], ["b", "b"]] * 2)

    assert model.cluster_centers_.tolist() == [["b", "b"], ["a", "a"], [None, None]]
    assert_array_equal(model.predict([["a", "a"], ["y", "y"]]), [1, 0])


def test_a_survey_with_gaps_gets_its_types_from_the_frame(device):
    frame, truth = survey()
    for step, name in [(11, "age"), (13, "town"), (17, "job")]:
        frame.loc[::step, name] = None

    model = KPrototypes(3, n_init=2, tol=0, random_state=0, device=device).fit(frame)

    costs = costs_by_definition(model, frame)
    assert model.is_categorical_.tolist() == [False, True, False, True, True]
    assert_array_equal(model.labels_, costs.argmin(axis=1))
    assert model.cost_ == pytest.approx(costs.min(axis=1).sum())
    means = frame[["age", "pay"]].groupby(model.labels_).mean()
    assert_allclose(model.cluster_centers_[:, [0, 2]].astype(float), means)
    assert adjusted_rand_score(truth, model.labels_) > 0.85


def test_units_and_offsets_do_not_matter_unless_gamma_is_given():
    frame = survey()[0]
    moved = frame.assign(age=frame.age / 1e6, pay=frame.pay * 1e5 + 1e14)

    models = [KPrototypes(3, random_state=0).fit(table) for table in (frame, moved)]
    given = KPrototypes(3, gamma=2, random_state=0).fit(frame)

    assert adjusted_rand_score(models[0].labels_, models[1].labels_) == 1
    assert_allclose(models[1].scale_[[0, 2]], moved[["age", "pay"]].std(ddof=0))
    assert models[1].gamma_ == pytest.approx(1)
    assert (given.scale_ == 1).all()
    assert given.cost_ == pytest.approx(costs_by_definition(given, frame).min(axis=1).sum())


@pytest.mark.parametrize("init", ["k-means++", "cao", "random"])
def test_few_distinct_rows_still_fill_every_cluster(init):
    random = np.random.default_rng(0)
    X = np.column_stack([np.arange(15) % 4 / 10, np.arange(15) % 5])[random.integers(15, size=500)]

    labels = KPrototypes(12, categorical=[1], init=init, random_state=0).fit_predict(X)

    assert len(set(labels)) == 12
    with pytest.warns(ConvergenceWarning, match="only 15 distinct clusters of 20"):
        assert KPrototypes(20, categorical=[1], init=init, random_state=0).fit(X).cost_ < 1e-20


def test_a_center_that_loses_its_rows_is_moved():
    model = KPrototypes(3, init=[[0, "a"]] * 3).fit([[0, "a"], [1, "a"], [9, "b"], [20, "c"]])

    assert len(set(model.labels_)) == 3


def test_numbers_alone_are_kmeans_and_categories_alone_are_kmodes(device):
    numbers, codes = np.random.default_rng(0).normal(size=(200, 3)), planted(200)[0].astype(str)

    model = KPrototypes(4, standardize=False, init=numbers[:4], tol=0, device=device).fit(numbers)

    assert_allclose(model.cluster_centers_, KMeans(4, init=numbers[:4], tol=0).fit(numbers).cluster_centers_)
    assert_array_equal(
        KPrototypes(3, init="cao", device=device).fit_predict(codes), KModes(3).fit_predict(codes)
    )


def test_categorical_columns_by_name_position_or_mask():
    frame = survey()[0].assign(job=lambda frame: frame.job.astype(int))
    expected = KPrototypes(3, random_state=0).fit_predict(survey()[0])
    cells = frame.to_numpy()

    for X, named in [
        (frame, "job"),
        (cells, [-2]),
        (cells.tolist(), [False, True, False, True, True]),
        (cells.astype(str), [1, 3, 4]),
    ]:
        assert_array_equal(KPrototypes(3, categorical=named, random_state=0).fit_predict(X), expected)
    with pytest.raises(ValueError, match="'wage', which is no column"):
        KPrototypes(categorical=["wage"]).fit(frame)
    with pytest.raises(ValueError, match="Column 1 must hold numbers"):
        KPrototypes(categorical=[3, 4]).fit(cells.astype(str))
    with pytest.raises(ValueError, match=r"Column 'pay' has infinity.*row 0"):
        KPrototypes().fit(frame.assign(pay=np.inf))


def test_a_serial_number_is_left_out_and_an_amount_is_not():
    frame = survey()[0].assign(pay=lambda frame: (frame.pay * 1e6).round())

    model = KPrototypes(3, random_state=0).fit(frame.assign(number=np.arange(300) * 2 + 1000))

    assert_array_equal(model.identifier_columns_, [5])
    assert_array_equal(model.predict(frame), KPrototypes(3, random_state=0).fit_predict(frame))


def test_many_mixed_rows_are_passed_over_about_as_often_as_by_kmeans(monkeypatch):
    (frame, truth), nearest, measured = survey(200_000), Problem.nearest, []

    def counting(problem, centers):
        measured.append(len(problem.rows) * len(centers.modes))
        return nearest(problem, centers)

    monkeypatch.setattr(Problem, "nearest", counting)
    model = KPrototypes(3, random_state=0).fit(frame)

    assert sum(measured) < 10 * 3 * len(frame)
    assert adjusted_rand_score(truth, model.labels_) > 0.9


@pytest.mark.slow
def test_a_million_mixed_rows():
    frame, truth = survey(1_000_000)

    assert adjusted_rand_score(truth, KPrototypes(3, random_state=0).fit_predict(frame)) > 0.9
