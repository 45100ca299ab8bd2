"""Whole `peakwise cluster` processes, file to file: beside the fit alone, and beside a Polars script."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from suite.data import mixture

import peakwise as pw

from .timing import race

_SCRIPT = """
import polars as pl, peakwise as pw
table = pl.read_{kind}("in.{ending}")
X = table["v"].cast(pl.Array(pl.Float32, {width})).to_numpy() if "v" in table else table.to_numpy(order="c")
table.with_columns(cluster=pw.KMeans(8, random_state=0).fit(X).labels_).write_{kind}("script.{ending}")
"""


def python(folder, *arguments):
    return partial(subprocess.run, [sys.executable, *arguments], cwd=folder, check=True, capture_output=True)


def command(folder, ending, *options):
    return python(folder, "-m", "peakwise", "cluster", f"in.{ending}", "-o", f"out.{ending}", *options)


def beside_the_fit(model, *options):
    X = mixture(10_000_000, 3)[0]
    with TemporaryDirectory() as folder:
        pl.DataFrame(X).write_parquet(Path(folder, "in.parquet"))
        ours, theirs, *_ = race(command(folder, "parquet", *options), lambda: model().fit(X).n_clusters_)
    return ours, "the library's fit", theirs, f"{ours / theirs:.2f} times the fit"


def beside_a_script(ending, n_rows, width, as_list=False):
    X, kind = mixture(n_rows, width, 8)[0], "ndjson" if ending == "jsonl" else ending
    with TemporaryDirectory() as folder:
        getattr(pl.DataFrame({"v": X} if as_list else X), f"write_{kind}")(Path(folder, f"in.{ending}"))
        script = python(folder, "-c", _SCRIPT.format(kind=kind, ending=ending, width=width))
        ours, theirs, *_ = race(command(folder, ending, "--method", "kmeans", "-k", "8"), script)
    return ours, "Polars and the library", theirs, "whole processes"


JOBS = {
    "command, 10M x 3 Parquet": partial(beside_the_fit, pw.DensityPeaks),
    "command, k-means, 10M x 3 Parquet": partial(beside_a_script, "parquet", 10_000_000, 3),
    "command, k-means, 5k x 2,000 Parquet": partial(beside_a_script, "parquet", 5000, 2000),
    "command, k-means, 50k lists of 384, Parquet": partial(beside_a_script, "parquet", 50_000, 384, True),
    "command, k-means, 500k x 3 JSON Lines": partial(beside_a_script, "jsonl", 500_000, 3),
}
