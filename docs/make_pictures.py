"""Remakes clusters.png and pictures.png beside this file, from generated rows and default fits."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import peakwise as pw
from peakwise.cli.commands.demo_points import demo_points


def save(figure, name):
    """With a palette, which takes a quarter of the bytes."""
    figure.savefig(png := io.BytesIO(), format="png")
    image = Image.open(png).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    image.save(Path(__file__).with_name(name), optimize=True)


def draw_banner():
    X = demo_points(1_000_000)
    # The lower shapes move up beside the others, to make a strip.
    is_low = (X[:, 1] < 6.1) | (np.hypot(X[:, 0] - 7.1, X[:, 1] - 6.1) < 0.8)
    X[is_low] += (15.0, 6.0)
    model = pw.DensityPeaks().fit(X)
    figure = Figure(figsize=(12, 2.9), dpi=120, layout="constrained")
    ax = pw.plot.clusters(X, model, figure.add_subplot(), numbered=False)
    ax.set_aspect("equal")
    ax.set_axis_off()
    print(f"clusters.png: {model.n_clusters_} clusters in {len(X):,} rows")
    save(figure, "clusters.png")


def draw_gallery():
    rng = np.random.default_rng(0)
    centers, spreads = (
        np.array([[0, 0], [6, 1], [3, 6], [11, 7], [13, 1]]),
        np.array([0.9, 0.6, 0.8, 1.1, 0.5]),
    )
    which = rng.integers(0, len(centers), 10_000)
    X = rng.normal(centers[which], spreads[which, None])
    model = pw.DensityPeaks().fit(X)
    figure = Figure(figsize=(12, 6.6), dpi=90, layout="constrained")
    axes = iter(figure.subplots(2, 3).flat)
    for draw, *arguments in [
        (pw.plot.clusters, X, model),
        (pw.plot.decision_graph, model),
        (pw.plot.tree, model),
        (pw.plot.elbow, X),
        (pw.plot.k_distance, X),
        (pw.plot.silhouette, X, model),
    ]:
        draw(*arguments, ax=next(axes)).set_title(draw.__name__, loc="left", fontweight="bold")
    save(figure, "pictures.png")


if __name__ == "__main__":
    draw_banner()
    draw_gallery()
