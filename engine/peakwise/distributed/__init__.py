"""Clustering on Dask, where the blocks are. Dask is imported only once an input turns out to be its own."""

from typing import Any

FITTED = "_on_dask"


def is_dask(X: object) -> bool:
    return hasattr(X, "__dask_graph__")


def refuse_dask(X: object, action: str) -> None:
    """For what would otherwise gather all rows."""
    if is_dask(X):
        raise TypeError(f"{action} does not run on Dask. If the rows fit in memory, pass X.compute().")


def lives_on_dask(model: object) -> bool:
    """Whether the model needs rows that the workers hold."""
    return hasattr(model, FITTED)


def forget_dask(model: object) -> None:
    vars(model).pop(FITTED, None)


def require_local(model: object) -> None:
    if lives_on_dask(model):
        raise ValueError(
            f"This {type(model).__name__} was fitted on Dask and needs rows that only the workers hold, "
            "so it cannot be saved. Write labels_ with Dask, and predict while the cluster runs."
        )


def fit_on_dask(model: Any, X: Any, sample_weight: Any, **options: Any) -> None:
    from .fitting import fit

    fit(model, X, sample_weight, options)


def graph_on_dask(X: Any, n_neighbors: int, **options: Any) -> Any:
    from .graph import knn_graph

    return knn_graph(X, n_neighbors, **options)


def predict_on_dask(model: Any, method: str, X: Any, *arguments: Any, **options: Any) -> Any:
    from .predicting import predict

    return predict(model, method, X, arguments, options)


def score_on_dask(model: Any, X: Any, sample_weight: Any) -> float:
    from .kmeans import score

    return score(model, X, sample_weight)


def cut_on_dask(
    model: Any, n_clusters: int | None, min_size: int | None, centers: Any, *limits: float | None
) -> Any:
    """The `limits` are those on density and on delta."""
    return getattr(model, FITTED).cut(n_clusters, min_size, centers, *limits)
