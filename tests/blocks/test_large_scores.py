import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as theirs

import peakwise as pw
from peakwise import metrics
from tests.blocks.helpers import blobs, frame_of, mapped, parquet_folder, within


def noisy_labels(X):
    return np.where(X[:, 0] > 6, -1, 3 * (X[:, 1] > 0) + (X[:, 0] > 0)).astype(np.int32)


@pytest.mark.parametrize("noise", ["cluster", "singletons", "drop"])
@pytest.mark.parametrize(
    "form", [np.asarray, lambda classes: classes * 10**9, lambda classes: classes.astype("U2")]
)
def test_label_scores_are_those_in_memory(tmp_path, noise, form):
    X = blobs(100_000, 3)
    labels = np.where(np.arange(len(X)) % 500 == 0, -1, np.abs(noisy_labels(X)))
    classes, labels = (
        mapped(tmp_path, form(np.sort(X[:, 2].astype(int) + 20))),
        mapped(tmp_path, labels, "labels"),
    )

    found = within(1_000_000, lambda: metrics.label_scores(classes, labels, noise=noise))

    assert found == metrics.label_scores(classes, labels, noise=noise)


@pytest.mark.parametrize("noise", ["cluster", "drop"])
def test_calinski_harabasz_far_from_the_origin(tmp_path, noise):
    X = blobs(100_000, 3)
    labels, X = noisy_labels(X), X + 10_000
    rows, kept = mapped(tmp_path, X), (labels >= 0) | (noise == "cluster")

    found = within(1_000_000, lambda: metrics.calinski_harabasz_score(rows, labels, noise=noise))

    assert found == pytest.approx(
        theirs.calinski_harabasz_score(X[kept].astype(float), labels[kept]), rel=1e-9
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_every_silhouette_in_blocks(device, metric):
    X = blobs(400, 100)
    labels = noisy_labels(X)
    labels[7], kept = 9, labels >= 0
    kept[7] = True

    with pw.config(memory="300kB"):
        found = metrics.silhouette_samples(X, labels, metric=metric, noise="drop", device=device)

    assert_allclose(found[kept], theirs.silhouette_samples(X[kept], labels[kept], metric=metric), atol=1e-5)
    assert np.isnan(found[~kept]).all()


@pytest.mark.parametrize("sample_size", [300, 2500])
def test_a_sampled_silhouette_takes_the_same_rows(tmp_path, sample_size):
    X = blobs(100_000, 3)
    labels, rows, options = (
        noisy_labels(X),
        mapped(tmp_path, X),
        {"sample_size": sample_size, "random_state": 3},
    )
    expected = pytest.approx(theirs.silhouette_score(X, labels, **options), abs=1e-6)

    assert within(1_000_000, lambda: metrics.silhouette_score(rows, labels, **options)) == expected


def test_scores_read_a_parquet_folder(tmp_path):
    X = blobs(20_000, 3)
    folder, labels = parquet_folder(tmp_path / "rows", frame_of(X)), noisy_labels(X)

    with pw.config(memory="1MB"):
        found = metrics.calinski_harabasz_score(folder, labels)

    assert found == pytest.approx(metrics.calinski_harabasz_score(X, labels), rel=1e-12)
