import re

import numpy as np
import pandas as pd

from tests.manual.pages import examples_of, run_examples


def test_the_three_jobs_run_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    printed = run_examples(examples_of("jobs"), {})

    reports = [dict(re.split(" {2,}", line, maxsplit=1) for line in text.splitlines()) for text in printed]
    assert [report["Clusters"] for report in reports] == ["8", "3", "3", "6", "6", "7"]
    assert pd.read_csv("hotspots.csv")["extent"].max() <= 0.5
    assert "of the fitted rows 1.0%" in reports[4]["Noise"]
    assert reports[5]["Matched"] == "6 keep their numbers from topics.npz; new: 6"
    assert np.load("labels.npy").max() == 6
