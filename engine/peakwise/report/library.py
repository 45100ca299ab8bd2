"""The page from Python. Importing this needs no Matplotlib."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ..distributed import refuse_dask
from ..frames.columns import split_columns
from ..io.destination import check_destination
from ..tables.frames import is_frame
from ..validation import check_weights, on_host
from .contents import Fit, Run


def write_report(
    model: Any,
    X: Any,
    path: str | PathLike[str],
    *,
    truth: Any = None,
    sample_weight: Any = None,
    title: str | None = None,
) -> None:
    """Write one web page of pictures, profiles, scores and settings. It appears whole or not at all.

    Parameters
    ----------
    model : a fitted estimator or `TableModel`
    X : array or data frame
        The rows that it was fitted on. A frame may have more columns, and they are profiled too.
    path : the .html file
    truth : array of shape (n_rows,), optional
        Known classes to score against; -1 where there is none.
    sample_weight : array of shape (n_rows,), optional
        The weights of the fit, for the profiles.
    title : str, optional
    """
    from ..plot.models import inner_model, read_labels
    from .page import write_page

    refuse_dask(X, "write_report")
    check_destination(path := Path(path))
    if isinstance(X, tuple) and getattr(model, "metric", None) == "precomputed":
        X = sparse.csr_array((len(X[0]),) * 2)  # neighbour lists give as little to draw as a sparse graph
    labels = read_labels(model, split_columns(X).n_rows if is_frame(X) else np.shape(X)[0])
    run = Run(
        title or f"Clusters by {type(inner_model(model)).__name__}",
        [Fit(model)],
        X if is_frame(X) else on_host(X),
        labels,
        weights=check_weights(sample_weight, len(labels)),
        truth=None if truth is None else ("the known classes", truth),
    )
    write_page(run, path)
