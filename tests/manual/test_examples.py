"""Every example in the manual runs. Those that assert something are right, too."""

import pytest
from distributed import LocalCluster

from tests.cuda.devices import use_emulator
from tests.manual import samples
from tests.manual.pages import PAGES, examples_of, run_examples

# The first three have tests of their own, which also look at the results. The last only names scripts.
_APART = ("jobs", "gpu", "scaling-out", "benchmarks")


@pytest.fixture
def names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples.write_files()
    return samples.variables() | {"__name__": __name__}


@pytest.mark.parametrize("page", [page for page in PAGES if examples_of(page) and page not in _APART])
def test_a_page_runs_as_written(page, names):
    printed = run_examples(examples_of(page), names)

    assert printed or "__builtins__" in names, "no example ran"


@pytest.mark.emulated
def test_the_gpu_page_runs_on_the_emulator(names, monkeypatch):
    use_emulator(monkeypatch)

    run_examples(examples_of("gpu"), names)

    assert names["model"].device_.startswith("cuda")


def test_the_dask_examples_run_on_a_local_cluster(names, tmp_path):
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, **options) as cluster:
        examples = [
            (language, block.replace("tcp://scheduler:8786", cluster.scheduler_address))
            for language, block in examples_of("scaling-out")
        ]
        try:
            run_examples(examples, names)
        finally:
            names["client"].close()

    assert names["model"].n_clusters_ == 3
    assert (tmp_path / "labelled.parquet").is_file()
