"""k-means within a budget gives the bits of a fit in memory."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import peakwise as pw
from tests.blocks.helpers import blobs, frame_of, mapped, parquet_folder, within

BUDGET = 3_000_000


def assert_same_fit(model, expected):
    assert_array_equal(model.labels_, expected.labels_, strict=True)
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_, strict=True)
    assert (model.inertia_, model.n_iter_) == (expected.inertia_, expected.n_iter_)


@pytest.mark.parametrize(
    ("options", "is_weighted"),
    [
        ({}, False),
        ({"metric": "cosine"}, True),
        ({"init": "random", "n_init": 2}, True),
        ({"init": "random-partition", "n_init": 1}, False),
        ({"init": lambda X, k, random_state: X[:k], "n_init": 1}, False),
        ({"init": np.arange(40.0)[:, None] * np.ones(9)}, True),  # most start empty
        ({"n_clusters": "auto", "max_clusters": 3}, False),
    ],
)
def test_a_map_gives_the_same_fit(tmp_path, scratch_folder, options, is_weighted):
    X = blobs(120_001, 9)
    weights = (
        np.random.default_rng(1).integers(4, size=len(X)).astype(np.float32) / 3 if is_weighted else None
    )
    model = pw.KMeans(**{"n_clusters": 40, "max_iter": 6, "random_state": 0, "n_jobs": 2} | options)
    expected, rows = clone(model).fit(X, sample_weight=weights), mapped(tmp_path, X)

    assert_same_fit(within(BUDGET, lambda: model.fit(rows, sample_weight=weights)), expected)
    assert within(BUDGET, lambda: model.score(rows, sample_weight=weights)) == -expected.inertia_
    assert list(scratch_folder.iterdir()) == []


@pytest.mark.parametrize(
    "form",
    [
        lambda X: (X * 8 + 128).astype(np.uint8),
        np.asfortranarray,
        frame_of,
        lambda X: X * 1e20,  # widened to float64
        lambda X: np.rint(X[:, :1].astype(np.float64)) / 10,  # ties, which rounding decides
    ],
)
@pytest.mark.filterwarnings("ignore:Found only")
def test_rows_of_any_form_give_the_same_fit(form):
    X, model = form(blobs(100_000, 9)), pw.KMeans(20, max_iter=4, random_state=0)
    expected = clone(model).fit(X)

    assert_same_fit(within(BUDGET, lambda: model.fit(X)), expected)
    assert hasattr(model, "feature_names_in_") == hasattr(X, "columns")


def test_partial_fit_takes_a_batch_that_does_not_fit():
    X = blobs(100_000, 9)
    expected, model = (pw.KMeans(20, random_state=0).fit(X[:500]) for _ in range(2))

    with pw.config(memory=BUDGET):
        model.partial_fit(X)

    assert_same_fit(model, expected.partial_fit(X))


@pytest.mark.parametrize("memory", [None, BUDGET])
def test_a_parquet_folder_is_fitted_and_labelled_by_column_name(tmp_path, memory):
    frame, model = frame_of(blobs(60_000, 3)), pw.KMeans(5, max_iter=4, random_state=0)
    expected = clone(model).fit(frame)
    folder = parquet_folder(tmp_path / "rows", frame.assign(note="text"))
    reordered = parquet_folder(tmp_path / "new", frame.assign(more=1.0).iloc[:, ::-1])

    with pw.config(memory=memory):
        assert_same_fit(model.fit(folder), expected)
        assert list(model.feature_names_in_) == ["x0", "x1", "x2"]
        assert_array_equal(model.predict(str(reordered)), expected.labels_)
        assert_array_equal(model.transform(reordered), expected.transform(frame))
        assert model.score(reordered) == -expected.inertia_


def test_wide_parquet_is_read_in_strips_of_one_type(tmp_path):
    frame = frame_of(blobs(3000, 20)).astype({"x19": float})
    folder, model = (
        parquet_folder(tmp_path / "rows", frame),
        pw.KMeans(5, init="random", n_init=1, random_state=0),
    )
    expected = clone(model).fit(frame)

    with pw.config(memory="1.5MB"):
        assert_same_fit(model.fit(folder), expected)
        assert_array_equal(model.predict(folder), expected.labels_)


def test_bad_rows_are_named_by_their_place_in_the_whole():
    X, model = blobs(100_000, 9), pw.KMeans(3, metric="cosine")
    X[99_998] = 0
    with pw.config(memory=BUDGET), pytest.raises(ValueError, match="all zeros") as failure:
        model.fit(X)
    start, index = (
        int(word.strip(":").replace(",", "")) for word in str(failure.value).split() if word[0].isdigit()
    )
    assert start + index == 99_998

    X[99_999, 2] = np.nan
    with pw.config(memory=BUDGET), pytest.raises(ValueError, match="NaN at row 99999, column 2"):
        model.fit(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"init": "density-peaks"}, r"Use 'k-means\+\+'"), ({"n_clusters": 9000}, "fewer clusters")],
)
def test_what_cannot_go_in_blocks_is_refused(options, message):
    with pw.config(memory=BUDGET), pytest.raises(MemoryError, match=message):
        pw.KMeans(**options).fit(blobs(100_000, 9))


def test_a_disk_too_small_for_scratch_files_is_named(monkeypatch, scratch_folder):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))

    with pw.config(memory=BUDGET), pytest.raises(MemoryError, match=r"scratch has 1\.0 kB free.*TMPDIR"):
        pw.KMeans(3).fit(blobs(200_000, 2))
