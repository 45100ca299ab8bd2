"""`peakwise cluster` as a user runs it: a fresh process that imports, reads, fits and writes."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from suite.data import mixture
from suite.startup import run_command

import peakwise as pw

from .timing import race

_SCRIPT = """
import sys
import pandas as pd
from sklearn.cluster import KMeans
table = pd.read_{0}(sys.argv[1])
table["cluster"] = KMeans(30, random_state=0).fit_predict(table)
table.to_{0}(sys.argv[2], index=False)
"""


def against_the_fit(n_rows):
    X = mixture(n_rows, 3)[0]
    with TemporaryDirectory() as folder:
        source, output = Path(folder, "in.parquet"), Path(folder, "out.parquet")
        pd.DataFrame(X, columns=list("xyz")).to_parquet(source)
        command = partial(run_command, "cluster", source, "-o", output, "--device", "cpu")
        ours, theirs, _, labels = race(command, partial(pw.DensityPeaks(device="cpu").fit_predict, X))
        n_different = np.count_nonzero(pd.read_parquet(output)["cluster"] != labels)
    return (
        ours,
        "the library's fit",
        theirs,
        f"{ours / theirs:.2f} times as long, {n_different} labels differ",
    )


def against_a_script(n_rows, ending):
    X, truth = mixture(n_rows, 3)
    with TemporaryDirectory() as folder:
        source, *outputs = (Path(folder, f"{name}.{ending}") for name in ("in", "ours", "theirs"))
        getattr(pd.DataFrame(X, columns=list("xyz")), f"to_{ending}")(source, index=False)
        options = ["-o", outputs[0], "--method", "kmeans", "-k", 30, "--device", "cpu"]
        script = [sys.executable, "-c", _SCRIPT.format(ending), source, outputs[1]]
        ours, theirs, _, _ = race(
            partial(run_command, "cluster", source, *options), partial(subprocess.check_call, script)
        )
        read = getattr(pd, f"read_{ending}")
        scores = [adjusted_rand_score(truth, read(output)["cluster"]) for output in outputs]
    return ours, "pandas and scikit-learn", theirs, "ARI {:.3f} against {:.3f}".format(*scores)


JOBS = {
    "command, density peaks, 10M x 3, Parquet": partial(against_the_fit, 10_000_000),
    "command, k-means, 1k x 3, CSV": partial(against_a_script, 1000, "csv"),
    "command, k-means, 1M x 3, CSV": partial(against_a_script, 1_000_000, "csv"),
    "command, k-means, 10M x 3, Parquet": partial(against_a_script, 10_000_000, "parquet"),
}
