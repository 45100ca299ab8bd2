import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

import peakwise as pw
from peakwise.cli.commands.demo_points import demo_points
from peakwise_kernels import describe_devices
from tests.cli.running import run_peakwise


def test_version() -> None:
    assert run_peakwise("--version").stdout == f"peakwise {pw.__version__}\n"


def test_info_describes_the_cpu() -> None:
    assert describe_devices()["cpu"] in run_peakwise("info").stdout


def test_help_imports_nothing_heavy() -> None:
    command = [sys.executable, "-X", "importtime", "-m", "peakwise", "cluster", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "sklearn", "duckdb", "matplotlib"}


def test_tables_need_neither_pandas_nor_pyarrow(tmp_path: Path) -> None:
    (tmp_path / "a.csv").write_text("x,name\n1,a\n")
    code = """
import sys
sys.modules["pandas"] = sys.modules["pyarrow"] = None
from pathlib import Path
from peakwise.io.reader import open_table
from peakwise.io.writer import LabelWriter
for source, output in [("a.csv", "b.parquet"), ("b.parquet", "c.csv")]:
    table = open_table(Path(source))
    table.numbers([0])
    LabelWriter(table, Path(output), clustered=[0]).write(table.classes(1))
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "c.csv").read_text() == "x,name,cluster,cluster_2\n1,a,0,0\n"


def test_demo_clusters_with_the_defaults_and_draws(tmp_path: Path) -> None:
    result = run_peakwise("demo", "--rows", 20_000, "-o", tmp_path / "demo.png")
    assert f"Clusters  {pw.DensityPeaks().fit(demo_points(20_000)).n_clusters_}\n" in result.stdout
    is_coloured = np.ptp(imread(tmp_path / "demo.png")[..., :3], axis=2) > 0.1
    assert is_coloured.mean() > 0.02


def test_demo_refuses_an_unknown_picture_format(tmp_path: Path) -> None:
    result = run_peakwise("demo", "-o", tmp_path / "demo.csv")
    assert result.exit_code == 2
    assert ".png" in result.stderr


def test_demo_says_how_to_get_matplotlib(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "peakwise.plot", raising=False)
    monkeypatch.delitem(vars(pw), "plot", raising=False)
    result = run_peakwise("demo", "-o", tmp_path / "demo.png")
    assert result.exit_code == 2
    assert 'pip install ".[plot]"' in result.stderr


def test_a_job_loads_no_library_that_it_does_not_use() -> None:
    code = """
import gc, sys
from peakwise.cli.starting import load_libraries
load_libraries()
assert gc.isenabled() and not {"pandas", "scipy.stats"} & set(sys.modules)
import pandas
from sklearn.utils import fixes
assert pandas.__file__ and getattr(fixes, "pd", pandas).DataFrame is pandas.DataFrame
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_summary_that_is_cut_short_is_no_success_even_unbuffered() -> None:
    code = """
from peakwise.cli import app, facts, main
app.app.command("long")(lambda: facts.print_facts([facts.Fact("Long", "a" * 2_000_000)]))
main()
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-u", "-c", code, "long"], **pipes) as process:
        assert process.stdout.read(4) == b"Long"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("in.csv", "peakwise cluster 'in.csv'"),
        ("cluster in.csv out.csv", "goes after -o"),
        ("cluster in.csv --eps 3", "it is for --method dbscan"),
        ("cluster in.csv --save -", "takes the name of a file"),
        ("predict in.csv model.npz", "the model comes first"),
    ],
)
def test_a_newcomers_mistake_is_told_the_way(blobs, command: str, message: str) -> None:
    result = run_peakwise(*command.split())
    assert result.exit_code == 2
    assert message in " ".join(result.stderr.replace("│", "").split())
