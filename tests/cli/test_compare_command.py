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


def test_neighbours_are_searched_once(points, monkeypatch):
    lengths, search = [], CpuBackend.neighbors
    monkeypatch.setattr(
        CpuBackend,
        "neighbors",
        lambda self, index, k, **options: lengths.append(k) or search(self, index, k, **options),
    )

    compare("in.parquet --methods ndpc,fastdpeak,density-peaks -k 3 --columns x,y")

    assert lengths == [24]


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
        ("--methods lgd", "Give n_clusters"),
    ],
)
def test_mistakes_are_usage_errors(points, arguments, message):
    result = run_peakwise("compare", "in.parquet", *arguments.split())

    assert result.exit_code == 2
    assert message in result.stderr
