"""The commands on embeddings and JSON Lines."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import peakwise as pw
from peakwise.cli import saved
from tests.cli.running import printed_facts, run_peakwise

FORMATS = {
    "parquet": (pd.read_parquet, pd.DataFrame.to_parquet),
    "jsonl": (
        lambda name: pd.read_json(name, lines=True, dtype=False, precise_float=True),
        lambda frame, name: frame.to_json(name, orient="records", lines=True),
    ),
}


def reported(*arguments):
    result = run_peakwise(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("ending", FORMATS)
def test_an_embedding_goes_through_every_command(blobs, ending):
    (read, write), source, output = FORMATS[ending], f"in.{ending}", f"out.{ending}"
    # Components that in a table would be rescaled, or taken for a flag.
    X = np.column_stack([blobs.x * 100, blobs.y, blobs.index % 3 == 0]).round(2)
    frame = pd.DataFrame({"code": "007", "year": blobs.index % 7, "v": X.tolist()})
    write(frame, source)
    model = pw.DensityPeaks().fit(X)

    facts = printed_facts("cluster", source, "-o", output, "--save", "model.npz")

    assert facts["Columns"].startswith("v ")
    assert "v[" not in str(facts)
    assert (
        read(output)
        .map(np.asarray)
        .map(str)
        .equals(frame.assign(cluster=model.labels_).map(np.asarray).map(str))
    )
    assert reported("score", output)["silhouette"] == pytest.approx(
        pw.metrics.silhouette_score(X, model.labels_)
    )
    for command, expected in {
        ("predict", "model.npz", source, "--memory", "50kB"): model.predict(X),
        ("cut", "model.npz", source, "-k", 1): model.cut(n_clusters=1),
    }.items():
        assert reported(*command, "-o", output)["columns"] == ["v"]
        assert_array_equal(read(output).cluster, expected)
    assert reported("stream", source, "--columns", "v", "-o", "out.csv")["columns"] == ["v"]
    assert_array_equal(pd.read_csv("out.csv").cluster, pw.CWStream().fit(X).labels_)


def test_predict_skips_rows_with_gaps_even_if_they_fill_a_chunk(blobs, monkeypatch):
    monkeypatch.setattr(saved, "rows_per_chunk", lambda *_: 100)
    printed_facts("cluster", "in.csv", "--save", "model.npz")
    labels = pw.load("model.npz").predict(blobs[["x", "y"]].to_numpy())
    gaps = [3, *range(100, 200)]
    blobs.loc[gaps, "x"], labels[gaps] = None, -1
    blobs.to_json("in.jsonl", orient="records", lines=True)
    command = "predict", "model.npz", "in.jsonl", "-o", "out.parquet"

    facts = reported(*command, "--missing", "skip", "--strength")

    written = pd.read_parquet("out.parquet")
    assert_array_equal(written.cluster, labels)
    assert_array_equal(np.flatnonzero(written.strength.isna()), gaps)
    assert (facts["n_rows"], facts["n_skipped"], facts["n_noise"]) == (400, 101, 0)
    assert "line 4, column 'x'" in run_peakwise(*command).stderr
