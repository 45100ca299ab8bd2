import numpy as np
import pytest
from numpy.testing import assert_array_equal

import peakwise as pw
from peakwise.blocks.rowwise import in_blocks
from tests.blocks.helpers import blobs, frame_of, mapped, within


@pytest.mark.parametrize(
    "make",
    [
        lambda: pw.KMeans(7, metric="cosine"),
        lambda: pw.BisectingKMeans(4),
        lambda: pw.DensityPeaks(),
        lambda: pw.DBSCAN(0.4),
    ],
)
def test_predict_keeps_to_the_budget(tmp_path, make):
    X = blobs(100_000, 3)
    model, rows = make().fit(X[:1000]), mapped(tmp_path, X)
    expected = model.predict(X)

    assert_array_equal(within(1_000_000, lambda: model.predict(rows)), expected, strict=True)
    assert_array_equal(within(1_000_000, lambda: model.predict(tmp_path / "rows.npy")), expected, strict=True)


def test_a_result_larger_than_the_budget_goes_to_disk():
    frame = frame_of(blobs(20_000, 3)).set_index(np.arange(20_000)[::-1])
    model = pw.KMeans(40, max_iter=1).fit(frame[:1000])

    assert_array_equal(within(1_000_000, lambda: model.transform(frame)), model.transform(frame), strict=True)


def test_an_error_says_where_its_block_starts():
    X = blobs(20_000, 3)
    model, X[-1, 1] = pw.KMeans(2).fit(X[:100]), np.inf

    with (
        pw.config(memory="1MB"),
        pytest.raises(ValueError, match=r"starts at row 1\d,\d+: X contains infinity"),
    ):
        model.predict(X)


def test_rows_that_fit_are_passed_on_as_they_are():
    X = np.ones((10, 2))

    assert in_blocks(lambda model, X, extra: (X, extra))(object(), X=X, extra=1)[0] is X


def test_a_missing_file_is_named():
    with pytest.raises(FileNotFoundError, match=r"nowhere\.npy"):
        pw.KMeans(2).fit("nowhere.npy")
