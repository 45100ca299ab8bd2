import gzip
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from peakwise.io.columns import choose_columns
from peakwise.io.errors import DataError
from peakwise.io.features import read_features
from peakwise.io.read_options import ReadOptions
from peakwise.io.reader import open_table

CLEAN_ROWS = [[1.5, 2], [3, -4], [5, 600]]


def read_csv_bytes(path: Path, content: bytes, **options):
    path.write_bytes(content)
    table = open_table(path, ReadOptions(**options))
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
        pytest.param(b"x,y\r\n1.5,2\n3,-4\r5,600\r\r\n", id="mixed line ends"),
        pytest.param(b'"x\n(m)",y\r\n1.5,2\r\n3,-4\r\n5,600\r\n', id="wrapped heading, windows"),
        pytest.param(b'x,y\n1.5,2\n \t\n,\n3,-4\n"",""\n5,600\n  ', id="blank rows"),
        pytest.param(b"  x     y\n1.5     2 \n  3\t\t-4\n\n  5   600\n", id="runs of spaces"),
        pytest.param(b"# made by us\n# x y\n1.5 2\n3 -4\n5 600\n", id="numpy"),
        pytest.param(b'"x" "y"\n"1" 1.5 2\n"2" 3 -4\n"3" 5 600\n', id="R"),
        pytest.param(b"x,y\n1.5,2,\n3,-4,\n5,600,\n", id="trailing separators below the header"),
        pytest.param(b",0,1\n0,1.5,2\n1,3,-4\n2,5,600\n", id="pandas without names"),
        pytest.param(b"t;x, m;y\na;1,5;2\nb;3,0;-4\nc;5,0;600\n", id="a comma in every line"),
        pytest.param(
            b"at time\tx\ty\nMay 1\t1.5\t2\nMay 2\t3\t-4\nMay 3\t5\t600\n", id="a space in every line"
        ),
        pytest.param(b"x~y\n1.5~2\n3~-4\n5~600\n", id="tildes"),
        pytest.param(b"sep=;\r\nx;y\r\n1,5;2\r\n3;-4\r\n5;600\r\n", id="separator line"),
        pytest.param(b"'x','y','t'\n1.5,2,'a,b'\n3,-4,'it''s'\n5,600,''\n", id="single quotes"),
        pytest.param(b'x,y,t\n1.5,2,"a \\"b\\", c"\n3,-4,d\n5,600,e\n', id="backslashes"),
        pytest.param(b"Survey of 2024, part 1\nx;y\n1,5;2\n3;-4\n5;600\n", id="title"),
        pytest.param(b"Survey,\n,\nx,y\n1.5,2\n3,-4\n5,600\n", id="padded title"),
        pytest.param(b"Made by,Ann\n\nx,y\n1.5,2\n3,-4\n5,600\n", id="details above"),
        pytest.param(b"Survey\n1.5,2\n3,-4\n5,600\n", id="title, no header"),
        pytest.param(b'# a "b, c\n#d,e\nx,y\n1.5,2\n3,-4\n5,600\n# end\n', id="comments"),
        pytest.param(b"x,y\nm/s,[kg]\n1.5,2\n3,-4\n5,600\n", id="units"),
        pytest.param(b"t,x,y\n,-,-\na,1.5,2\nb,3,-4\nc,5,600\n", id="no units"),
        pytest.param(b"Name:,x,y\na,1.5,2\nb,3,-4\nc,5,600\n", id="a colon after a name"),
        pytest.param(b'"x" "y" "t"\n"7" 1.5 2 "a, 1"\n"3" 3 -4 "b, 2"\n"4" 5 600 "c, 3"\n', id="R with text"),
        pytest.param(b"t x y\na 1,5 2\nb 3,0 -4\nc 5 600,0\n", id="text and decimal commas between spaces"),
        pytest.param(b'v\n"[1.5, 2]"\n"[3, -4]"\n"[5, 600]"\n', id="only an embedding"),
        pytest.param(b" x | y\n---+---\n1.5 | 2\n3 | -4\n5 | 600\n(3 rows)\n", id="psql"),
        pytest.param(b"t,x,y\na,1.5,2\nb,3,-4\nc,5,600\n,,\nTotal,9.5,598\n", id="totals"),
        pytest.param(b'x,y\n"1,5",2\n3,-4\n5,"600,0"\n', id="quoted decimal commas"),
        pytest.param(b"1,5 2,0\n3,0 -4,0\n5,0 6,0e2\n", id="decimal commas between spaces"),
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
        (b'x\n1\n""\n3\n', "row 2, column 'x': the value is missing"),
        (b"x\n1\n2\n\n3\n", "row 3, column 'x': the value is missing"),
        (b'{"x":1,"y":2}\n{"x":3,"y":4}\n', "line 1 is JSON.*.jsonl"),
        (b"Ann,NA\nBob,1\nCy,2\n", "--header or --no-header"),
        (b"x,y\n1,2\nNaN,4\n", "row 2, column 'x': 'NaN' is not a finite number"),
        (b"x,y\n1,2\n3,1e999\n", "row 2, column 'y': '1e999' is not a finite number"),
        (b"x;y\n1;2,5\n3;4.5\n5;6,5\n", "row 2, column 'y': '4.5' is not a plain number"),
        (b'x,y\n1,"$1,200.50"\n3,15%\n', r"row 1, column 'y': '\$1,200.50' is not a plain number"),
        (b"x,y\n1,2\n3\n", r"line 3 \('3'\) has only 1 of the table's 2 fields"),
        (b"Title\r\nx,y\n1,2\n \n3,4\r5,6,7\n8,9\n", r"line 6 \('5,6,7'\) has more fields"),
        (b"x,y\n1,2\n3,4,5\n6,7,8\n9,1,2\n", r"line 3 \('3,4,5'\) has 3 fields, but line 2"),
        (b"x,y\n1,5,2,5\n3,5,4,5\n", "line 2 .* has 4 fields, but line 1 .* has 2.* quotes"),
        (b'x,y\n1,"2\n3,4\n', "line 2 .* quote"),
        (b'x,"y" cm,n\n1,2,a\n3,4,"b"\n5,6,c\n', "line 1 .* quote"),
        (b"x,y,town\n1,2,K\xf6ln\n", "not UTF-8"),
        (b"x,y,town\n" + b"1,2,Bonn\n" * 2000 + b"1,2,K\xf6ln\n", "line 2,002 is not UTF-8"),
        (b"0,1\n1.5,2\n3,4\n", "--header or --no-header"),
        (b"town,2019,2021\nBonn,1,2\n", "--header or --no-header"),
        (b"1.5,n/a\n3,4\n", "row 1, column 'column2'"),
        (b"a,x,p\nb,y,p\na,y,q\nb,x,q\n", "--header or --no-header"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_bad_files_get_a_message_naming_the_cause(tmp_path: Path, content: bytes, message: str) -> None:
    with pytest.raises(DataError, match=message):
        read_csv_bytes(tmp_path / "a.csv", content)


@pytest.mark.parametrize(
    ("content", "advice", "options", "expected"),
    [
        (b"0,1\n1.5,2\n", "line 1 .* --header", {"header": True}, [[1.5, 2]]),
        (b"0,1\n1.5,2\n", "line 1 .* --no-header", {"header": False}, [[0, 1], [1.5, 2]]),
        (b"x\ty\n1,234\t5\n", "line 2, column 'x'.* --decimal comma", {"decimal": ","}, [[1.234, 5]]),
        (b'x,y\n"1,234",5\n', "line 2, column 'x'.* --decimal point", {"decimal": "."}, [[1234, 5]]),
        (b"x;y\n987;5\n1.234;5\n", "line 3, .* --decimal", {"decimal": ","}, [[987, 5], [1234, 5]]),
        (b"x\n1,5\n2,5\n", "line 2 .* --decimal comma", {"decimal": ","}, [[1.5], [2.5]]),
        (b"x\n1,5\n2,5\n", "line 2 .* --skip 1", {"skip": 1}, [[1, 5], [2, 5]]),
        (b"x,y\nfeet,stone\n1,2\n3,4\n", "line 2 .* --units", {"units": True}, [[1, 2], [3, 4]]),
        (b"by,Ann\nx,y\n1,2\n3,4\n", "line 2 .* --skip 1", {"skip": 1}, [[1, 2], [3, 4]]),
        (b"x,y\n1,2\n3,4\nThe end\n\n", "line 4 .* --skip-footer", {"skip_footer": 1}, [[1, 2], [3, 4]]),
        (b'x,t\n1,a\n2,"b\n', "line 3 .* --quote none", {"quote": ""}, [[1], [2]]),
        (b"x,t\n1,K\xf6ln\n", "line 2 .* --encoding", {"encoding": "cp1252"}, [[1]]),
        ("x\ty\r\n1\t2\r\n".encode("utf-16"), "line 1 .* --encoding", {"encoding": "utf-16"}, [[1, 2]]),
        (b"a 1,5\nb 2,5\n", "line 1 .* --separator space", {"separator": " "}, [[1.5], [2.5]]),
        (b"x@y\n1@2\n", "no numeric column", {"separator": "@"}, [[1, 2]]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_the_option_that_a_message_names_settles_the_doubt(tmp_path, content, advice, options, expected):
    with pytest.raises(DataError, match=advice):
        read_csv_bytes(tmp_path / "a.csv", content)
    assert read_csv_bytes(tmp_path / "a.csv", content, **options)[2].tolist() == expected


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (b"t,x\na,1\nb,2\nTotal,3\n", {"skip_footer": 0}),
        (b"t,x\nTotal,1\nb,2\nTotal,3\n", {}),
        (b"t,x\na,1\nb,2\nTotal Recall,3\n", {}),
        (b'x,t\n1,a\n2,b\n3,"c\n\n,\nSource: d"\n', {}),
        (b"#ff0000,1.0\n#00ff00,2.0\n#0000ff,3.0\n", {}),
        (b"t,x\nred,-\nblue,2\nred,3\n", {}),
        (b"t,x\nA,-\nB,2\nC,3\n", {}),
        (b"t\tx\tu\nAin\t5\ta\nOise\t7\tb\nSomme\t6\t\n", {}),
        (b"t,x\nMale,1\nTotal,3\nTotal,4\n", {}),
        (b"t,x\nAlien,1\nAliens,2\nAlien: Covenant,\n", {}),
        (b"t,u\na,average\nb,good\n,average\n", {}),
        (b"# of kids,t\nfew,a\nmany,b\nnone,c\n", {}),
        (b"t,u,v\nm,g,s\nm,h,s\nn,g,t\n", {}),
        (b",t,u\nAnn,a,b\nBob,c,d\nCy,c,d\n", {}),
        (b"y,n,y\nn,y,n\ny,n,n\n", {"header": False}),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_data_is_not_taken_for_a_title_or_a_footer(tmp_path, content, options):
    (path := tmp_path / "a.csv").write_bytes(content)
    assert open_table(path, ReadOptions(**options)).n_rows == 3


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (b",,v\na,b,1\nc,d,2\n", ["", "", "v"]),
        (b"group\nGroup 1\nGroup 2\n", ["group"]),
        (b"point\r\r\n" + b"New York\r\r\nSan Jose\r\r\n" * 5, ["point"]),
        (b"t;u, v\na;(1, 2)\nb;(3, 4)\n", ["t", "u, v"]),
        (b"Survey\n\ncolour\n" + b"red\nblue\n" * 8, ["colour"]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_the_header_is_found_whole(tmp_path, content, names):
    (path := tmp_path / "a.csv").write_bytes(content)
    assert open_table(path).names == names


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        (b"x\r\n\r\n1\r\n2\r\n \r\n\r\n3\r\n\r\n\r\n", ["", "1", "2", "", "", "3"]),
        (b't\na\n\n"b\n\nc"\nd\n', ["a", "", "b\n\nc", "d"]),
        (b"x\r\r\n1\r\r\n2\r\r\n", ["1", "2"]),
    ],
    ids=["gaps", "a quoted empty line", "after every row"],
)
def test_an_empty_line_inside_a_single_column_is_a_missing_value(tmp_path, content, cells):
    (path := tmp_path / "a.csv").write_bytes(content)
    table = open_table(path)
    assert [cell for (cell,) in table.fetch("FROM source")] == cells
    assert [cell for chunk in table.chunks(2) for (cell,) in chunk.fetch("FROM source")] == cells


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"Survey\ncolour\n" + b"red\nblue\n" * 8, "--skip 1"),
        (b"Survey\nt u\n" + b"red big\nblue small\n" * 8, "--separator space"),
        (b"full name\nAnn Lee\nBob Ray\n", "--separator comma"),
        (b"t,x\nOise,7\nSomme,6\n", "--skip-footer"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_doubt_about_text_is_noted(tmp_path, content, advice):
    (path := tmp_path / "a.csv").write_bytes(content)
    assert advice in open_table(path).notes[-1]


@pytest.mark.parametrize(
    ("decimal", "thousands"), [(",", ""), (",", "."), (",", "\u202f"), (".", ","), (".", "'"), (".", " ")]
)
@pytest.mark.parametrize("n_plain", [0, 300], ids=["at once", "far down"])
def test_decimal_and_thousands_marks(tmp_path, decimal, thousands, n_plain):
    random = np.random.default_rng(0)
    values = (random.normal(size=50) * 10.0 ** random.integers(7, size=50)).round(2)
    marks = str.maketrans({".": decimal, ",": thousands})
    rows = ["7;7"] * n_plain + [f"{value:,.2f};{round(value):,}".translate(marks) for value in values]

    X = read_csv_bytes(tmp_path / "a.csv", "\n".join(["x;y", *rows]).encode())[2]

    assert_array_equal(X[n_plain:], np.column_stack([values, values.round()]))


@pytest.mark.parametrize("ending", [" \n3,4\n", ",\n3,4\n", "3,4\r\n", "3,4\nTotal,9\n"])
def test_what_is_untidy_far_down_is_found(tmp_path, ending):
    X = read_csv_bytes(tmp_path / "a.csv", b"x,y\n" + b"1.0000000000,2\n" * 40_000 + ending.encode())[2]
    assert (len(X), X[-1].tolist()) == (40_001, [3, 4])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"1.5,2\n3,4\n", "read as data"),
        (b"x,y\n1,2\n,\n", "empty rows are left out: 1"),
        (b"x;y\n1.125;1.234\n", "--decimal comma reads it as 1234"),
        (b"x\n1,5\n2\n", "decimal comma"),
        (b"Survey\nx,y\n1,2\n", "the table starts at line 2"),
        (b"x,y\nm,kg\n1,2\n", "line 2 ('m,kg') is left out as a row of units"),
        (b"x,y\n1,2\n3,4\n5,6\n9,12\n", "row of totals"),
        (b"name,x,y\na,1,2\nb,3,4\nc,5,6\nTotal,9,12\n", "from 'Total,9,12' on is left out"),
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
    (path := tmp_path / "in.csv").write_text("grade,region,n\n1,EU,1\nNA,NA,2\nnan,NA,3\n,,4\n2,EU,5\n")
    table = open_table(path)

    assert (table.classes(0) < 0).tolist() == [False, True, True, True, False]
    assert (table.classes(1) < 0).tolist() == [False, False, False, True, False]
