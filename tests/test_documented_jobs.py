import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from tests.cli.running import printed_facts

PAGE = (Path(__file__).parents[1] / "docs" / "jobs.md").read_text()


def test_the_three_jobs_run_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, reports = {}, []

    for language, block in re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL):
        if language == "python":
            exec(block, names)
        else:
            reports += [printed_facts(*shlex.split(line, comments=True)[1:]) for line in block.splitlines()]

    assert [report["Clusters"] for report in reports] == ["8", "3", "3", "6", "6", "7"]
    assert pd.read_csv("hotspots.csv")["extent"].max() <= 0.5
    assert "of the fitted rows 1.0%" in reports[4]["Noise"]
    assert reports[5]["Matched"] == "6 keep their numbers from topics.npz; new: 6"
    assert np.load("labels.npy").max() == 6
