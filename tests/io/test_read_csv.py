import gzip
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from peakwise.io.columns import choose_columns
from peakwise.io.errors import DataError
from peakwise.io.features import read_features
from peakwise.io.reader import open_table

CLEAN_ROWS = [[1.5, 2], [3, -4], [5, 600]]


def read_csv_bytes(path: Path, content: bytes, has_header: bool | None = None):
    path.write_bytes(content)
    table = open_table(path, has_header=has_header)
    choice = choose_columns(table)
    return table, choice, read_features(table, choice.used)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(b"x,y\n1.5,2\n3,-4\n5,6e2", id="no last line end"),
        pytest.param(b"x,y\r\n1.5,2\r\n3,-4\r\n5,600\r\n", id="windows"),
        pytest.param(b"x,y\r1.5,2\r3,-4\r5,600\r", id="old mac"),
        pytest.param(b'\xef\xbb\xbf"x","y"\n"1.5","2"\n"3","-4"\n"5","600"\n', id="byte-order mark"),
        pytest.param(b"x;y\n1.5;2\n3;-4\n5;600\n", id="semicolons"),
        pytest.param(b"x\ty\n1.5\t2\n3\t-4\n5\t600\n", id="tabs"),
        pytest.param(b"x|y\n1.5|2\n3|-4\n5|600\n", id="bars"),
        pytest.param(b"x, y\n1.5, 2\n 3, -4 \n5, +600\n", id="spaces"),
        pytest.param(b"\n\nx,y\n1.5,2\n\n3,-4\n5,600\n\n", id="blank lines"),
        pytest.param(b",\r\nx,y\r\n1.5,2\r\n3,-4\r\n5,600\r\n,\r\n,\r\n", id="spreadsheet padding"),
        pytest.param(b"x,y,\n1.5,2,\n3,-4,\n5,600,\n", id="trailing separators"),
        pytest.param(b",x,y\n0,1.5,2\n1,3,-4\n2,5,600\n", id="pandas index"),
        pytest.param(b"ID,x,y\n7,1.5,2\n8,3,-4\n9,5,600\n", id="identifier"),
        pytest.param(b'x,y,note\n1.5,2,"a,\nb"\n3,-4,5" nail\n5,600,\n', id="free text"),
        pytest.param(b'"x\n(m)",y\n1.5,2\n3,-4\n5,600\n', id="wrapped heading"),
        pytest.param(b"x,y,d,m\n1.5,2,01.02.2020,2020_01\n3,-4,1/2/20,2020_02\n5,600,,\n", id="dates"),
        pytest.param(b'x, "y, m"\n1.5, 2\n3, -4\n5, 600\n', id="space before a quote"),
        pytest.param(b"x,y,text\n1.5,2," + b"a" * 200_000 + b"\n3,-4,b\n5,600,c\n", id="long text"),
        pytest.param(b"1.5,2\n3,-4\n5,600\n", id="no header"),
        pytest.param(b"\xef\xbb\xbf1.5,2,a\n3,-4,b\n5,600,c\n", id="no header, with text"),
    ],
)
def test_files_as_people_save_them_read_like_the_clean_one(tmp_path: Path, content: bytes) -> None:
    _, _, X = read_csv_bytes(tmp_path / "a.csv", content)
    assert_array_equal(X, np.array(CLEAN_ROWS), strict=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"x,y\n", "has no rows"),
        (b"x,y\na,b\n", r"no numeric column.*'x' \(text\)"),
        (b"x,y\n1,2\n3,n/a\n5,6\n", "row 2, column 'y': 'n/a' is not a number"),
        (b"x,y\n1,NA\n3,NA\n5,6\n", r"row 1, column 'y': 'NA' is not a number \(the first of 2"),
        (b"x,y\n1,2\n3,\n", "row 2, column 'y': the value is missing"),
        (b"x,y\n1,2\n,\n3,4\n", "row 2, column 'x': the value is missing"),
        (b"x\n1\n\n3\n", "row 2, column 'x': the value is missing"),
        (b"x,y\n1,2\nNaN,4\n", "row 2, column 'x': 'NaN' is not a finite number"),
        (b"x,y\n1,2\n3,1e999\n", "row 2, column 'y': '1e999' is not a finite number"),
        (b"x;y\n1;2,5\n3;4,5\n", "row 1, column 'y': '2,5' is not a plain number.*decimal comma"),
        (b"1,5;2,5\n3,5;4,5\n", "row 1, column 'column1': '1,5' is not a plain number"),
        (b'x,y\n1,"$1,200.50"\n3,15%\n', r"row 1, column 'y': '\$1,200.50' is not a plain number"),
        (b"x,y\nm,kg\n1,2\n3,4\n", "row 1, column 'x': 'm' is not a number.*units"),
        (b"x,y\n1,2\n3\n", r"line 3 \('3'\) has only 1 of the 2 fields"),
        (b"x,y\n1,2\n3,4,5\n6,7,8\n9,1,2\n", r"line 3 \('3,4,5'\) has more fields"),
        (b"Survey\nx;y\n1;2\n3;4\n", r"a title \('Survey'\) above its column names \('x, y'\)"),
        (b"Survey,\n,\nx,y\n1,2\n", "a title"),
        (b"x,y\r\n1,2\r\n  \r\n", r"line 3 \('  '\) has only 1"),
        (b'x,y\n1,"2\n3,4\n', "line 2 .* quote"),
        (b"x,y\n1,2\r\n3,4\n", "line ends"),
        (b'"x\n(m)",y\r\n1,2\r\n', "line break from any column name"),
        (b'x,"y" cm,n\n1,2,a\n3,4,"b"\n5,6,c\n', "line 1 .* quote"),
        (b"x,y,town\n1,2,K\xf6ln\n", "not UTF-8"),
        (b"x,y,town\n" + b"1,2,Bonn\n" * 2000 + b"1,2,K\xf6ln\n", "line 2,002 .* not UTF-8"),
        (b"0,1\n1.5,2\n3,4\n", "--header or --no-header"),
        (b"town,2019,2021\nBonn,1,2\n", "--header or --no-header"),
        (b"1.5,n/a\n3,4\n", "--header or --no-header"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_bad_files_get_a_message_naming_the_cause(tmp_path: Path, content: bytes, message: str) -> None:
    with pytest.raises(DataError, match=message):
        read_csv_bytes(tmp_path / "a.csv", content)


@pytest.mark.parametrize(("has_header", "n_rows"), [(True, 1), (False, 2)])
def test_the_caller_settles_a_doubtful_first_row(tmp_path: Path, has_header: bool, n_rows: int) -> None:
    _, _, X = read_csv_bytes(tmp_path / "a.csv", b"0,1\n1.5,2\n", has_header)
    assert len(X) == n_rows


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"1.5,2\n3,4\n", "read as data"),
        (b"x,y\n1,2\n,\n", "empty rows at the end"),
        (b"x;y\n0.125;1.234\n2;987\n", "not a thousands separator, in: y"),
        (b"name,x,y\na,1,2\nb,3,4\nc,5,6\nTotal,9,12\n", "row of totals"),
    ],
)
def test_what_is_in_doubt_is_noted(tmp_path: Path, content: bytes, expected: str) -> None:
    (note,) = read_csv_bytes(tmp_path / "a.csv", content)[0].notes
    assert expected in note


