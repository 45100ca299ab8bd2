"""A saved model together with the table that it was fitted on: its columns, and a digest of their values."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from peakwise.blocks.files import read_chunks, rows_per_chunk
from peakwise.categorical.base import CategoricalEstimator
from peakwise.cli.facts import Fact
from peakwise.io.columns import choose_columns, find_column, list_briefly
from peakwise.io.errors import DataError, UsageError, quoted
from peakwise.io.gaps import Gaps
from peakwise.io.table import Matrix, Table, numbered_names
from peakwise.peaks.compact import CompactPeaks
from peakwise.peaks.estimator import DensityPeaks
from peakwise.saving.archive import reporting_damage
from peakwise.saving.checks import require
from peakwise.saving.files import load_with_extra, save
from peakwise.tables.kinds import TEXT
from peakwise.tables.model import TableModel

_VALUES_PER_UPDATE = 1 << 16
_ROW_BYTES = 128  # for a row's results


@dataclass(frozen=True)
class FittedTable:
    names: list[str]
    used: list[int]
    digest: str | None = None
    skipped: Any = None  # the numbers of the rows that had missing values


class Digest:
    """Of the clustered values, whatever the file's format and however its rows are cut into chunks."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, X: Any) -> None:
        step = 1 + _VALUES_PER_UPDATE // X.shape[1]
        for start in range(0, len(X), step):
            # Adding makes -0.0 into 0.0.
            self._hash.update(np.add(X[start : start + step], 0.0, dtype="<f8", order="C"))

    def __str__(self) -> str:
        return self._hash.hexdigest()


def save_fitted(model: Any, path: Path, table: Table, used: Sequence[int], X: Any, gaps: Gaps) -> None:
    """For a model that was just fitted on X, which holds the columns `used` of the rows that were kept."""
    digest = Digest()
    if has_digest := hasattr(model, "cut") and isinstance(X, np.ndarray):
        digest.add(X)
    skipped = np.flatnonzero(~gaps.is_kept) if has_digest and gaps.n_skipped else None
    fitted = FittedTable(table.names, list(used), str(digest) if has_digest else None, skipped)
    save(model, path, {"table": asdict(fitted)})


