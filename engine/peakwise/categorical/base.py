"""What the categorical estimators share: tables in, codes to the method, labels out."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array, borrowed, move
from peakwise_kernels.categories import Codes

from ..base import Estimator
from ..blocks.rowwise import in_blocks
from ..frames.columns import Columns, split_columns
from ..frames.values import Value, in_order, plain_values
from ..running import open_backend
from ..saving.checks import checked_array, require
from ..tables.identifiers import counts_rows, names_a_measure
from .encoding import Encoder, slot_starts
from .identifiers import names_rows
from .rows import Rows


class CategoricalEstimator(ClusterMixin, Estimator):  # type: ignore[misc]
    def fit(self, X: Any, y: None = None) -> Self:
        """X is a data frame, a dictionary of columns, an array or a list of rows."""
        self._check_options()
        # What a fit that fails leaves behind must not reach a kernel.
        for name in ("n_clusters_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        with borrowed(X) as data:
            table = split_columns(data)
            if (getattr(self, "n_clusters", None) or 1) > table.n_rows:
                raise ValueError(f"n_samples={table.n_rows} should be >= n_clusters={self.n_clusters}.")
            encoded = self._learn_columns(table)
        with self._open(*encoded, table.home, self._passes()) as rows:
            labels, n_clusters = self._fit(rows)
            self.labels_, self.device_ = move(labels, rows.home), rows.backend.device
        self.n_clusters_ = n_clusters
        return self

    @in_blocks
    def predict(self, X: Any) -> Array:
        """Named columns are found by name. A value that the fit did not see matches nothing."""
        check_is_fitted(self)
        with self._open_new(X) as rows:
            return move(self._predict(rows), rows.home)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_clusters_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags

    def _check_options(self) -> None:
        if not isinstance(self.drop_identifiers, bool | np.bool_):
            raise ValueError(f"drop_identifiers must be True or False, not {self.drop_identifiers!r}.")

    def _read_chunk(self, chunk: Any, columns: Sequence[int]) -> Columns:
        """For `predict` on a file."""
        from ..io.categories import read_columns

        numeric = [columns[place] for place in self._number_columns if place < len(columns)]
        return Columns(list(read_columns(chunk, columns, numeric).values()), None)

    def _fit(self, rows: Rows) -> tuple[Array, int]:
        """The labels, and the number of clusters."""
        raise NotImplementedError

    def _predict(self, rows: Rows) -> Array:
        raise NotImplementedError

    def _passes(self) -> int:
        """About how many patterns a fit compares each row with, which decides whether a GPU gains."""
        return 100

    def _find_categorical(self, table: Columns) -> Array:
        return np.ones(len(table.items), bool)

    @property
    def _category_columns(self) -> list[int]:
        return [column for column, values in enumerate(self.categories_) if values is not None]

    @property
    def _number_columns(self) -> list[int]:
        return [int(c) for c in np.flatnonzero(~self.is_categorical_) if c not in self.identifier_columns_]

    @property
    def _used_categories(self) -> list[list[Value]]:
        return [values for values in self.categories_ if values is not None]

    @property
    def _starts(self) -> Array:
        return slot_starts(self._used_categories)

    def _learn_columns(self, table: Columns) -> tuple[Codes, Array]:
        is_categorical, encoder = self._find_categorical(table), Encoder(table, self.n_jobs)
        categorical, numeric = (np.flatnonzero(kind).tolist() for kind in (is_categorical, ~is_categorical))
        encoder.require_memory(len(categorical), len(numeric))
        coded, numbers = (
            dict(zip(categorical, encoder.categories(categorical), strict=True)),
            encoder.numbers(numeric),
        )
        identifiers = []
        if self.drop_identifiers:
            identifiers += [column for column in coded if names_rows(encoder.backend, coded[column])]
            xp = encoder.backend.xp
            identifiers += [
                column
                for place, column in enumerate(numeric)
                if not (table.names and names_a_measure(table.names[column]))
                and counts_rows(xp, numbers[place])
            ]
        if len(identifiers) == len(table.items):
            identifiers = []
        coded = {column: coded[column] for column in coded if column not in identifiers}
        if len(used := np.flatnonzero(~np.isin(numeric, identifiers))) < len(numeric):
            numbers = numbers.take(encoder.backend.asarray(used), axis=0)

        self.categories_: list[list[Value] | None] = [None] * len(table.items)
        for column, found in coded.items():
            gaps = [None] if int(found.codes.min()) < 0 else []
            self.categories_[column] = in_order(plain_values(found.values) + gaps)
        self.is_categorical_, self.identifier_columns_ = (
            is_categorical,
            np.sort(np.array(identifiers, np.int64)),
        )
        self.n_features_in_ = len(table.items)
        if table.names:
            self.feature_names_in_ = np.array(table.names, object)
        return encoder.codes(list(coded.values()), self._used_categories), numbers

    @contextlib.contextmanager
    def _open_new(self, X: Any) -> Iterator[Rows]:
        with borrowed(X) as data:
            table = split_columns(data)
            encoded = self._encode(table)
        with self._open(*encoded, table.home, max(self.n_clusters_, 1)) as rows:
            yield rows

    def _encode(self, table: Columns) -> tuple[Codes, Array]:
        categorical, numeric = (
            self._locate(table, used) for used in (self._category_columns, self._number_columns)
        )
        encoder = Encoder(table, self.n_jobs)
        encoder.require_memory(len(categorical), len(numeric))
        return encoder.codes(encoder.categories(categorical), self._used_categories), encoder.numbers(numeric)

    def _locate(self, table: Columns, columns: Sequence[int]) -> Sequence[int]:
        """Where a new table has these columns of the fit."""
        if table.names and hasattr(self, "feature_names_in_"):
            return table.find([self.feature_names_in_[column] for column in columns])
        if len(table.items) != self.n_features_in_:
            raise ValueError(
                f"X has {len(table.items)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return columns

    @contextlib.contextmanager
    def _open(self, codes: Codes, numbers: Array, home: int | None, n_passes: int) -> Iterator[Rows]:
        widest = max(codes.columns, numbers, key=len).T
        with open_backend(
            self.device, self.n_jobs, self.progress, widest, n_centers=n_passes, parts=["categories"]
        ) as backend:
            on_device = Codes(backend.asarray(codes.columns), codes.starts)
            yield Rows(backend, on_device, backend.asarray(numbers), home)

    def _warn_of_fewer(self, n_found: int, reason: str) -> None:
        if n_found < (self.n_clusters or 0):
            message = f"Found only {n_found} distinct clusters of {self.n_clusters}; {reason}."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _restore(self, state: dict[str, Any]) -> None:
        """Subclasses go on to check their own arrays against `_starts`."""
        n_columns = state["n_features_in_"]
        is_categorical = checked_array(state, "is_categorical_", np.bool_, (n_columns,))
        checked_array(state, "identifier_columns_", np.int64, (None,), within=(0, n_columns - 1))
        require(len(state["categories_"]) == n_columns, "categories_ does not have a list for each column")
        super()._restore(state)
        is_sorted = all(values and values == in_order(values) for values in self._used_categories)
        require(is_sorted, "categories_ holds values that are repeated or out of order")
        require(is_categorical[self._category_columns].all(), "categories_ and is_categorical_ disagree")
        require(self._category_columns or self._number_columns, "no column is used")
