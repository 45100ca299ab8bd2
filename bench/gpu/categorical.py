"""The categorical methods on codes that are on the device, each against the CPU's labels."""

from functools import partial

import peakwise as pw

from ..suite.categorical import mixed, planted
from .harness import agreement_with_cpu


def run(bench):
    n_rows = 300 if bench.is_rehearsal else 5_000_000
    codes, (numbers, categorical, _) = planted(n_rows, 20, 5)[0], mixed(n_rows, 20, 10)
    jobs = [(model, codes) for model in (pw.HCAS(), pw.KModes(5), pw.MNIG(5))]
    jobs.append((pw.ROCK(5), codes[:1_000_000]))
    jobs.append((pw.KPrototypes(10, categorical=categorical, n_init=2, random_state=0), numbers))
    for model, X in jobs:
        fit = partial(model.set_params(device="cuda").fit_predict, bench.gpu.cupy.asarray(X))
        bench.measure(f"{type(model).__name__} {X.shape}", fit, partial(agreement_with_cpu, model, X))
