"""The transformer that readies a table for a method that measures distances."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array, backend_at, gpu_of, move, spill

from ..base import Estimator
from ..distances.spaces import row_blocks
from ..distributed import is_dask, predict_on_dask, refuse_dask
from ..frames.columns import Columns, split_columns
from ..frames.reading import holds_numbers
from ..memory import within_memory
from ..saving.checks import State, checked_array, require
from ..validation import check_choice, check_points, check_switch, on_host
from .frames import is_frame, stack_numbers
from .kinds import MEASURE, TEXT, read_kinds
from .rounding import coarse_steps, scatter_within_steps
from .rules import SCALES

_MOST_SMOOTHED_COLUMNS = 16  # in more, neighbours are many steps apart
_SAMPLED_VALUES, _SAMPLED_ROWS = 1 << 21, 1 << 16


class TableScaler(TransformerMixin, Estimator):  # type: ignore[misc]
    """Put a table's columns in one unit, and leave out those that would split a density into slabs.

    Parameters
    ----------
    scale : {"auto", "none", "standard", "minmax", "robust", "log"}
        "auto" standardises columns that are plainly in different units, robustly if a few values are wild,
        and leaves coordinates, pixels and embeddings alone. "log" standardises sign(x) log(1 + |x|).
    drop_categories : bool
        Where there are continuous columns, leave out flags, whole numbers that are named as codes and, among
        mixed units, those of up to ten values. Text is always left out.
    smooth : bool
        Scatter the values of a coarsely rounded column within their rounding step, where each value would
        otherwise be a cluster. Never with `scale="none"`.

    Attributes
    ----------
    kinds_
        For each column "measure", which is kept, or "flag", "code" or "text".
    scale_, center_, spread_
        The rule that was used, and what it takes from and divides each kept column by.
    steps_
        The width over which each kept column is scattered, or 0.
    """

    def __init__(self, scale: str = "auto", *, drop_categories: bool = True, smooth: bool = True) -> None:
        self.scale = scale
        self.drop_categories = drop_categories
        self.smooth = smooth

    def fit(self, X: Any, y: None = None) -> Self:
        """X is an array, a pandas, Polars or Arrow table, or a dictionary of columns."""
        refuse_dask(X, "TableScaler.fit")
        if not is_frame(X):
            return self.fit_numbers(check_points(X, self), None)
        table = split_columns(X)
        numeric = [place for place, column in enumerate(table.items) if holds_numbers(column)]
        if not numeric:
            raise ValueError("X has no numeric column. HCAS and KModes cluster text and categories.")
        self.fit_numbers(_finite_numbers(table, numeric), table.names and [table.names[at] for at in numeric])
        kinds = dict(zip(numeric, self.kinds_, strict=True))
        self.kinds_: list[str] = [kinds.get(place, TEXT) for place in range(len(table.items))]
        self.n_features_in_ = len(table.items)
        self.__dict__.pop("feature_names_in_", None)
        if table.names:
            self.feature_names_in_ = np.array(table.names, object)
        return self

    def fit_numbers(self, X: Array, names: Sequence[str] | None) -> Self:
        """For a finite matrix, perhaps Dask's, whose columns' names are known apart from it."""
        check_choice("scale", self.scale, SCALES)
        check_switch("drop_categories", self.drop_categories)
        check_switch("smooth", self.smooth)
        sample = _sample_of(X)
        self.kinds_, rule = read_kinds(sample, len(X), names, drop_categories=self.drop_categories)
        self.scale_, self.n_features_in_ = rule if self.scale == "auto" else self.scale, X.shape[1]
        kept = self.kept_columns()
        self.center_, spread = _statistics(X, sample, self.scale_)
        self.center_, self.spread_ = self.center_[kept], np.where(spread > 0, spread, 1)[kept]
        self.steps_ = np.zeros(len(kept))
        if self.smooth and self.scale not in ("none", "log") and len(kept) <= _MOST_SMOOTHED_COLUMNS:
            self.steps_ = coarse_steps(sample[:, kept], self.spread_, len(X))
        return self

    def transform(self, X: Any) -> Array:
        """The kept columns, scaled. A frame's columns are found by name, and it needs no others."""
        check_is_fitted(self)
        if is_dask(X):
            return predict_on_dask(self, "transform", X)
        kept = self.kept_columns()
        if is_frame(X):
            table = split_columns(X)
            if table.names and hasattr(self, "feature_names_in_"):
                kept = table.find(list(self.feature_names_in_[kept]))
            elif len(table.items) != self.n_features_in_:
                raise ValueError(f"X has {len(table.items)} columns, but the fit had {self.n_features_in_}.")
            X, kept = _finite_numbers(table, kept), list(range(len(kept)))
        else:
            X = check_points(X, self, reset=False)
        if not self.changes_values() and len(kept) == X.shape[1]:
            return X
        backend = backend_at(gpu_of(X))
        places, center, spread = (
            backend.asarray(np.asarray(each)) for each in (kept, self.center_, self.spread_)
        )
        with backend.activate(), within_memory(X.nbytes):
            scaled = spill.zeros((len(X), len(kept)), X.dtype, backend.xp)
            for rows in row_blocks(backend, *X.shape):
                block = X[rows] if len(kept) == X.shape[1] else X[rows].take(places, axis=1)
                block = _before_scaling(block, self.scale_)
                if self.steps_.any():
                    scatter_within_steps(block, self.steps_)
                block -= center
                block /= spread
                scaled[rows] = block
        return scaled

    def inverse_transform(self, X: Any) -> Array:
        """On the host, the kept columns in their own units."""
        check_is_fitted(self)
        values = on_host(check_points(X)) * self.spread_ + self.center_
        return np.sign(values) * np.expm1(np.abs(values)) if self.scale_ == "log" else values

    def changes_values(self) -> bool:
        return self.scale_ != "none" or bool(self.steps_.any())

    def narrowed(self) -> Self:
        """The same step, for a table that has only the kept columns."""
        other = copy.copy(self)
        other.kinds_, other.n_features_in_ = [MEASURE] * len(self.center_), len(self.center_)
        return other

    def kept_columns(self) -> list[int]:
        return [place for place, kind in enumerate(self.kinds_) if kind == MEASURE]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        numbered = [f"x{place}" for place in range(self.n_features_in_)]
        names = getattr(self, "feature_names_in_", numbered) if input_features is None else input_features
        return np.asarray(names, object)[self.kept_columns()]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _restore(self, state: State) -> None:
        super()._restore(state)
        require(
            len(self.kinds_) == self.n_features_in_ and self.scale_ in SCALES, "its columns are not described"
        )
        for name in ("center_", "spread_", "steps_"):
            checked_array(state, name, np.float64, (len(self.kept_columns()),))


