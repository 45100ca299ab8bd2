"""ThreeWay on a GPU."""

import copy
from functools import partial

from peakwise import ThreeWay


def _describe(model):
    return f"{len(model.representatives_):,} covers, {model.n_clusters_:,} clusters"


def run(bench):
    X = bench.points(10_100_000, 2)[0]
    first = len(X) * 100 // 101
    model = ThreeWay(device="cuda")
    bench.measure(f"ThreeWay {X[:first].shape}", partial(model.fit, X[:first]), _describe)
    bench.measure("ThreeWay, 1% more rows", lambda: copy.copy(model).partial_fit(X[first:]), _describe)
