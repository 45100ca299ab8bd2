"""A file that is truncated, foreign, newer or inconsistent gets a clear error, before any kernel reads it."""

import contextlib
import pickle
import sys
import zipfile

import numpy as np
import pytest

import peakwise as pw
from peakwise.saving.archive import ModelFileError, read_archive, write_archive
from tests.saving.comparing import assert_same
from tests.saving.make_fixtures import FOLDER

KMEANS = FOLDER / "KMeans.npz"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def test_truncated(path):
    whole = KMEANS.read_bytes()
    for length in range(0, len(whole), 41):
        path.write_bytes(whole[:length])
        with pytest.raises(
            ModelFileError, match=r"model\.npz is (truncated|not a Peakwise model: it is empty)"
        ):
            pw.load(path)


def test_a_changed_byte_is_noticed_or_harmless(path):
    whole, expected, n_noticed = KMEANS.read_bytes(), vars(pw.load(KMEANS)), 0
    for place in range(0, len(whole), 11):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x81]) + whole[place + 1 :])
        try:
            assert_same(vars(pw.load(path)), expected)
        except ModelFileError:
            n_noticed += 1
    assert n_noticed > len(whole) / 11 / 2


def test_foreign(path):
    np.savez(path, centers=np.eye(2))
    with pytest.raises(ModelFileError, match=r"not a Peakwise model: it has no header\.json"):
        pw.load(path)
    path.write_bytes(pickle.dumps(pw.KMeans()))
    with pytest.raises(ModelFileError, match=r"not a Peakwise model: it is no \.npz file"):
        pw.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "another program's"),
        ({"version": 2, "release": "9.0"}, "version 2, from Peakwise 9.0.*Upgrade"),
        ({"class": "antigravity:fly"}, "needs the class 'antigravity:fly'.*Upgrade"),
        ({"params": {"speed": 1}}, "needs the parameter 'speed' of KMeans"),
        ({"state": {}}, "damaged: it lacks 'cluster_centers_'"),
        ({"state": {"predict": 1}}, "damaged: its state holds"),
        ({"extra": {"x": {"$import": "antigravity"}}}, r"damaged: \$import is no known kind"),
    ],
    ids=str,
)
def test_headers(path, change, message):
    header, arrays = read_archive(KMEANS)
    write_archive(path, header | change, arrays)

    with pytest.raises(ModelFileError, match=message):
        pw.load(path)
    assert "antigravity" not in sys.modules


def test_an_array_of_objects_is_not_unpickled(path):
    path.write_bytes(KMEANS.read_bytes())
    with zipfile.ZipFile(path, "a") as archive, archive.open("more.npy", "w") as member:
        np.save(member, np.array([{}]))

    with pytest.raises(ModelFileError, match="not the plain array"):
        pw.load(path)


def _spoiled(array):
    yield array[:-1]
    yield array[..., None]
    yield array.astype(np.complex64)
    for value in (-2, 2**31 - 1) if array.dtype.kind == "i" else (np.nan,):
        yield np.where(np.arange(array.size).reshape(array.shape) == array.size // 2, value, array)


# Users see these, and nothing reads them.
_INERT = {"state.center_indices_", "state.significance_", "state.components_"}
_FORMS = ["mahalanobis", "approximate", "nndescent", "precomputed", "sparse"]
_OWN = ["DBSCAN", "KMeans", "BisectingKMeans", "AgglomerativeClustering"]


@pytest.mark.parametrize("name", [*_OWN, *(f"DensityPeaks-{form}" for form in _FORMS)])
def test_every_array_is_checked(path, name):
    header, arrays = read_archive(FOLDER / f"{name}.npz")
    accepted = set()  # no kernel reads the labels of k-means
    for key, array in arrays.items():
        for spoiled in (
            _spoiled(array) if key.startswith("state") and key not in _INERT and array.size else ()
        ):
            write_archive(path, header, arrays | {key: spoiled})
            with contextlib.suppress(ModelFileError):
                pw.load(path)
                accepted.add(key)
                assert not key.endswith(".top") or len(spoiled) < len(
                    array
                )  # fewer rows to start from do no harm

    assert accepted - {"state.index.descent.top"} <= ({"state.labels_"} if "KMeans" in name else set())


@pytest.mark.parametrize(
    ("name", "key", "message"),
    [
        ("DensityPeaks", "parent_", "decision graph is no tree"),
        ("DensityPeaks", "distinct.rank", "two rows have one rank"),
        ("DensityPeaks", "merges.basin", "a basin is empty"),
        ("AgglomerativeClustering", "merges.pairs", "merges make no tree"),
    ],
)
def test_row_numbers_that_exist_but_make_no_sense(path, name, key, message):
    header, arrays = read_archive(FOLDER / f"{name}.npz")
    arrays[f"state.{key}"][:] = 1
    write_archive(path, header, arrays)

    with pytest.raises(ModelFileError, match=message):
        pw.load(path)
