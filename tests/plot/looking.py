"""Data to draw, and ways to see what was drawn."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg


def blobs(n_rows, n_columns=2):
    """Three, at the corners of a right angle."""
    labels = np.arange(n_rows) % 3
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    X[:, :2] += np.array([[0, 0], [12, 0], [0, 12]])[labels] * max(n_columns / 500, 1)
    return X, labels


def color_drawn_at(ax, point):
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    x, y = ax.transData.transform(point).astype(int)
    return np.asarray(canvas.buffer_rgba())[-1 - y, x, :3] / 255


def texts_of(ax):
    return " | ".join(text.get_text().replace("\n", " ") for text in ax.texts)