def test_a_column_whose_numbers_start_late_is_not_dropped(tmp_path: Path) -> None:
    with pytest.raises(DataError, match="row 1, column 'y'"):
        read_csv_bytes(tmp_path / "a.csv", b"x,y\n" + b"1,pending\n" * 3000 + b"1,2\n" * 4000)


def test_a_stray_value_far_down_is_found(tmp_path: Path) -> None:
    with pytest.raises(DataError, match="row 30,001, column 'y': 'oops'"):
        read_csv_bytes(tmp_path / "a.csv", b"x,y\n" + b"1,2\n" * 30_000 + b"1,oops\n")


def test_gzip_is_read_and_a_cut_off_one_is_refused(tmp_path: Path) -> None:
    content = gzip.compress(b"x\ty\n" + b"".join(b"%d\t1\n" % row for row in range(50_000)))
    assert read_csv_bytes(tmp_path / "a.TSV.GZ", content)[2].shape == (50_000, 2)
    for damaged in (content[: len(content) // 2], content[:20], b"x,y\n1,2\n"):
        with pytest.raises(DataError, match=r"(?i)gzip"):
            read_csv_bytes(tmp_path / "b.csv.gz", damaged)


@pytest.mark.parametrize("name", ["a[1].csv", "a*.csv", "a?.csv", "it's.csv", "year=2020/a.csv"])
def test_a_path_means_that_file_alone(tmp_path: Path, name: str) -> None:
    (tmp_path / "a1.csv").write_text("x,y\n8,9\n")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    table, _, X = read_csv_bytes(tmp_path / name, b"x,y\n1,2\n")
    assert (table.names, X.tolist()) == (["x", "y"], [[1, 2]])


@pytest.mark.parametrize("surplus", [",", ",,"])
def test_a_shifted_row_is_refused_though_its_surplus_is_empty(tmp_path: Path, surplus: str) -> None:
    (path := tmp_path / "in.csv").write_text(f"x,y,note\n1,2,\n1,200,3{surplus}\n4,5,ok\n")

    with pytest.raises(DataError, match=r"line 3 .* has more fields"):
        open_table(path).numbers([0, 1])


def test_a_changed_digit_in_a_gzip_file_is_noticed(tmp_path: Path) -> None:
    packed = gzip.compress(b"x,y\n" + b"1,2\n" * 50_000 + b"777,2\n", compresslevel=0)
    (path := tmp_path / "in.csv.gz").write_bytes(packed.replace(b"777", b"776"))

    with pytest.raises(DataError, match="not a whole gzip file"):
        open_table(path).numbers([0, 1])


def test_na_is_a_missing_class_among_numbers_but_not_among_words(tmp_path: Path) -> None:
    (path := tmp_path / "in.csv").write_text("grade,region\n1,EU\nNA,NA\nnan,NA\n,\n2,EU\n")
    table = open_table(path)

    assert (table.classes(0) < 0).tolist() == [False, True, True, True, False]
    assert (table.classes(1) < 0).tolist() == [False, False, False, True, False]
