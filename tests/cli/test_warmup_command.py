import sys

import pytest
import typer
from typer.testing import CliRunner

from peakwise.cli.commands.warmup import warmup
from peakwise.warmup.trials import warm
from tests.guests import UNPRIVILEGED, hand_over, run_script

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs capabilities")

WARMUP = """
import os, typer
from peakwise.cli.commands.warmup import warmup
os.umask(0o077)
typer.run(warmup)
"""
LARGE_JOBS = """
import sys, warnings, numpy as np
from numba.core import event
from peakwise.registry import method_class

warnings.simplefilter("ignore")
random = np.random.default_rng(1)
with event.install_recorder("numba:compile") as compiled:
    for name in sys.argv[1].split(","):
        for n_rows, n_columns in [(40, 1), (70_000, 3), (6000, 40), (4000, 300)]:
            X = random.normal(size=(n_rows, n_columns)) + random.integers(9, size=(n_rows, 1))
            X = X.astype(np.float32)
            X.flags.writeable = n_columns != 3
            method = method_class(name)
            method().fit(X).predict(X[:9])
            if hasattr(method(), "neighbors"):
                method(neighbors="approximate").fit(X)
print(sorted({str(record.data["dispatcher"]) for _, record in compiled.buffer}))
"""


@on_linux
@pytest.mark.parametrize(
    "methods",
    ["bisecting-kmeans", pytest.param("density-peaks,kmeans,dbscan,three-way", marks=pytest.mark.slow)],
)
def test_another_user_compiles_nothing_from_the_read_only_cache(tmp_path, methods):
    cache = tmp_path / "cache"

    printed = run_script(WARMUP, "--methods", methods, "--dtypes", "float32", NUMBA_CACHE_DIR=cache)
    hand_over(cache)

    assert f"Cache     {cache}\n" in printed
    assert f"Compiled  {len(list(cache.rglob('*.nbc')))} new CPU kernels" in printed or "," in methods
    assert run_script(UNPRIVILEGED + LARGE_JOBS, methods, NUMBA_CACHE_DIR=cache) == "[]\n"


def run(*arguments):
    app = typer.Typer()
    app.command()(warmup)
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("option", "choice"), [("--methods", "kmeans"), ("--dtypes", "float64"), ("--metrics", "cosine")]
)
def test_an_unknown_name_is_refused_with_the_choices(option, choice):
    result = run(option, "nothing")

    assert result.exit_code == 2
    assert f"{option} has" in result.stderr
    assert choice in result.stderr


def test_a_cache_folder_that_cannot_be_made_is_an_error(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", folder := str(tmp_path / "file" / "cache"))
    monkeypatch.setattr("numba.config.CACHE_DIR", folder)

    result = run()

    assert result.exit_code == 1
    assert "cannot be written to" in result.stderr


def test_a_method_without_the_metric_is_passed_over():
    assert not warm("three-way", "float32", "manhattan", "cpu")
    assert not warm("kmeans", "float32", "manhattan", "cpu")
