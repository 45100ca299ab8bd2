"""A method together with its table's scaling and its clusters' numbers, so that they are saved as one."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array

from ..base import Estimator
from ..blocks.rowwise import Method, in_blocks
from ..peaks.estimator import DensityPeaks
from ..peaks.predicting import NearestRowModel
from ..saving.checks import State, checked_array, require
from ..validation import on_host
from .matching import match_numbers, renumber
from .scaling import TableScaler

# A new cluster may lie beside an old one. Rows weaker than this do not speak for the old one.
_MATCHING_STRENGTH = 0.01


def labels_for_matching(model: Any, X: Any) -> Array:
    inner = model.model_ if isinstance(model, TableModel) else model
    options = {"min_strength": _MATCHING_STRENGTH} if isinstance(inner, NearestRowModel) else {}
    return on_host(model.predict(X, **options))


def _inner_has(name: str) -> Callable[[Method], Method]:
    return available_if(  # type: ignore[no-any-return]
        lambda self: hasattr(getattr(self, "model_", self.model) or DensityPeaks, name)
    )


class TableModel(ClusterMixin, Estimator):  # type: ignore[misc]
    """Cluster a table after `TableScaler`, as `peakwise cluster` does. New rows are scaled alike.

    Parameters
    ----------
    model : estimator, optional
        The method, of which a copy is fitted. By default `DensityPeaks()`.
    scale, drop_categories, smooth
        As for `TableScaler`.

    Attributes
    ----------
    labels_, n_clusters_
        The labels go by `numbers_`.
    model_, scaler_
        The fitted parts. The model's own attributes are in scaled units, and count its clusters from 0.
    numbers_
        The number that each of the model's clusters goes by: 0, 1, 2, ... until `match` is called.
    """

    n_clusters_: int
    numbers_: Array

    def __init__(
        self, model: Any = None, scale: str = "auto", *, drop_categories: bool = True, smooth: bool = True
    ) -> None:
        self.model = model
        self.scale = scale
        self.drop_categories = drop_categories
        self.smooth = smooth

    @classmethod
    def of(cls, model: Any, scaler: TableScaler) -> Self:
        """From a fitted scaler, and a model that was fitted on its output."""
        return cls(clone(model), **scaler.get_params())._adopt(model, scaler)

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """X is an array, a pandas, Polars or Arrow table, or a dictionary of columns."""
        scaler = TableScaler(self.scale, drop_categories=self.drop_categories, smooth=self.smooth)
        model = DensityPeaks() if self.model is None else clone(self.model)
        weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._adopt(
            model.fit(scaler.set_output(transform="default").fit_transform(X), **weighted), scaler
        )

    @property
    def labels_(self) -> Array:
        check_is_fitted(self)
        if self._labels is None:
            self._labels: Array = renumber(self.model_.labels_, self.numbers_)
        return self._labels

    @property
    def n_features_in_(self) -> int:
        check_is_fitted(self)
        return int(self.scaler_.n_features_in_)

    @_inner_has("predict")
    def predict(self, X: Any, **options: Any) -> Any:
        """With the options of the model's own `predict`."""
        check_is_fitted(self)
        if options.pop("return_strength", False):
            found = self._labels_and_strengths_of(X, options)
            return found[:, 0].astype(np.int32), found[:, 1].astype(np.float32)
        return self._labels_of(X, options)

    @_inner_has("cut")
    def cut(self, *arguments: Any, **options: Any) -> Array:
        """The model's own `cut`. Only with `within` do clusters keep their numbers."""
        check_is_fitted(self)
        if (within := options.pop("within", None)) is None:
            return self.model_.cut(*arguments, **options)
        if within not in self.numbers_:
            raise ValueError(f"within must be a cluster's number, not {within!r}.")
        labels = self.model_.cut(*arguments, within=self.numbers_.tolist().index(within), **options)
        n_more = int(labels.max()) + 1 - self.n_clusters_
        return renumber(
            labels, np.append(self.numbers_, self._first_unused + np.arange(n_more, dtype=np.int32))
        )

    @_inner_has("compact")
    def compact(self, max_rows: int | None = None) -> Self:
        check_is_fitted(self)
        smaller = copy.copy(self)
        smaller.model_, smaller._labels = self.model_.compact(max_rows), None
        return smaller

    def match(self, old_model: Any, X: Any) -> Self:
        """Take over the numbers of an older model's clusters, by its predictions for the fitted rows X.

        A cluster that is new gets a number which no model in the chain has used.
        """
        return self.match_predicted(old_model, labels_for_matching(old_model, X))

    def match_predicted(self, old_model: Any, old: Array) -> Self:
        """As `match`, given `labels_for_matching`."""
        check_is_fitted(self)
        new = on_host(self.model_.labels_)
        if len(old) != len(new):
            raise ValueError(f"X has {len(old):,} rows, but this model was fitted on {len(new):,}.")
        first_unused = max(getattr(old_model, "_first_unused", old_model.n_clusters_), int(old.max()) + 1)
        self.numbers_ = match_numbers(old, new, len(self.numbers_), first_unused)
        self._first_unused, self._labels = int(self.numbers_.max(initial=first_unused - 1)) + 1, None
        return self

    def _adopt(self, model: Any, scaler: TableScaler) -> Self:
        self.model_, self.scaler_, self._labels = model, scaler, None
        self.n_clusters_ = int(model.n_clusters_)
        # A stream's labels also count the clusters that have ended.
        self._first_unused = int(getattr(model, "_n_numbers", model.n_clusters_))
        self.numbers_ = np.arange(self._first_unused, dtype=np.int32)
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(scaler, "feature_names_in_"):
            self.feature_names_in_ = scaler.feature_names_in_
        return self

    def _scaled(self, X: Any) -> Array:
        scaler = self.scaler_
        if not hasattr(self, "feature_names_in_"):  # whoever reads a file has matched the names
            scaler = copy.copy(scaler)
            scaler.__dict__.pop("feature_names_in_", None)
        return scaler.transform(X)

    @in_blocks
    def _labels_of(self, X: Any, options: dict[str, Any]) -> Array:
        return renumber(self.model_.predict(self._scaled(X), **options), self.numbers_)

    @in_blocks
    def _labels_and_strengths_of(self, X: Any, options: dict[str, Any]) -> Array:
        labels, strengths = self.model_.predict(self._scaled(X), return_strength=True, **options)
        return np.column_stack([renumber(labels, self.numbers_), strengths])

    def _state(self) -> State:
        return {
            "model_": self.model_,
            "scaler_": self.scaler_,
            "numbers_": self.numbers_,
            "next": self._first_unused,
        }

    def _restore(self, state: State) -> None:
        require(isinstance(state["scaler_"], TableScaler), "it has no scaler")
        self._adopt(state["model_"], state["scaler_"])
        self._first_unused = int(state["next"])
        self.numbers_ = checked_array(
            state, "numbers_", np.int32, self.numbers_.shape, within=(0, state["next"] - 1)
        )