def _finite_numbers(table: Columns, places: Sequence[int]) -> Array:
    X = stack_numbers(table, places)
    if not (is_finite := np.isfinite(X)).all():
        row, column = divmod(int(is_finite.argmin()), len(places))
        raise ValueError(
            f"{table.describe(places[column])} has NaN or infinity at row {row}. Drop or fill such values."
        )
    return X


def _sample_of(X: Array) -> Array:
    """At random, as every so-manyth row of a periodic table is all alike."""
    size = min(_SAMPLED_ROWS, max(1000, _SAMPLED_VALUES // X.shape[1]))
    if len(X) <= size:
        return np.asarray(on_host(X))
    rows = np.sort(np.random.default_rng(0).choice(len(X), size, replace=False))
    return X[rows].compute() if is_dask(X) else on_host(X.take(move(rows, gpu_of(X)), axis=0))


def _before_scaling(X: Array, rule: str) -> Array:
    """A copy whose columns are contiguous: NumPy is several times slower along rows of a few values."""
    X = X.T.astype(np.float64, order="C").T
    return np.sign(X) * np.log1p(np.abs(X)) if rule == "log" else X


def _moments(X: Array, rule: str, origin: Array) -> Array:
    block = _before_scaling(X, rule)
    block -= origin
    return np.array([on_host(block.sum(axis=0)), on_host((block * block).sum(axis=0))])


def _statistics(X: Array, sample: Array, rule: str) -> tuple[Array, Array]:
    """Each column's centre and spread. Quartiles come from the sample, and the rest from all rows."""
    if rule == "none":
        return np.zeros(X.shape[1]), np.ones(X.shape[1])
    if rule == "minmax":
        lowest, highest = (np.asarray(on_host(end), np.float64) for end in (X.min(axis=0), X.max(axis=0)))
        return lowest, highest - lowest
    low, middle, high = np.quantile(_before_scaling(sample, rule), [0.25, 0.5, 0.75], axis=0)
    # Sums from a value of the column keep their precision far from 0, and are exactly 0 for a constant.
    terms, runs = (
        partial(_moments, rule=rule, origin=move(middle, gpu_of(X))),
        row_blocks(backend_at(gpu_of(X)), *X.shape),
    )
    if is_dask(X):
        from ..distributed.summing import sum_runs

        sums = sum_runs(X, next(runs).stop, terms)
    else:
        sums = sum(terms(X[rows]) for rows in runs)
    offset, square = sums / len(X)
    deviation = np.sqrt(np.maximum(square - offset**2, 0))
    return (
        (middle, np.where(high > low, high - low, deviation))
        if rule == "robust"
        else (middle + offset, deviation)
    )
