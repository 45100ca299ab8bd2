"""Pipes, the options for reading CSV, and output for the spreadsheet that the input came from."""

import gzip
import os

import numpy as np
import pytest
from typer.testing import CliRunner

from peakwise.cli.app import app
from peakwise.io.reader import open_table
from peakwise.io.writer import LabelWriter

ROWS = "".join(f"00{row % 7};{row % 2 * 9},{row};1.00{row % 2 * 9},{row % 5}\n" for row in range(1, 41))
TEXT = f"code;x;größe\n{ROWS}"


def run(*arguments, stdin=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.skipif(os.name == "nt", reason="needs /dev/fd")
def test_every_command_reads_pipes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text(TEXT, encoding="utf-8")
    run("cluster", "in.txt", "-k", 2, "--columns", "x,größe", "-o", "file.csv", "--save", "model.npz")
    expected, report = (tmp_path / "file.csv").read_bytes(), f"Report\n\n{TEXT}Total;1;2\n".encode()
    reading, writing = os.pipe()
    os.write(writing, gzip.compress(report))
    os.close(writing)

    run("cluster", f"/dev/fd/{reading}", "-k", 2, "--columns", "x,größe", "-o", "cluster.csv")
    run("predict", "model.npz", "-", "-o", "predict.csv", stdin=report)
    run("cut", "model.npz", "-", "-k", 2, "-o", "cut.csv", stdin=report)
    os.close(reading)

    assert [line.rpartition(";")[0] for line in expected.decode().splitlines()] == TEXT.splitlines()
    for command in ("cluster", "predict", "cut"):
        assert (tmp_path / f"{command}.csv").read_bytes() == expected
    assert "40 rows" in run("score", "-", stdin=expected)
    assert "40 rows" in run("compare", "-", "--methods", "kmeans", "-k", 2, stdin=report)


def test_the_options_reach_the_reader():
    text = "a title\nx@t\nfeet@-\n1,500@'ö@'\n2,500@b\nthe end\n".encode("cp1252")
    options = "--separator @ --decimal comma --quote single --header --units --skip 1 --skip-footer 1"

    printed = run("stream", "-k", 1, *options.split(), "--encoding", "cp1252", stdin=text)

    assert printed == "\ufeffx;t;cluster\n1,500;ö@;0\n2,500;b;0\n"


@pytest.mark.parametrize("option", ["--separator=ab", "--decimal=;", "--encoding=rot13", "--quote=`"])
def test_a_wrong_option_is_a_usage_error(option):
    assert CliRunner().invoke(app, ["score", "-", option]).exit_code == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\ufeffx;t\n1,50;007\n", "\ufeffx;t;cluster;strength\n1,50;007;0;0,25\n"),
        ("x\tt\n1,50\t007\n", "x;t;cluster;strength\n1,50;007;0;0,25\n"),
        ('x,t\n"1,50",007\n', 'x,t,cluster,strength\n"1,50",007,0,"0,25"\n'),
        ("x  t\n1.50  007\n", "x,t,cluster,strength\n1.50,007,0,0.25\n"),
    ],
)
def test_output_opens_in_the_same_spreadsheet(tmp_path, text, expected):
    (source := tmp_path / "in.csv").write_text(text, encoding="utf-8")
    writer = LabelWriter(open_table(source), tmp_path / "out.csv", clustered=[0], extra_names=["strength"])

    writer.write(np.array([0]), {"strength": np.array([0.25])})

    assert (tmp_path / "out.csv").read_text(encoding="utf-8") == expected


def test_parquet_output_holds_the_numbers(tmp_path):
    (source := tmp_path / "in.csv").write_text("x;y\n" + "1;2\n" * 300 + "1.234,5;007\n")

    LabelWriter(open_table(source), tmp_path / "out.parquet", clustered=[0, 1]).write(np.zeros(301, int))

    assert open_table(tmp_path / "out.parquet").fetch("FROM source OFFSET 300") == [(1234.5, "007", 0)]
