import numpy as np
import pandas as pd

from tests.cli.running import facts_in
from tests.manual.pages import run_examples


def test_the_three_jobs_run_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    reports = list(map(facts_in, run_examples("jobs", {})))

    assert [report["Clusters"] for report in reports] == ["8", "3", "3", "6", "6", "7"]
    assert pd.read_csv("hotspots.csv")["extent"].max() <= 0.5
    assert "of the fitted rows 1.0%" in reports[4]["Noise"]
    assert reports[5]["Matched"] == "6 keep their numbers from topics.npz; new: 6"
    assert np.load("labels.npy").max() == 6
