"""Every kind of table gives the same categories."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from peakwise import HCAS, KModes, KPrototypes
from peakwise.categorical import CodedColumn
from tests.categorical.definitions import planted

WORDS = np.array(["ant", "bee", "cat", "dog", None], object)
CODES = planted(120, 4)[0]
CELLS = WORDS[CODES]
LISTS = {name: CELLS[:, place].tolist() for place, name in enumerate("wxyz")}
NUMBERS = {name: [None if code == 4 else int(code) for code in CODES[:, p]] for p, name in enumerate("wxyz")}


def each(convert, columns=LISTS):
    return {name: convert(column) for name, column in columns.items()}


def in_two_dictionaries(cells):
    return pa.chunked_array([pa.array(part).dictionary_encode() for part in (cells[:7], cells[7:])])


TABLES = {
    "objects": lambda: CELLS,
    "NaN among objects": lambda: [[float("nan") if cell is None else cell for cell in row] for row in CELLS],
    "strings": lambda: np.where(CODES == 4, "", CELLS).astype(str),
    "bytes": lambda: np.where(CODES == 4, "", CELLS).astype("S"),
    "variable strings": lambda: CELLS.astype(np.dtypes.StringDType(na_object=None)),
    "masked": lambda: np.ma.masked_equal(CODES, 4),
    "codes": lambda: CODES,
    "column-major codes": lambda: np.asfortranarray(CODES * 3 - 7),
    "far apart codes": lambda: CODES * 2**60 - 2**62,
    "bytes of both signs": lambda: (CODES * 60 - 120).astype(np.int8),
    "high unsigned": lambda: CODES.astype(np.uint64) + 2**63,
    "floats": lambda: np.where(CODES == 4, np.nan, CODES / 10).astype(np.float16),
    "dates": lambda: np.where(CODES == 4, np.datetime64("NaT"), CODES.astype("M8[D]")),
    "lists": lambda: LISTS,
    "coded": lambda: {
        name: CodedColumn(np.array([3, 0, 1, 4, -1])[CODES[:, place]], ["bee", "cat", "unused", "ant", "dog"])
        for place, name in enumerate("wxyz")
    },
    "pandas": lambda: pd.DataFrame(LISTS),
    "pandas objects": lambda: pd.DataFrame(LISTS, dtype=object).fillna(pd.NA),
    "pandas categories": lambda: pd.DataFrame(
        LISTS, dtype=pd.CategoricalDtype(["dog", "eel", "cat", "bee", "ant"])
    ),
    "pandas nullable": lambda: pd.DataFrame(NUMBERS, dtype="Int64") + 2**60,
    "pandas unnamed": lambda: pd.DataFrame(CELLS),
    "Polars": lambda: pl.DataFrame(LISTS),
    "Polars categories": lambda: pl.DataFrame(LISTS).cast(pl.Categorical),
    "Polars nullable": lambda: pl.DataFrame(NUMBERS) + 2**60,
    "Polars dates": lambda: pl.DataFrame(NUMBERS).cast(pl.Date),
    "Arrow": lambda: pa.table(LISTS),
    "Arrow dictionaries": lambda: pa.table(each(in_two_dictionaries)),
    "Arrow nullable": lambda: pa.table(NUMBERS),
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table_gives_the_same_labels(kind):
    expected = KModes(3).fit(CODES)

    model = KModes(3).fit(TABLES[kind]())

    assert list(map(len, model.categories_)) == [5] * 4
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.predict(TABLES[kind]()), expected.labels_)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_frames_tell_numbers_from_categories_and_may_have_empty_columns(make):
    columns = {"n": [1, None, 3, 3], "f": [0.5, 1.5, None, 2.5], "t": ["a", None, "b", "b"]}
    columns |= {"b": [True, None, False, True], "d": [datetime.date(2024, 1, 5)] * 4, "e": [None] * 4}

    model = KPrototypes(2, random_state=0).fit(make(columns))

    assert model.categories_ == [None, None, ["a", "b", None], [False, True, None], ["2024-01-05"], [None]]
    assert_array_equal(model.predict(columns), model.labels_)


def test_mixed_objects_need_no_order():
    model = HCAS().fit([[cell] for cell in (2, "b", None, 1.5, float("nan"), b"a", [1], 2.0, "", pd.NaT)])

    assert model.categories_ == [[1.5, 2, "[1]", "a", "b", None]]


def test_many_values_are_told_apart():
    values = np.random.default_rng(0).integers(3000, size=20_000)

    model = KModes(1).fit(np.char.add("v", values.astype(str))[:, None])

    assert len(model.categories_[0]) == len(set(values))
    assert model.cost_ == len(values) - np.bincount(values).max()


def test_predict_finds_columns_by_name():
    frame = pd.DataFrame(LISTS)
    model = KModes(3).fit(frame)

    assert_array_equal(model.predict(frame[list("zyxw")].assign(more=1j)), model.labels_)
    assert_array_equal(model.predict(pl.DataFrame(LISTS).select(*"xzwy")), model.labels_)
    assert_array_equal(model.predict(CELLS), model.labels_)
    with pytest.raises(ValueError, match=r"lacks columns.*'y'"):
        model.predict(frame.drop(columns="y"))
    assert not hasattr(model.fit(CELLS), "feature_names_in_")


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1.50", "2", "NA"], [1.5, 2, None]),
        (["True", "FALSE", ""], [True, False, None]),
        (
            ["2024-01-05 00:00:00", "2024-01-05T10:30:00", ""],
            [datetime.date(2024, 1, 5), datetime.datetime(2024, 1, 5, 10, 30), None],
        ),
    ],
)
def test_text_matches_the_value_that_it_spells(texts, values):
    for fitted, new in [(texts, values), (values, texts)]:
        model = KModes(3).fit({"x": fitted})

        assert_array_equal(model.predict({"x": new}), model.labels_)
        assert [model.score({"x": [value]}) for value in new] == [0, 0, 0]


def test_texts_match_only_if_they_are_equal():
    model = KModes(4).fit({"x": ["007", "7", "NA", "word"]})

    assert [model.score({"x": [value]}) for value in ("007", "07", "7.0", None)] == [0, -1, -1, -1]
    assert model.predict({"x": [7]}) == model.labels_[1]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([["a", "b"], ["a"]], "equally long"),
        (["a", "b"], "Reshape your data"),
        ({}, "0 feature"),
        ({"x": []}, "0 sample"),
        ({"x": ["a"], "y": ["a", "b"]}, "from 1 to 2 rows"),
        ({"x": np.zeros((2, 2))}, "one dimension"),
        ({"x": CodedColumn(np.array([0, 2]), ["a", "b"])}, "from -1 to 1"),
    ],
)
def test_bad_tables_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        HCAS().fit(X)
