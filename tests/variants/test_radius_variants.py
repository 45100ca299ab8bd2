"""The variants on radii and grids, against dense definitions and a float64 prototype's figures."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from peakwise import DensityPeaks
from peakwise.peaks.stages.merging import Saddles, prominences
from peakwise.registry import method_class
from peakwise.variants import ADPCKNN, DGB, DGDPC, DPC, PPC, FuzzyCFSFDP
from tests import oracles

SETS = ["aggregation", "flame", "jain", "pathbased", "spiral", "r15", "compound"]
# For each set, scaled: the ARI and, unless it is given, the number of clusters.
FIGURES = [
    ("dpc", {}, "0.755 0.327 0.618 0.453 1.000 0.993 0.546"),
    ("adpc-knn", {"merge": False}, "0.485/15 0.782/4 0.396/5 0.421/3 1.000/3 0.993/15 0.528/6"),
    ("adpc-knn", {}, "0.809/5 0.013/2 1.000/2 0.000/1 0.000/1 0.993/15 0.740/3"),
    ("woa-dpc", {}, "0.567/3 0.604/4 0.618/2 0.401/2 0.628/3 0.993/15 0.726/3"),
    ("entropy-dpc", {}, "0.891 1.000 -0.092 0.366 0.855 0.840 0.633"),
    ("gini-dpc", {}, "0.769 0.327 0.618 0.453 0.457 0.899 0.546"),
    ("gini-dpc", {}, "0.628/9 0.450/6 0.067/23 0.397/4 0.183/24 0.843/58 0.453/10"),
    ("gap-dpc", {}, "0.663/10 0.604/4 0.088/7 0.423/2 1.000/3 0.993/15 0.740/3"),
    (
        "gap-dpc",
        {"centers_params": {"above_means": False}},
        "0.543/15 0.450/6 0.054/33 0.330/13 0.489/11 0.958/17 0.335/13",
    ),
    # The prototype has 0.497/5 on Flame: see the test of the likelihood below.
    ("dpc-gev", {}, "0.714/9 0.450/6 0.145/8 0.429/3 1.000/3 0.993/15 0.458/8"),
    ("dpc-ci", {}, "0.714/9 0.604/4 0.114/9 0.429/3 1.000/3 0.928/14 0.516/7"),
    ("dgdpc", {}, "0.912/6 0.988/4 0.871/30 0.552/20 0.955/4 0.962/26 0.927/66"),
    ("fuzzy-cfsfdp", {}, "0.996/7 1.000/2 -0.030/2 0.423/2 1.000/3 0.993/15 0.783/4"),
    ("ppc", {}, "0.996/7 0.988/3 0.302/16 0.611/7 1.000/3 0.993/15 0.894/15"),
    ("dgb", {}, "0.967/7 0.018/1 0.955/1 0.806/2 0.095/10 0.953/15 0.801/4"),
]


@pytest.mark.parametrize(("method", "options", "figures"), FIGURES, ids=[row[0] for row in FIGURES])
def test_prototype_figures(method, options, figures):
    found = []
    for X, truth in map(oracles.load_labelled, SETS):
        count = {} if "/" in figures else {"n_clusters": len(set(truth))}
        model = method_class(method)(scale=True, **options, **count).fit(X)
        found.append(
            f"{adjusted_rand_score(truth, model.labels_):.3f}" + f"/{model.n_clusters_}" * (not count)
        )

    assert found == figures.split()


def test_scipy_agrees_on_flame_once_its_fit_has_converged():
    from scipy.optimize import fmin
    from scipy.stats import genextreme

    model = DPC(centers="gev", scale=True).fit(oracles.load_labelled("flame")[0])
    theta = np.minimum(*((v - v.min()) / np.ptp(v) for v in (model.density_, model.delta_)))
    stopped = genextreme.fit(theta, -0.1, loc=theta.mean(), scale=theta.std())
    converged = fmin(genextreme.nnlf, stopped, (theta,), xtol=1e-9, ftol=1e-9, disp=False)

    assert set(model.center_indices_) == set(np.flatnonzero(theta > genextreme.ppf(0.99, *converged)))


def trees(X, rho, choose):
    """Labels from the densest centre down, and the centres."""
    delta, parent = oracles.parents(X, rho)
    labels, centers, is_chosen = np.empty(len(X), int), [], choose(delta) & (delta > 0)
    for row in np.argsort(-rho, kind="stable"):
        if is_chosen[row] or parent[row] < 0:
            centers.append(row)
        labels[row] = len(centers) - 1 if centers[-1] == row else labels[parent[row]]
    return labels, np.array(centers)


def joined(labels, are_linked):
    return connected_components(are_linked | (labels[:, None] == labels), directed=False)[1]


def dense_dgdpc(X, rho, radius):
    labels, centers = trees(X, rho, lambda delta: delta > radius)
    level = np.array([np.quantile(rho[labels == u], 0.25) for u in range(len(centers))])[labels]
    return joined(
        labels, (cdist(X, X) <= radius) & (np.minimum.outer(rho, rho) >= np.minimum.outer(level, level))
    )


def dense_fuzzy(X, rho, radius):
    labels = trees(X, rho, lambda delta: (delta >= 2 * delta.std()) & (rho >= rho.mean()))[0]
    level = (np.bincount(labels, rho) / np.bincount(labels))[labels]
    return joined(
        labels, (cdist(X, X) <= radius) & (np.add.outer(rho, rho) / 2 >= np.minimum.outer(level, level))
    )


def dense_ppc(X, rho, radius):
    labels, centers = trees(X, rho, lambda delta: delta > delta.mean() + delta.std())
    pairs = np.argwhere((cdist(X, X) <= radius) & (labels[:, None] < labels))
    groups, heights = np.arange(len(centers)), rho[pairs].min(axis=1)
    for at in np.lexsort((*labels[pairs].T[::-1], -heights)):
        higher, lower = sorted(groups[labels[pairs[at]]])
        if rho[centers[lower]] - heights[at] <= 0.2 * rho.max():
            groups[groups == lower] = higher
    return groups[labels]


def dense_adpc(X, rho, radius):
    labels, centers = trees(X, rho, lambda delta: delta > radius)
    distances = cdist(X, X)
    spread = (np.bincount(labels, distances[np.arange(len(X)), centers[labels]]) / np.bincount(labels))[
        labels
    ]
    crossing = (distances < np.minimum.outer(spread, spread)) & (labels[:, None] != labels)
    highest = (np.add.outer(rho, rho) / 2 * crossing).max(axis=1)
    is_below = rho < np.array([highest[labels == u].max() for u in range(len(centers))])[labels]
    return joined(labels, crossing & is_below & is_below[:, None])


@pytest.mark.parametrize(("kind", "n_columns"), [("random", 2), ("random", 9), ("duplicates", 2)])
@pytest.mark.parametrize(
    ("model", "definition"),
    [
        (DGDPC(), dense_dgdpc),
        (FuzzyCFSFDP(), dense_fuzzy),
        (PPC(), dense_ppc),
        (ADPCKNN(n_neighbors=4), dense_adpc),
    ],
)
def test_merging_matches_dense_definitions(model, definition, kind, n_columns):
    X = oracles.make_points(kind, 500, n_columns)
    if kind == "duplicates":
        X = np.concatenate([X[:150], oracles.make_points("random", 350, 2, seed=1)])

    model.fit(X)

    if isinstance(model, ADPCKNN):
        near = oracles.nearest_rows(X, 4)[0]
        assert model.radius_ == pytest.approx(near[:, -1].mean() + near[:, -1].std(ddof=1))
        assert_allclose(model.density_, np.exp(-((near / model.radius_) ** 2)).sum(axis=1))
    else:
        assert_allclose(model.density_, oracles.density(X, "gaussian", radius=model.radius_))
    assert adjusted_rand_score(definition(X, model.density_, model.radius_), model.labels_) == 1


@pytest.mark.parametrize(("n_columns", "n_cells"), [(1, 60), (2, 13), (4, 5)])
def test_grid_matches_a_dense_one(n_columns, n_cells):
    X = oracles.make_points("random", 400, n_columns) + np.arange(400)[:, None] % 2 * 5
    scaled = (X - X.min(axis=0)) / np.ptp(X, axis=0) * n_cells
    cells = np.minimum(scaled.astype(int), n_cells - 1)
    corners = cells[:, None] + np.array(list(itertools.product([0, 1], repeat=n_columns)))
    weights, nodes = (1 - np.abs(scaled[:, None] - corners)).prod(axis=2), tuple(corners.transpose(2, 0, 1))
    density = np.zeros((n_cells + 1,) * n_columns)
    np.add.at(density, nodes, weights)
    groups = ndimage.label(density >= 0.4 * density.max())[0][nodes]
    expected = groups[np.arange(len(X)), np.where(groups > 0, weights, -1).argmax(axis=1)]

    model = DGB(n_cells=n_cells).fit(X)

    assert adjusted_rand_score(expected, model.labels_) == 1
    assert_array_equal(model.labels_ < 0, expected == 0)
    assert_allclose(model.density_, (weights * density[nodes]).sum(axis=1))


def test_grid_refuses_what_it_cannot_number():
    with pytest.raises(ValueError, match="at most 6 columns"):
        DGB().fit(np.eye(7))
    with pytest.raises(ValueError, match="too many"):
        DGB(n_cells=10**4).fit(np.eye(6))


@pytest.mark.parametrize("density", ["gaussian", "cutoff"])
def test_dpc_is_density_peaks_with_gamma_centres(density):
    X, options = oracles.make_points("duplicates", 400, 2), {"density": density, "halo": True}

    ours, theirs = DPC(4, **options).fit(X), DensityPeaks(4, centers="gamma", **options).fit(X)

    for name in ("labels_", "density_", "delta_", "parent_", "center_indices_", "radius_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name), err_msg=name)


@pytest.mark.parametrize("method", [DGDPC, PPC])
def test_small_clusters_can_be_absorbed(method):
    X = oracles.make_points("random", 500, 2) + np.arange(500)[:, None] % 2 * 9

    assert np.bincount(method().fit(X).labels_).min() < 100
    assert_array_equal(np.bincount(method(min_cluster_size=100).fit(X).labels_), [250, 250])


def test_prominence_is_the_drop_on_the_best_path_to_a_higher_peak():
    saddles = Saddles(np.array([[1, 2], [0, 2], [0, 1]]), np.array([2, 1, 0.5]))

    assert_array_equal(prominences(np.array([5, 4, 3, 2.0]), saddles), [np.inf, 3, 1, np.inf])
