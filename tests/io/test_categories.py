import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import peakwise as pw
from peakwise.categorical import CodedColumn
from peakwise.io.categories import read_columns
from peakwise.io.errors import DataError
from peakwise.io.read_options import ReadOptions
from peakwise.io.reader import open_table


def cells(table, numeric=(), columns=None):
    found = read_columns(table, columns or range(len(table.names)), numeric)
    return {
        name: [*np.append(column.values, None)[column.codes]] if isinstance(column, CodedColumn) else column
        for name, column in found.items()
    }


def csv(tmp_path, text):
    (path := tmp_path / "table.csv").write_text(text, encoding="utf-8")
    return open_table(path, ReadOptions(header=True))


def test_text_stays_text_and_empty_is_missing(tmp_path):
    table = csv(tmp_path, 'code, word ,\n007,NA,x\n7," é\'s, ",x\n1.50,"",x\n,  ,y\n')

    assert cells(table) == {
        "code": ["007", "7", "1.50", None],
        "word": ["NA", "é's,", None, None],
        "column3": ["x", "x", "x", "y"],
    }


def test_parquet_keeps_its_types(tmp_path):
    columns = {"n": [2**60 + 1, None], "f": [1.1, None], "b": [None, True], "t": ["1", "true"]}
    frame = pd.DataFrame(columns, dtype=object).astype({"n": "Int64", "f": "float32"})
    frame.assign(d=pd.to_datetime(["2024-01-05", "2024-01-05 10:30"], format="mixed")).to_parquet(
        tmp_path / "t.parquet"
    )

    assert cells(open_table(tmp_path / "t.parquet")) == columns | {
        "d": ["2024-01-05 00:00:00", "2024-01-05 10:30:00"]
    }


@pytest.mark.parametrize(
    ("values", "expected"),
    [([2**60, 2**60 + 1], [2**60, 2**60 + 1]), ([0.5, np.nan], [0.5, None]), (["07", ""], ["07", None])],
)
def test_npy(tmp_path, values, expected):
    np.save(tmp_path / "t.npy", values)

    assert cells(open_table(tmp_path / "t.npy")) == {"column1": expected}


def test_numbers_may_be_missing_but_not_wrong(tmp_path):
    assert_array_equal(cells(csv(tmp_path, "x,t\n1.5,a\n,b\nn/a,c\n"), [0])["x"], [1.5, np.nan, np.nan])
    with pytest.raises(DataError, match=r"row 3, column 'x'.*'tall' is not a number"):
        cells(csv(tmp_path, "x,t\n1.5,a\n,b\ntall,c\n"), [0])


def test_only_wholly_empty_rows_are_left_out(tmp_path):
    table = csv(tmp_path, "key,t\n1,a\n,\n3,b\n4,\n,\n,\n")

    assert cells(table, columns=[1]) == {"t": ["a", "b", None]}
    assert "empty rows are left out: 3" in table.notes


ROWS = "red,S,2\nblue,M,4\nred,M,4\nblue,S,2\n" * 3


@pytest.mark.parametrize(
    "text",
    [
        f"colour,size,legs\n,,(count)\n{ROWS}Total,,36\n",
        f"Looks,,Body\ncolour,size,legs\n{ROWS}\nSource: a survey\n",
        f"Survey, 2024\ncolour size legs\n{ROWS.replace(',', ' ')}",
    ],
)
def test_titles_units_and_totals_are_no_categories(tmp_path, text):
    assert cells(csv(tmp_path, text)) == cells(csv(tmp_path, f"colour,size,legs\n{ROWS}"))


@pytest.mark.parametrize("numeric", [[], [2]])
def test_totals_without_a_label_are_noted(tmp_path, numeric):
    for ending, n_notes in {",,36\n": 1, "": 0}.items():
        cells(table := csv(tmp_path, f"colour,size,legs\n{ROWS}{ending}"), numeric)

        assert sum("--skip-footer 1" in note for note in table.notes) == n_notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n", "no rows"),
        ("a,b\n,\n", "no rows"),
        ("a,a\nx,y\n", "2 columns"),
        ("a,b\nv,w\nx,y,\n", "line 3"),
    ],
)
def test_bad_files_are_refused(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        cells(csv(tmp_path, text))


def test_chunks_hold_the_same_cells(tmp_path):
    table = csv(tmp_path, "t,u\n" + "".join(f"v{row % 7},w{row // 40}\n" for row in range(100)))

    chunks = [cells(chunk) for chunk in table.chunks(30)]

    assert len(chunks) > 1
    assert {name: [cell for chunk in chunks for cell in chunk[name]] for name in "tu"} == cells(table)


@pytest.mark.parametrize("model", [pw.HCAS(), pw.KPrototypes(3, random_state=0)], ids=repr)
def test_a_model_predicts_the_same_on_a_copy_in_the_other_format(tmp_path, model):
    choices = [
        ["1.50", "2", "NA"],
        ["True", "False", ""],
        ["007", "8", "9"],
        ["a", "b", ""],
        ["1", "2.5", ""],
    ]
    random = np.random.default_rng(0)
    rows = [",".join(options[random.integers(3)] for options in choices) for _ in range(60)]
    csv(tmp_path, "\n".join(["a,b,c,d,e", *rows]))
    pd.read_csv(tmp_path / "table.csv").to_parquet(tmp_path / "table.parquet")
    paths = [tmp_path / "table.csv", tmp_path / "table.parquet"]
    numeric = [4] if isinstance(model, pw.KPrototypes) else []
    copies = [read_columns(open_table(path), range(5), numeric) for path in paths]

    for fitted in copies:
        expected = model.fit(fitted).predict(fitted)

        for other in [*copies, *paths]:
            assert_array_equal(model.predict(other), expected)
