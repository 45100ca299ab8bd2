"""Noise, mixed tables and compact models."""

import tempfile
from pathlib import Path

import numpy as np
from suite.data import embeddings, mixture, published, published_names
from suite.jobs import customers, hotspots, spots_in_many_columns
from suite.texts import docstring_embeddings

import peakwise as pw

from .tables import ari, print_head, print_row

ON_EARTH = {"metric": "haversine", "metric_params": {"degrees": True, "sphere_radius": 6371.0088}}


def noise():
    print_head("Set", "`noise`", "Precision", "Recall", "ARI on the other rows")
    cases = [
        (f"hotspots, {n_rows:,} rows", hotspots(n_rows), ON_EARTH) for n_rows in (2000, 20_000, 1_000_000)
    ]
    X, truth = hotspots(200_000)
    cases.append(("hotspots rounded to 0.001°, 200,000 rows", (X.round(3), truth), ON_EARTH))
    cases.append(("spots in 20 columns, 4,000 rows", spots_in_many_columns(), {}))
    for name in ("chameleon_t4_8k", "chameleon_t7_10k"):
        cases += [(name, published(name), {"noise": share}) for share in ("auto", 0.08)]
    for name, (X, truth), options in cases:
        model = pw.DensityPeaks(**options).fit(X)
        is_noise = model.labels_ == -1
        precision = (truth[is_noise] == -1).mean() if is_noise.any() else ""
        print_row(name, str(model.noise), precision, is_noise[truth == -1].mean(), ari(truth, model.labels_))
    print_head("`noise`", "Mean ARI on the published shapes")
    sets = [published(name) for name in published_names("shapes")]
    for rule in ("auto", None):
        print_row(
            rule, np.mean([ari(truth, pw.DensityPeaks(noise=rule).fit_predict(X)) for X, truth in sets])
        )


def tables():
    print_head(
        "Customers", "Clusters, raw numbers", "Clusters, standardised", "Clusters, `TableModel`", "Its ARI"
    )
    for n_rows in (1000, 20_000, 200_000):
        columns, truth = customers(n_rows)
        X = np.column_stack([values for name, values in columns.items() if name != "region"])
        plain = (pw.DensityPeaks().fit(rows).n_clusters_ for rows in (X, X / X.std(axis=0)))
        model = pw.TableModel().fit(columns)
        print_row(f"{n_rows:,}", *plain, model.n_clusters_, ari(truth, model.labels_))


def compact():
    n_rows = 1_020_000
    cases = {
        "mixture, 1M x 2": (lambda: mixture(n_rows, 2), {}),
        "hotspots, 1M": (lambda: hotspots(n_rows), ON_EARTH),
        "embeddings, 1M x 384": (lambda: embeddings(n_rows, 384, 200), {"metric": "cosine"}),
        "mixture, 200k x 64": (lambda: mixture(220_000, 64), {}),
        "docstring embeddings": (docstring_embeddings, {"metric": "cosine"}),
    }
    print_head("Input", "Rows kept", "File / input", "Agreement on new rows", "`agreement_`")
    for name, (load, options) in cases.items():
        X = np.random.default_rng(0).permutation(load()[0])
        new, fitted = np.split(X, [min(20_000, len(X) // 5)])
        model = pw.DensityPeaks(**options).fit(fitted)
        with tempfile.TemporaryDirectory() as folder:
            model.compact().save(path := Path(folder, "model.npz"))
            small, share = pw.load(path), path.stat().st_size / fitted.nbytes
        agreement = (small.predict(new) == model.predict(new)).mean()
        print_row(name, f"{small.n_rows_:,}", f"{share:.1%}", f"{agreement:.2%}", f"{small.agreement_:.2%}")


PARTS = {"noise": noise, "tables": tables, "compact": compact}
