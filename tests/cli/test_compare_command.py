from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score

import peakwise as pw
from bench.suite.data import mixture
from peakwise.registry import VARIANTS
from peakwise_kernels.cpu.backend import CpuBackend
from tests.cli.running import run_peakwise


@pytest.fixture
def points(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, truth = mixture(600, 2, 12)
    X = X.astype(float)
    pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "kind": truth}).to_parquet("in.parquet")
    return X, truth


def compare(arguments):
    result = run_peakwise("compare", *arguments.split())
    assert (result.exit_code, result.stderr) == (0, "")
    facts, table = result.stdout.split("\n\n")
    headings, *rows = (line.split() for line in table.splitlines())
    return facts, {row[0]: dict(zip(headings, row, strict=False)) for row in rows}


def test_each_row_has_the_scores_of_a_fit_alone(points):
    X, truth = points
    models = {
        "density-peaks": pw.DensityPeaks(12),
        "snn-dpc": pw.variants.SNNDPC(12),
        "lgd": pw.variants.LGD(12, threshold=0.7),
        "adpc-knn": pw.variants.ADPCKNN(),
        "kmeans": pw.KMeans(12, random_state=0),
    }

    facts, rows = compare(f"in.parquet --methods {','.join(models)} -k 12 --threshold 0.7 --truth kind")

    assert "shared by 4 methods" in facts
    for name, model in models.items():
        labels = model.fit_predict(X)
        assert rows[name]["Clusters"] == str(model.n_clusters_)
        assert rows[name]["ARI"] == f"{adjusted_rand_score(truth, labels):.4f}"
        assert rows[name]["Silhouette"] == f"{silhouette_score(X, labels):.4f}"


def test_neighbours_are_searched_once_after_a_rehearsal_and_the_time_is_shown(points, monkeypatch):
    shapes, search = [], CpuBackend.neighbors

    def recorded(self, index, k, **options):
        shapes.append((len(index.order), k))
        return search(self, index, k, **options)

    monkeypatch.setattr(CpuBackend, "neighbors", recorded)

    _, rows = compare("in.parquet --methods ndpc,fastdpeak,density-peaks,kmeans -k 3 --columns x,y")

    assert [n_rows for n_rows, _ in shapes] == [300, 600]
    assert shapes[1] == (600, 24)
    assert [row.get("Graph", " ")[0] for row in rows.values()] == list("+++ ")


def test_a_method_that_is_defined_on_exact_lists_gets_no_others(points, monkeypatch):
    def as_if_approximate(*arguments, **options):
        graph = pw.knn_graph(*arguments, **options)
        graph.neighbors_ = options["neighbors"].replace("auto", "approximate")
        return graph

    monkeypatch.setattr("peakwise.cli.side_by_side.knn_graph", as_if_approximate)

    _, rows = compare("in.parquet --methods fastdpeak,ndpc,fastdp --columns x,y")

    assert ["Graph" in row for row in rows.values()] == [False, True, True]


def test_a_method_for_few_rows_and_one_that_warns_stop_no_other(points, monkeypatch):
    monkeypatch.setattr("peakwise.peaks.variants.rdpc_dss.MAX_ROWS", 500)

    facts, rows = compare("in.parquet --methods rdpc-dss,tomato,ndpc -k 200 --columns x,y")

    assert list(rows) == ["tomato", "ndpc"]
    assert "rdpc-dss: RDPCDSS keeps all paths" in facts
    assert "tomato: -k is 200" in facts


def test_progress_names_the_method(points, monkeypatch):
    stages = set()
    monkeypatch.setattr(
        "peakwise.cli.side_by_side.reporter",
        lambda _: nullcontext(lambda stage, done, total: stages.add(stage)),
    )

    compare("in.parquet --methods dpc --columns x,y")

    assert "dpc: density" in stages


def test_a_method_that_cannot_run_is_reported_and_the_others_do(points):
    facts, rows = compare("in.parquet --methods variants --columns x,y")

    assert set(VARIANTS) - set(rows) == {"lgd", "ndpc-ac"}
    assert "lgd: LGD cannot find the number of clusters" in facts


def test_categorical_methods_are_compared_too(points):
    values = np.repeat([list("abc"), list("xyz")], 20, axis=0)
    pd.DataFrame(values, columns=["p", "q", "kind"]).to_csv("text.csv", index=False)

    _, rows = compare("text.csv --methods hcas,kmodes -k 2 --truth kind")

    assert [row["ARI"] for row in rows.values()] == ["1.0000"] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--methods dpc,snn", "no method"),
        ("--methods dpc,hcas", "with each other"),
        ("--methods dpa -k 3", "none of these methods takes --n-clusters"),
        ("--methods lgd", "Give -k"),
    ],
)
def test_mistakes_are_usage_errors(points, arguments, message):
    result = run_peakwise("compare", "in.parquet", *arguments.split())

    assert result.exit_code == 2
    assert message in result.stderr
