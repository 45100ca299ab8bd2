"""Every published variant beside the default, as a table and as a picture."""

import warnings
from pathlib import Path

import numpy as np
from suite.data import published, published_names
from suite.shapes import shape
from suite.variants import takes_count

from peakwise.registry import VARIANTS, method_class

from .tables import ari, print_head, print_row

METHODS = ["density-peaks", *VARIANTS]
SHOWN_SETS = ["aggregation", "compound", "flame", "jain", "pathbased", "r15", "spiral"]
SHOWN_SHAPES = ["moons", "spirals", "unequal densities", "30% background"]
MOST_ROWS = 3100  # one variant keeps a matrix of all pairs
GALLERY = Path(__file__).resolve().parents[2] / "docs" / "variants.png"


def scaled(X):
    return (X - X.min(axis=0)) / np.ptp(X, axis=0)


def cluster(method, X, truth, *, give_count):
    """The labels, or None if the method refuses."""
    count = {"n_clusters": len(np.unique(truth[truth >= 0]))} if give_count and takes_count(method) else {}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            return method_class(method)(**count).fit(X).labels_
        except ValueError:
            return None


def score(method, X, truth, *, give_count):
    labels = cluster(method, X, truth, give_count=give_count)
    return np.nan if labels is None else ari(truth, labels)


def table():
    loaded = {name: published(name) for name in published_names("shapes")}
    sets = {name: (scaled(X), truth) for name, (X, truth) in loaded.items() if len(X) <= MOST_ROWS}
    print(f"\nMeans are over {len(sets)} sets: {', '.join(sets)}. A refusal counts as 0.")
    print_head("Method", "Mean, no count", "Mean, count given", *SHOWN_SETS)
    for method in METHODS:
        free, given = (
            {name: score(method, *rows, give_count=give) for name, rows in sets.items()}
            for give in (False, True)
        )
        means = [np.nan_to_num(list(scores.values())).mean() for scores in (free, given)]
        print_row(
            f"`{method}`",
            "" if np.isnan(list(free.values())).all() else means[0],
            means[1] if takes_count(method) else "",
            *("refuses" if np.isnan(given[name]) else f"{given[name]:z.2f}" for name in SHOWN_SETS),
        )


def gallery():
    from matplotlib.figure import Figure
    from PIL import Image

    from peakwise.plot.palette import label_colors

    shapes = [(scaled(X), truth) for X, truth in (shape(name, 900) for name in SHOWN_SHAPES)]
    figure = Figure(figsize=(12, 7.6), layout="constrained")
    for method, axes in zip(METHODS, figure.subplots(4, 7).flat, strict=True):
        axes.set(xticks=[], yticks=[], xlim=(-0.06, 2.16), ylim=(-1.16, 1.06))
        axes.set_title(method + " *" * takes_count(method), fontsize=11)
        for place, (X, truth) in enumerate(shapes):
            corner = np.array([place % 2, -(place // 2)]) * 1.1
            if (labels := cluster(method, X, truth, give_count=True)) is None:
                axes.text(*corner + 0.5, "refuses", ha="center", va="center", color="grey")
            else:
                axes.scatter(*(X + corner).T, s=2.5, c=label_colors(labels), linewidths=0)
    figure.savefig(GALLERY, dpi=100)
    Image.open(GALLERY).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(GALLERY, optimize=True)
    print(f"\nWrote {GALLERY}")


PARTS = {"variants": table, "gallery": gallery}
