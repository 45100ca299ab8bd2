"""The main job, through the library and the command of an installed Peakwise."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import peakwise as pw

CHECKOUT = Path(__file__).resolve().parents[1]
installed = Path(pw.__file__).parents[1]
assert installed.is_relative_to(sys.prefix), f"this Peakwise is from {installed}"

# The CUDA source and the report's templates are not Python, and this job would not miss them.
for package in (CHECKOUT / "engine" / "peakwise", CHECKOUT / "kernels" / "peakwise_kernels"):
    for path in package.rglob("*"):
        if path.is_file() and "__pycache__" not in path.parts:
            assert (installed / path.relative_to(package.parent)).is_file(), f"{path} is not installed"

truth = np.arange(6000) % 3
X = np.random.default_rng(0).normal(size=(len(truth), 2)) + np.take([[0, 0], [20, 0], [0, 20]], truth, axis=0)
labels = pw.DensityPeaks().fit_predict(X)
assert pw.metrics.adjusted_rand_score(truth, labels) > 0.99

np.savetxt("points.csv", X, delimiter=",", header="x,y", comments="")
command = [
    Path(sys.executable).with_name("peakwise"),
    "cluster",
    "points.csv",
    "-o",
    "labelled.csv",
    "--json",
]
assert json.loads(subprocess.check_output(command))["n_clusters"] == 3
assert np.array_equal(np.loadtxt("labelled.csv", delimiter=",", skiprows=1, usecols=2), labels)
print(f"Peakwise {pw.__version__} runs from {installed}")
