import gzip
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from peakwise.io import json_lines
from peakwise.io.columns import choose_columns
from peakwise.io.errors import DataError
from peakwise.io.features import feature_chunks, read_features
from peakwise.io.reader import open_table
from peakwise.io.writer import LabelWriter

LINES = [
    '{"x": 1.50, "y": 2, "code": "007", "big": 123456789012345678901234567890, "deep": {"a": [1, "b"]}}',
    '{"y":4,"x":3e0,"code":"010","big":1,"ok":true,"text":"a\\n\\"b\\", \\u00e9"}',
    '{"x": 5, "y": 18446744073709551615, "code": null, "deep": [1], "ok": false }',
]


def saved(folder: Path, lines: list[str], name: str = "a.jsonl") -> Path:
    (path := folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def objects(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_lines_go_out_as_they_came_in(tmp_path):
    text = "\ufeff" + "\r\n \r\n".join([*LINES, "{ }"])
    (source := tmp_path / "a[1]'.ndjson.gz").write_bytes(gzip.compress(text.encode()))
    table, labels = open_table(source), np.array([0, -1, 2, 3])

    LabelWriter(table, tmp_path / "whole.jsonl", clustered=[0, 1]).write(labels)
    with LabelWriter(table, tmp_path / "chunks.jsonl.gz", clustered=[0, 1]).chunks() as write:
        for chunk in table.chunks(3):
            write(chunk, labels[chunk.first_row :][: chunk.n_rows])

    expected = [f'{line[:-1]},"cluster":{label}}}' for line, label in zip(LINES, labels, strict=False)]
    assert (tmp_path / "whole.jsonl").read_text().splitlines() == [*expected, '{"cluster":3}']
    assert (
        gzip.decompress((tmp_path / "chunks.jsonl.gz").read_bytes())
        == (tmp_path / "whole.jsonl").read_bytes()
    )


def test_parquet_gets_the_types_that_change_no_value(tmp_path):
    LabelWriter(open_table(saved(tmp_path, LINES)), tmp_path / "b.parquet", clustered=[0]).write(np.arange(3))

    assert pq.read_table(tmp_path / "b.parquet").to_pydict() == {
        "x": [1.5, 3, 5],
        "y": [2, 4, 2**64 - 1],
        "code": ["007", "010", None],
        "big": ["123456789012345678901234567890", "1", None],
        "deep": ['{"a":[1,"b"]}', None, "[1]"],
        "ok": [None, True, False],
        "text": [None, 'a\n"b", é', None],
        "cluster": [0, 1, 2],
    }


def test_which_keys_are_numbers(tmp_path):
    row = {"x": 1, "code": "007", "quoted": "1.5", "ok": True, "tags": ["1", "2"], "deep": {}, "none": None}
    table = open_table(
        saved(tmp_path, [json.dumps(row)] * 300 + [json.dumps(row | {"late": 2.5, "later": "3.5"})])
    )

    choice = choose_columns(table)

    assert [table.names[column] for column in choice.used] == ["x", "quoted", "late", "later"]
    assert list(choice.left_out.values()) == ["text", "true or false", "list values", "objects", "empty"]
    assert table.numbers(choice.used)[-1].tolist() == [1, 1.5, 2.5, 3.5]


@pytest.mark.parametrize(("x", "expected"), [(1.5, [0]), ("1.5", [0, 1]), ("1", [0, 1])])
def test_whole_numbers_in_quotes_are_codes_unless_all_numbers_have_them(tmp_path, x, expected):
    table = open_table(saved(tmp_path, [json.dumps({"x": x, "n": "12", "code": "007"})]))
    assert choose_columns(table).used == expected


def test_any_key_is_only_a_name(tmp_path):
    keys = ["x", "X", "", "a.b", "a/b~", "$", "it's", '"); DROP', "line", "fields", "größe", "*"]
    row = {key: place + 0.5 for place, key in enumerate(keys)}
    table = open_table(saved(tmp_path, [json.dumps(row)]))
    assert dict(zip(table.names, table.numbers(range(len(keys)))[0], strict=True)) == row


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"x": "n/a", "y": 1}', "line 253, column 'x': 'n/a' is not a number"),
        ('{"x": true, "y": 1}', "line 253, column 'x': 'true' is not a number"),
        ('{"x": 1}', "line 253, column 'y': the value is missing"),
        ('{"x": 1, "y": 2},', "line 253 .* is not a JSON object"),
        ('{"x": 1,', "line 253 .* is not a JSON object"),
        ("[1, 2]", "line 253 .* is not a JSON object"),
        ('{"x": 1, "y": 2, "x": 3}', "line 253 .* has a key twice"),
    ],
)
def test_a_fault_is_named_by_its_line(tmp_path, line, message):
    source = saved(tmp_path, ["", *['{"x": 1, "y": 2}'] * 250, "", line, '{"x": 1, "y": 2}'])
    with pytest.raises(DataError, match=message):
        read_features(table := open_table(source), choose_columns(table).used)
    with pytest.raises(DataError, match=message):
        list(feature_chunks(open_table(source), [0, 1], 200))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b"\n", "no rows"),
        ("a.jsonl", b"{}\n", "no columns"),
        ("a.jsonl", '{"x": 1}'.encode("utf-16"), "line 1 .*UTF-8"),
        ("a.jsonl", b'{"a": 1, "b": 2}\n{"c": 3}', "more than 2 different keys"),
        ("a.jsonl.gz", gzip.compress(b'{"x": 1}\n')[:-4], "not a whole gzip file"),
    ],
)
def test_files_that_cannot_be_read(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(json_lines, "_MOST_KEYS", 2)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=message):
        open_table(tmp_path / name)


