import pytest

import peakwise as pw
from peakwise.cli import categorical
from peakwise.cli.facts import lines_of
from peakwise.cli.method_facts import describe_fit
from peakwise.cli.preparing import prepare_categories
from peakwise.cli.wishes import Wishes
from peakwise.io.errors import UsageError
from peakwise.io.read_options import ReadOptions
from peakwise.io.reader import open_table


def csv(tmp_path, text):
    (path := tmp_path / "table.csv").write_text(text, encoding="utf-8")
    return open_table(path, ReadOptions(header=True))


@pytest.fixture
def table(tmp_path):
    rows = [f"{row},p{row},{'ab'[row % 2]},00{row % 2},{row % 2 + 1},{row % 2 * 9}.5,c" for row in range(40)]
    return csv(tmp_path, "\n".join(["id,name,kind,zip,2024,size,label", *rows]))


def facts_of(table, model):
    prepared = prepare_categories(table, Wishes(None, "label"), model)
    model.fit(prepared.X)
    return lines_of(prepared.describe(model) + describe_fit(type(model).__name__.lower(), model))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,b\nx,y\n", {}, True),
        ("id,a,cluster,empty\n1,x,0,\n", {}, True),
        ("a,b\nx,1\n", {}, False),
        ("a,b\nx,1\n", {"truth": "b"}, True),
        ("a,b\nx,1\n", {"wanted": ["a"]}, True),
        ('a,b\nx,"1,5"\n', {}, False),
        ("a,b\n", {}, False),
        ("id\n1\n", {}, False),
    ],
)
def test_whether_a_file_has_only_text(tmp_path, text, options, expected):
    assert categorical.has_only_text(csv(tmp_path, text), **options) is expected


def test_hcas_takes_every_column_as_categories_and_says_what_it_left_out(table):
    facts = facts_of(table, pw.HCAS())

    assert facts[1:5] == [
        ("Columns", "kind, zip, 2024, size (categories)"),
        ("Left out", "id (an identifier)"),
        ("Left out", "name (an identifier, by its values)"),
        ("Left out", "label (the truth)"),
    ]
    assert dict(facts)["Threshold"].startswith("similarity 0.4872 (the mean of all pairs")


def test_kprototypes_reads_amounts_as_numbers_and_codes_as_categories(table):
    facts = facts_of(table, pw.KPrototypes(2, categorical=2024, random_state=0))

    assert facts[1:3] == [("Columns", "kind, zip, 2024 (categories)"), ("Columns", "size (numbers)")]
    assert "divided by their standard deviations and 1 for a mismatch" in dict(facts)["Cost"]
    with pytest.raises(UsageError, match="--categorical names 'colour'"):
        facts_of(table, pw.KPrototypes(categorical="colour"))


@pytest.mark.parametrize(
    ("model", "heading", "text"),
    [
        (pw.KModes(2), "Cost", "0 mismatches"),
        (pw.ROCK(sample_size=20), "Sample", "20 rows merged"),
        (pw.MNIG(), "Splits", "kind = 'a'"),
    ],
)
def test_each_method_has_its_facts(table, model, heading, text):
    assert dict(facts_of(table, model))[heading].startswith(text)


def test_accents_have_one_form_and_values_that_differ_in_case_are_noted(tmp_path):
    table = csv(tmp_path, "a,b\ncaf\u00e9,Red\ncafe\u0301,red\n")
    model = pw.HCAS()

    model.fit(prepare_categories(table, Wishes(None, None), model).X)

    assert model.categories_ == [["caf\u00e9"], ["Red", "red"]]
    assert table.notes == ["'Red' and 'red' count as different values of b"]
