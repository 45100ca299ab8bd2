"""The published variants, at ten times the size at which the CPU is timed."""

from functools import partial

from peakwise.registry import VARIANTS

from ..suite.variants import N_ROWS, make_variant


def run(bench):
    for name in VARIANTS:
        n_rows = N_ROWS[name] if name == "rdpc-dss" else 10 * N_ROWS[name]
        fit = partial(
            make_variant(name, 1 if bench.is_rehearsal else 10, "cuda").fit, bench.points(n_rows, 2)[0]
        )
        bench.measure(f"{name}, {n_rows:,} x 2", fit, lambda model: f"{model.n_clusters_} clusters")