def test_other_formats_are_written_as_json(tmp_path):
    (tmp_path / "a.csv").write_text('x,"it\'s ""x""",zip\n1.50,a\\,007\n+2,,12\n')
    columns = {"x": np.float32([0.1, np.nan]), "deep": [{"a": [2**63 - 1]}, None], "t": ["a\nb", ""]}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    extras = {"sure": sparse.csr_array([[1, 0, 1], [0, 0, 0]]), "share": np.array([0.5, np.nan])}

    for name in ("csv", "parquet"):
        table, output = open_table(tmp_path / f"a.{name}"), tmp_path / f"{name}.jsonl"
        LabelWriter(table, output, clustered=[0], extra_names=list(extras)).write(np.arange(2), extras)

    first, second = {"cluster": 0, "sure": [0, 2], "share": 0.5}, {"cluster": 1, "sure": [], "share": None}
    assert objects(tmp_path / "csv.jsonl") == [
        {"x": 1.5, 'it\'s "x"': "a\\", "zip": "007"} | first,
        {"x": "+2", 'it\'s "x"': None, "zip": "12"} | second,
    ]
    assert objects(tmp_path / "parquet.jsonl") == [
        {"x": 0.1, "deep": {"a": [2**63 - 1]}, "t": "a\nb"} | first,
        {"x": None, "deep": None, "t": ""} | second,
    ]


def test_a_name_is_not_written_twice(tmp_path):
    (tmp_path / "a.csv").write_text("x,x\n1,2\n")
    with pytest.raises(DataError, match="2 columns are called 'x'"):
        LabelWriter(open_table(tmp_path / "a.csv"), tmp_path / "b.jsonl", clustered=[0])


def test_nan_inside_lists_and_objects_becomes_null(tmp_path):
    text = 'NaN, \\"-Infinity\x01NaN\\'
    columns = {"x": [1], "v": [[np.nan, 1, -np.inf]], "deep": [{"NaN": np.inf, "text": text}]}
    pq.write_table(pa.table(columns), source := tmp_path / "a.parquet")

    LabelWriter(open_table(source), tmp_path / "b.jsonl", clustered=[0]).write(np.arange(1))

    expected = {"x": 1, "v": [None, 1, None], "deep": {"NaN": None, "text": text}, "cluster": 0}
    assert objects(tmp_path / "b.jsonl") == [expected]
