"""`peakwise cluster` as a user runs it: a fresh process that imports, reads, fits and writes."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from sklearn.metrics import adjusted_rand_score
from suite.data import mixture
from suite.startup import run_command

import peakwise as pw

from .timing import timed

_SKLEARN, _POLARS = "pandas and scikit-learn", "Polars and the library"
_SCRIPTS = {
    _SKLEARN: """
import sys, pandas as pd, sklearn.cluster
table = pd.read_{kind}(sys.argv[1])
table["cluster"] = sklearn.cluster.KMeans(8, random_state=0).fit_predict(table)
table.to_{kind}(sys.argv[2], index=False)
""",
    _POLARS: """
import sys, polars as pl, peakwise as pw
table = pl.read_{kind}(sys.argv[1])
X = table["v"].cast(pl.Array(pl.Float32, {width})).to_numpy() if "v" in table else table.to_numpy(order="c")
table.with_columns(cluster=pw.KMeans(8, random_state=0).fit(X).labels_).write_{kind}(sys.argv[2])
""",
}


def best_of_two(*calls):
    """The first round warms the caches. Whole processes take too long for more."""
    return map(min, zip(*([timed(call)[0] for call in calls] for _ in range(2)), strict=True))


def against_the_fit(n_rows):
    X, model = mixture(n_rows, 3)[0], pw.DensityPeaks(device="cpu")
    with TemporaryDirectory() as folder:
        source, output = Path(folder, "in.parquet"), Path(folder, "out.parquet")
        pl.DataFrame(X).write_parquet(source)
        command = partial(run_command, "cluster", source, "-o", output, "--device", "cpu")
        ours, theirs = best_of_two(command, partial(model.fit, X))
        n_different = (pl.read_parquet(output)["cluster"].to_numpy() != model.labels_).sum()
    note = f"{ours / theirs:.2f} times as long, {n_different} labels differ"
    return ours, "the library's fit", theirs, note


def against_a_script(peer, kind, n_rows, width, as_list=False):
    X, truth = mixture(n_rows, width, 8)
    with TemporaryDirectory() as folder:
        source, *outputs = (Path(folder, f"{name}.{kind}") for name in ("in", "ours", "theirs"))
        getattr(pl.DataFrame({"v": X} if as_list else X), f"write_{kind}")(source)
        options = "-o", outputs[0], "--method", "kmeans", "-k", 8, "--device", "cpu"
        script = [sys.executable, "-c", _SCRIPTS[peer].format(kind=kind, width=width), source, outputs[1]]
        ours, theirs = best_of_two(
            partial(run_command, "cluster", source, *options), partial(subprocess.check_call, script)
        )
        read = getattr(pl, f"read_{kind}")
        scores = [adjusted_rand_score(truth, read(output)["cluster"]) for output in outputs]
    return ours, peer, theirs, "ARI {:.3f} against {:.3f}".format(*scores)


_SCRIPTED = {
    "1k x 3, CSV": (_SKLEARN, "csv", 1000, 3),
    "1M x 3, CSV": (_SKLEARN, "csv", 1_000_000, 3),
    "10M x 3, Parquet": (_POLARS, "parquet", 10_000_000, 3),
    "5k x 2,000, Parquet": (_POLARS, "parquet", 5000, 2000),
    "50k lists of 384, Parquet": (_POLARS, "parquet", 50_000, 384, True),
    "500k x 3, JSON Lines": (_POLARS, "ndjson", 500_000, 3),
}
JOBS = {
    "command, density peaks, 10M x 3, Parquet": partial(against_the_fit, 10_000_000),
    **{f"command, k-means, {name}": partial(against_a_script, *job) for name, job in _SCRIPTED.items()},
}
