import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from peakwise import plot
from peakwise.plot.palette import NOISE_COLOR, label_colors


def color_drawn_at(ax: Axes, point: np.ndarray) -> np.ndarray:
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    x, y = ax.transData.transform(point).astype(int)
    return np.asarray(canvas.buffer_rgba())[-1 - y, x, :3] / 255


@pytest.mark.parametrize("n_rows", [3_000, 90_000])
def test_each_cluster_is_drawn_in_its_place_and_colour(n_rows: int) -> None:
    centers = np.array([[0, 0], [10, 1], [2, 7]])
    labels = np.arange(n_rows) % 3 - 1
    X = centers[labels + 1] + np.random.default_rng(0).uniform(-0.1, 0.1, (n_rows, 2))
    ax = Figure().add_subplot()

    assert plot.clusters(X, labels, ax) is ax

    for center, color in zip(centers, label_colors(np.array([-1, 0, 1])), strict=True):
        assert_allclose(color_drawn_at(ax, center), color, atol=0.1)


@pytest.mark.parametrize("n_columns", [1, 2, 5])
def test_many_identical_rows_become_one_image(n_columns: int) -> None:
    ax = plot.clusters(np.ones((60_000, n_columns)), np.zeros(60_000, int))
    assert (len(ax.images), len(ax.collections)) == (1, 0)
    assert ax.images[0].get_array()[..., 3].max() == 1


def test_more_columns_are_projected_on_the_widest_directions() -> None:
    X = np.random.default_rng(0).normal(size=(500, 3)) * [0.01, 3, 10]
    drawn = plot.clusters(X, np.zeros(500, int)).collections[0].get_offsets()
    assert_allclose(drawn.std(axis=0), [10, 3], rtol=0.1)


def test_colours_differ_and_only_noise_is_grey() -> None:
    colors = label_colors(np.arange(-1, 200))
    assert tuple(colors[0]) == NOISE_COLOR
    assert len(np.unique(colors, axis=0)) == 201
    assert np.ptp(colors[1:], axis=1).min() > 0.2


@pytest.mark.parametrize(
    ("X", "labels", "message"),
    [
        ([[0, 0]], [0, 1], "one for each row"),
        ([[0, 0]], ["a"], "integers"),
        ([[0, np.nan]], [0], "NaN"),
        (np.zeros((0, 2)), [], "rows and columns"),
    ],
)
def test_bad_input_is_refused(X, labels, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        plot.clusters(X, labels)


def test_settings_are_left_alone() -> None:
    before = mpl.rcParams.copy()
    plot.clusters([[0, 0], [1, 1]], [0, 1])
    assert all(mpl.rcParams[key] == before[key] for key in before if key != "backend")


def test_pyplot_and_its_list_of_figures_are_not_used() -> None:
    code = (
        "import sys, peakwise.plot as p; p.clusters([[0, 0]], [0]); print('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
