import io
import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

import peakwise as pw
from peakwise.cli.app import app
from peakwise.cli.streaming import batches, journal
from peakwise.registry import STREAM_METHODS, method_class
from tests.cli.running import printed_facts, run_peakwise
from tests.stream.definitions import blobs, far_centers

RESUMABLE = ["--chunk-size", "100", "-o", "out.csv", "--checkpoint", "state.npz", "--checkpoint-every", "0"]


class Killed(BaseException):
    pass


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """Clusters that jump halfway, beside text that needs quotes. They are read in small, odd batches."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(batches, "_VALUES_PER_BATCH", 4 * 270)
    X = np.vstack([blobs(far_centers(8, 3, seed), 525)[0] for seed in range(2)]).round(3)
    frame = pd.DataFrame(X, columns=["x", "y", "z"]).assign(note=np.resize(["a", 'b,0\n"c"', "d,e"], len(X)))
    frame.to_csv("in.csv", index=False)
    return frame


def numbers(frame):
    return frame[["x", "y", "z"]].to_numpy()


def unbroken(*options):
    return run_peakwise("stream", "in.csv", "--chunk-size", 100, *options).stdout_bytes


def refusal(*arguments):
    """The message, once it is clear that no file was changed."""
    files = {path: path.read_bytes() for path in Path().iterdir()}
    result = run_peakwise("stream", *arguments)
    assert result.exit_code in (1, 2)
    assert {path: path.read_bytes() for path in files} == files
    return result.stderr


@pytest.mark.parametrize(("method", "chunk_size"), list(zip(STREAM_METHODS, [600, 100, 270], strict=True)))
def test_the_rows_get_the_librarys_labels(rows, method, chunk_size):
    options = "--method", method, "--chunk-size", chunk_size, "--decay", 0.3, "--save", "model.npz"

    facts = printed_facts("stream", "in.csv", "-o", "out.csv", *options)

    model = method_class(method)(chunk_size=chunk_size, decay=0.3).fit(numbers(rows))
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), rows.assign(cluster=model.labels_.astype(int)))
    assert_array_equal(pw.load("model.npz").predict(numbers(rows)), model.predict(numbers(rows)))
    assert (facts["Input"], facts["Left out"]) == ("in.csv: 1,050 rows", "note (text)")


def test_standard_input_and_other_formats_give_the_same_labels(rows):
    rows.to_parquet("in.parquet")
    np.save("in.npy", numbers(rows))
    piped = CliRunner().invoke(app, ["stream", "--chunk-size", "100"], input=Path("in.csv").read_bytes())

    assert piped.stdout_bytes == unbroken()
    assert "standard input: 1,050 rows" in piped.stderr
    for source in ("in.parquet", "in.npy"):
        result = run_peakwise("stream", source, "--chunk-size", 100, "--labels-only")
        assert result.stdout_bytes == unbroken("--labels-only")


def test_at_once_labels_each_later_chunk_before_learning_from_it(rows):
    chunks = np.split(numbers(rows), range(100, 1050, 100))
    model = pw.CWStream().partial_fit(chunks[0])
    expected = [model.labels_]
    for chunk in chunks[1:]:
        expected.append(model.predict(chunk))
        model.partial_fit(chunk)

    assert_array_equal(pd.read_csv(io.BytesIO(unbroken("--at-once")))["cluster"], np.concatenate(expected))


def test_columns_are_scaled_by_the_first_chunk_on_request(rows):
    rows["y"] *= 1000
    rows.rename(columns={"y": "grams"}).to_csv("in.csv", index=False)
    X, first = numbers(rows), numbers(rows)[:400]
    options = "stream", "in.csv", "--chunk-size", 400, "-o", "out.csv", "--overwrite"

    assert "--scale auto" in printed_facts(*options)["Note"]
    assert printed_facts(*options, "--scale", "auto")["Scaling"].startswith("standard")

    model = pw.CWStream(chunk_size=400).fit((X - first.mean(axis=0)) / first.std(axis=0))
    assert_array_equal(pd.read_csv("out.csv")["cluster"], model.labels_)


@pytest.mark.parametrize("scale", ["none", "minmax"])
def test_predict_finds_a_saved_streams_columns_scaling_and_numbers(rows, scale):
    options = "--method", "hpstream", "--chunk-size", 600, "--columns", "z,x", "--scale", scale
    printed_facts("stream", "in.csv", "-o", "out.csv", "--save", "model.npz", *options)

    facts = json.loads(run_peakwise("predict", "model.npz", "in.csv", "-o", "new.csv", "--json").stdout)

    X = rows[["z", "x"]].to_numpy()
    X = (X - X[:600].min(axis=0)) / np.ptp(X[:600], axis=0) if scale == "minmax" else X
    expected = pw.HPStream(chunk_size=600).fit(X).predict(X)
    assert expected.max() >= 8
    assert_array_equal(pd.read_csv("new.csv")["cluster"], expected)
    assert facts["n_rows"] == len(X)
    assert facts["sizes"] == [(expected == number).sum() for number in facts["cluster_numbers"]]


@pytest.mark.parametrize("options", [[], ["--at-once", "--scale", "standard"]])
def test_a_run_resumes_after_dying_within_any_write(rows, monkeypatch, options):
    expected, write = unbroken(*options), journal.GrowingFile.write
    for limit in [9, 11_500, 23_111, len(expected) - 1]:

        def die_at_the_limit(file, text, limit=limit):
            if file.mark.length + len(text) > limit:
                write(file, text[: max(limit - file.mark.length, 0)])
                raise Killed
            write(file, text)

        monkeypatch.setattr(journal.GrowingFile, "write", die_at_the_limit)
        monkeypatch.setattr(batches, "_VALUES_PER_BATCH", 4 * (170 + limit % 300))
        with pytest.raises(Killed):
            run_peakwise("stream", "in.csv", *RESUMABLE, *options)
        assert Path("out.csv").read_bytes() == expected[:limit]
    monkeypatch.setattr(journal.GrowingFile, "write", write)

    for _ in range(2):  # a finished run may be repeated
        assert "Resumed" in printed_facts("stream", "in.csv", *RESUMABLE, *options)
        assert Path("out.csv").read_bytes() == expected


@pytest.mark.parametrize("options", [[], ["--at-once"]])
def test_skipped_rows_keep_their_place_in_json_lines_across_a_resume(rows, options):
    options = ["--missing", "skip", *RESUMABLE, "-o", "out.jsonl", *options]
    gaps = [0, 99, 100, *range(260, 560), 1049]
    rows.drop(index=gaps).to_csv("in.csv", index=False)
    expected = pd.read_csv(io.BytesIO(unbroken(*options[12:])))["cluster"]
    rows.loc[gaps, "y"] = None
    rows[:830].to_json("in.jsonl", orient="records", lines=True)
    printed_facts("stream", "in.jsonl", *options)
    rows.to_json("in.jsonl", orient="records", lines=True)

    facts = json.loads(run_peakwise("stream", "in.jsonl", *options, "--json").stdout)

    written = pd.read_json("out.jsonl", lines=True)
    pd.testing.assert_frame_equal(written.drop(columns="cluster"), rows)
    assert_array_equal(written["cluster"].drop(index=gaps), expected)
    assert set(written["cluster"][gaps]) == {-1}
    assert (facts["n_rows"], facts["n_skipped"], facts["n_resumed"]) == (1050, 304, 500)


def test_a_run_on_float32_resumes_from_its_first_checkpoint(rows, monkeypatch):
    np.save("in.npy", numbers(rows).astype(np.float32))
    with monkeypatch.context() as patch:
        patch.setattr(journal.GrowingFile, "write", Mock(side_effect=Killed))
        with pytest.raises(Killed):
            run_peakwise("stream", "in.npy", *RESUMABLE)
    assert printed_facts("stream", "in.npy", *RESUMABLE)["Resumed"] == "after 0 rows"


def start(*options):
    return subprocess.Popen([sys.executable, "-m", "peakwise", "stream", *options], stdin=subprocess.PIPE)


def wait_for_output(process, n_bytes):
    while not (Path("out.csv").exists() and Path("out.csv").stat().st_size >= n_bytes):
        assert process.poll() is None
        time.sleep(0.001)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("shares", [[0.6], pytest.param(np.linspace(0.15, 0.85, 12), marks=pytest.mark.slow)])
def test_labels_come_while_a_pipe_is_open_and_survive_sigkill(rows, shares):
    text, expected = Path("in.csv").read_bytes(), unbroken("--method", "castream")
    options = [*RESUMABLE, "--method", "castream"]

    for share in shares:
        with start(*options) as process:
            process.stdin.write(text[: int(len(text) * share)])
            process.stdin.flush()
            wait_for_output(process, len(expected) * (share - 0.12))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        assert expected.startswith(Path("out.csv").read_bytes())

    assert CliRunner().invoke(app, ["stream", *options], input=text).exit_code == 0
    assert Path("out.csv").read_bytes() == expected


@pytest.mark.parametrize("n_rows", [30, 560, 600])
def test_input_that_ended_early_goes_on_as_if_it_had_not(rows, n_rows):
    rows[:n_rows].to_csv("start.csv", index=False)
    printed_facts("stream", "start.csv", *RESUMABLE)

    printed_facts("stream", "in.csv", *RESUMABLE)

    assert Path("out.csv").read_bytes() == unbroken()


def test_a_checkpoint_refuses_other_settings_input_and_output(rows):
    rows.assign(x=rows["x"].where(rows.index != 1020, 0)).to_csv("changed.csv", index=False)
    rows[:500].to_csv("short.csv", index=False)
    printed_facts("stream", "in.csv", *RESUMABLE)

    assert "--n-clusters 8, not 5" in refusal("in.csv", *RESUMABLE, "-k", 5)
    assert "--restart True, not False" in refusal("in.csv", *RESUMABLE, "--no-restart")
    assert "--method 'cw-stream'" in refusal("in.csv", *RESUMABLE, "--method", "hpstream")
    assert "--scale 'none', not 'log'" in refusal("in.csv", *RESUMABLE, "--scale", "log")
    assert "the columns" in refusal("in.csv", *RESUMABLE, "--columns", "x,y")
    assert "other input" in refusal("changed.csv", *RESUMABLE, "--overwrite")
    assert "other input" in refusal("short.csv", *RESUMABLE)
    assert "is not the checkpoint's output" in refusal("in.csv", *RESUMABLE, "-o", "short.csv")
    assert "is not at" in refusal("in.csv", *RESUMABLE, "-o", "new.csv")
    with Path("out.csv").open("a") as file:
        file.write("a note\n")
    assert "something other" in refusal("in.csv", *RESUMABLE)


def test_no_file_is_replaced_unasked(rows):
    Path("mine.csv").write_text("precious\n")
    pw.CWStream().save("model.npz")

    assert "--overwrite" in refusal("in.csv", "-o", "mine.csv")
    assert "--overwrite" in refusal("in.csv", "--save", "model.npz")
    assert "is the input file" in refusal("in.csv", "-o", "in.csv", "--overwrite")
    assert "a file each" in refusal("in.csv", "-o", "out.csv", "--checkpoint", "out.csv")
    for other in ("mine.csv", "model.npz"):
        assert "not a checkpoint" in refusal("in.csv", "-o", "out.csv", "--checkpoint", other, "--overwrite")
    printed_facts("stream", "in.csv", "-o", "mine.csv", "--overwrite", "--chunk-size", 100)
    assert Path("mine.csv").read_bytes() == unbroken()


@pytest.mark.skipif(sys.platform == "win32", reason="needs flock")
def test_two_runs_cannot_share_an_output(rows):
    other = journal.GrowingFile(Path("out.csv"), None)

    assert "another run" in refusal("in.csv", *RESUMABLE)
    other.close()


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["-o", "out.parquet"], "cannot be added"),
        (["--checkpoint", "state.npz"], "needs -o"),
        (["--method", "castream", "-k", 3], "does not take"),
        (["--m", 1], "m must be"),
    ],
)
def test_bad_options_are_explained(rows, options, problem):
    assert problem in refusal("in.csv", *options)


def test_a_bad_row_is_named_and_the_run_resumes_once_it_is_mended(rows):
    rows.assign(x=rows["x"].where(rows.index != 800)).to_csv("bad.csv", index=False)

    assert "row 801, column 'x'" in run_peakwise("stream", "bad.csv", *RESUMABLE).stderr.replace('"', "'")
    printed_facts("stream", "in.csv", *RESUMABLE)
    assert Path("out.csv").read_bytes() == unbroken()