class SavedModel:
    def __init__(self, path: Path, device: str, n_jobs: int | None) -> None:
        self.path = path
        self.model, extra = load_with_extra(path, device=device)
        # Without any scaling and numbering.
        self.method = self.model.model_ if isinstance(self.model, TableModel) else self.model
        self.method.n_jobs, self.name = n_jobs, type(self.method).__name__
        self._is_categorical = (
            self.model.is_categorical_ if isinstance(self.model, CategoricalEstimator) else None
        )
        # Columns are matched here, so the model need not know their names.
        names = vars(self.model).pop("feature_names_in_", None)
        with reporting_damage(path):
            n_columns = self.model.n_features_in_
            names = numbered_names(n_columns) if names is None else list(names)
            self.fitted = FittedTable(**extra.get("table", {"names": names, "used": list(range(n_columns))}))
            require(len(self.fitted.used) == n_columns, "it does not name each column")
            self._needed = np.delete(np.arange(n_columns), _unread_columns(self.model))
            self.columns = [str(self.fitted.names[self.fitted.used[place]]) for place in self._needed]
        if self._is_categorical is not None:
            self.model.feature_names_in_ = np.array(numbered_names(n_columns), object)

    @property
    def numbers(self) -> Any:
        """Those that its clusters go by."""
        own = getattr(self.method, "cluster_numbers_", np.arange(self.model.n_clusters_))
        return self.model.numbers_[own] if isinstance(self.model, TableModel) else own

    @property
    def is_compact(self) -> bool:
        return isinstance(self.method, CompactPeaks)

    @property
    def suggested_cuts(self) -> list[int]:
        return list(self.method.suggested_cuts_ or ()) if isinstance(self.method, DensityPeaks) else []

    def gaps(self, n_fitted: int) -> Gaps:
        """The rows of its table that the fit skipped."""
        if (rows := self.fitted.skipped) is None:
            return Gaps()
        with reporting_damage(self.path):
            is_skipped = np.zeros(n_fitted + len(rows), bool)
            is_skipped[rows] = True
            require(is_skipped.sum() == len(rows), "it skips a row twice")
        return Gaps(is_skipped)

    def match_columns(self, table: Table, wanted: Sequence[str] | None) -> list[int]:
        """The table's column for each of the model's: the `wanted` one, its namesake, or the next one."""
        if wanted is not None:
            found = table.unfolded([find_column(table, name) for name in wanted])
        elif table.names == self.fitted.names:
            found = self.fitted.used  # even where names repeat, or there are none
        elif _has_names(table.names) and _has_names(self.fitted.names):
            self._check_lengths(table)
            found = [self._namesake(table, name) for name in self.columns]
        else:
            found = self._in_order(table)
        if len(found) == len(self.fitted.used):
            found = [found[place] for place in self._needed]
        if not len(set(found)) == len(found) == len(self.columns):
            names = list_briefly([quoted(table.names[column]) for column in table.folded(found)])
            raise UsageError(
                f"{self.path} needs {len(self.columns):,} different columns{self._listed()}, not {names}. "
                "Name them in that order with --columns"
            )
        return found

    def numeric(self, columns: Sequence[int]) -> list[int]:
        """Those of the matched columns that hold numbers, and not categories."""
        if self._is_categorical is None:
            return list(columns)
        return [int(column) for column in np.compress(~self._is_categorical[self._needed], columns)]

    def read(self, table: Table, columns: Sequence[int]) -> Iterator[tuple[Table, Any]]:
        """Each chunk, with its rows as the model takes them."""
        n_rows = rows_per_chunk(len(table.names), _ROW_BYTES)
        if self._is_categorical is None:
            for piece, X in read_chunks(table, columns, n_rows):
                yield piece, self._with_unread_columns(X)
            return
        from peakwise.io.categories import read_columns

        chunk, names = None, self.model.feature_names_in_[self._needed]
        for chunk in table.chunks(n_rows):
            yield (
                chunk,
                dict(zip(names, read_columns(chunk, columns, self.numeric(columns)).values(), strict=True)),
            )
        if chunk is None:
            raise DataError(f"{table.path} has no rows")

    def describe(self) -> Fact:
        return Fact("Model", f"{self.path} ({self.name})", model=self.path, estimator=self.name)

    def describe_columns(self, table: Table, columns: Sequence[int]) -> Fact:
        found = [table.names[column] for column in table.folded(columns)]
        names = found
        if _has_names(self.fitted.names) and len(found) == len(columns):
            names = [
                new if new == old else f"{new} as {old}" for new, old in zip(found, self.columns, strict=True)
            ]
        return Fact("Columns", list_briefly(names), columns=found)

    def _check_lengths(self, table: Table) -> None:
        """A longer list would have every component that the model asks for, and mean something else."""
        for vector, components in table.vectors.items():
            name = table.names[vector]
            width = sum(other.startswith(f"{name}[") for other in self.fitted.names)
            if f"{name}[0]" in self.columns and width != len(components):
                raise DataError(
                    f"{table.path} has lists of {len(components):,} numbers in {quoted(name)}, "
                    f"but {self.path} was fitted on lists of {width:,}"
                )

    def _with_unread_columns(self, X: Matrix) -> Matrix:
        if X.shape[1] == len(self.fitted.used):
            return X
        wider = np.zeros((len(X), len(self.fitted.used)), X.dtype)
        wider[:, self._needed] = X
        return wider

    def _namesake(self, table: Table, name: str) -> int:
        try:
            return find_column(table, name)
        except UsageError as error:
            advice = f"{self.path} needs the columns{self._listed()}; --columns names others in their place"
            raise UsageError(f"{error}. {advice}") from None

    def _in_order(self, table: Table) -> list[int]:
        if _has_names(table.names) or _has_names(self.fitted.names):
            lacking = self.path if _has_names(table.names) else table.path
            table.note(f"{lacking} has no column names, so columns are matched by their order")
        return choose_columns(table, any_kind=self._is_categorical is not None).used

    def _listed(self) -> str:
        names = dict.fromkeys(re.sub(r"\[\d+\]$", "", name) for name in self.columns)  # a list is named once
        return f" ({list_briefly(list(map(quoted, names)))})" if _has_names(self.fitted.names) else ""


def _unread_columns(model: Any) -> list[int]:
    """Those that the fit left out: text among measurements, or what only names the rows among categories."""
    if isinstance(model, TableModel):
        return [place for place, kind in enumerate(model.scaler_.kinds_) if kind == TEXT]
    return list(model.identifier_columns_) if isinstance(model, CategoricalEstimator) else []


def _has_names(names: list[str]) -> bool:
    return names != numbered_names(len(names))
