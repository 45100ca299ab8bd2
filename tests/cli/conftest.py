from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def blobs(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> pd.DataFrame:
    """Two far blobs, also saved as in.csv in the current folder."""
    monkeypatch.chdir(tmp_path)
    side = np.arange(400) % 2
    X = np.random.default_rng(0).normal(size=(400, 2)).round(4) + 64 * side[:, None]
    frame = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "kind": np.array(["near", "far"])[side]})
    frame.to_csv("in.csv", index=False)
    return frame
