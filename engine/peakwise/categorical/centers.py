"""What KModes and KPrototypes share."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array
from peakwise_kernels.categories import Codes, code_type

from ..frames.columns import split_columns
from ..saving.checks import checked_array
from ..validation import check_choice, check_count, on_host
from .base import CategoricalEstimator
from .prototypes import STARTS, Centers, Problem, Solution, run_rounds
from .rows import Rows
from .seeds import generator

_USUAL_ROUNDS = 10
_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER = 8192, 64


class CenterEstimator(CategoricalEstimator):
    _refills = False  # whether a centre that loses all its rows is moved

    @property
    def cluster_centers_(self) -> Array:
        """One row for each cluster, in the table's own values; None in a column that was left out."""
        check_is_fitted(self)
        centers = np.full((self.n_clusters_, self.n_features_in_), None, object)
        for column, values, modes in zip(
            self._category_columns, self._used_categories, self._modes.T, strict=True
        ):
            centers[:, column] = [values[code] if code < len(values) else None for code in modes.tolist()]
        centers[:, self._number_columns] = self._means_in_units()
        return np.array(centers.tolist()) if len(set(map(type, centers.flat))) == 1 else centers

    def score(self, X: Any, y: None = None) -> float:
        """Minus the cost of X."""
        check_is_fitted(self)
        with self._open_new(X) as rows:
            return -float(self._nearest(rows)[1].sum())

    def _check_options(self) -> None:
        super()._check_options()
        for name in ("n_clusters", "n_init", "max_iter"):
            check_count(name, getattr(self, name), optional=False)
        if isinstance(self.init, str):
            check_choice("init, unless rows,", self.init, STARTS)

    def _passes(self) -> int:
        return int(self.n_clusters) * _USUAL_ROUNDS

    def _problem(self, rows: Rows) -> Problem:
        """The rows with their numbers in the fit's units."""
        return Problem(rows)

    def _means_in_units(self) -> Array:
        return self._means

    def _solve(self, problem: Problem, tol: float = 0) -> tuple[Array, int]:
        def run(problem: Problem, centers: Centers) -> Solution:
            return run_rounds(problem, centers, self.max_iter, tol, refill=self._refills)

        k, random, rows = int(self.n_clusters), generator(self.random_state), problem.rows
        rows.backend.require_memory(12 * k * rows.codes.n_slots, "Leave out columns with very many values.")
        if not isinstance(self.init, str):
            best = run(problem, self._given_centers(rows))
        elif self.init == "cao":
            best = run(problem, STARTS["cao"](problem, k, random))
        else:
            # Starts are told apart as well on a sample, where all of them cost less than one on every row.
            size, trial = max(_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER * k), problem
            if len(rows) > 2 * size and self.n_init > 1:
                trial = replace(
                    problem, rows=rows.take(np.sort(random.choice(len(rows), size, replace=False)))
                )
            runs = (run(trial, STARTS[self.init](trial, k, random)) for _ in range(self.n_init))
            best = min(runs, key=lambda solution: solution.cost)
            if trial is not problem:
                best = run_rounds(problem, best.centers, self.max_iter, tol, refill=True)
        self._modes, self._means = best.centers
        self.cost_, self.n_iter_ = best.cost, best.n_rounds
        self._warn_of_fewer(int(np.count_nonzero(best.sizes)), "X may have no more distinct rows")
        return best.labels, k

    def _given_centers(self, rows: Rows) -> Centers:
        try:
            codes, numbers = self._encode(split_columns(on_host(self.init)))
        except ValueError as error:
            raise ValueError(f"init must be rows like those of X. {error}") from error
        if codes.n_rows != self.n_clusters:
            raise ValueError(f"init has {codes.n_rows} rows, but n_clusters is {self.n_clusters}.")
        upload = rows.backend.asarray
        given = Rows(rows.backend, Codes(upload(codes.columns), codes.starts), upload(numbers), None)
        return self._problem(given).centers_at(np.arange(codes.n_rows))

    def _nearest(self, rows: Rows) -> tuple[Array, Array]:
        # A start that was given, and never won a row, may hold an unseen value. That matches nothing.
        is_unseen = self._modes == np.diff(self._starts) - 1
        modes = np.where(is_unseen, np.array(-1).astype(self._modes.dtype), self._modes)
        return self._problem(rows).nearest(
            Centers(np.ascontiguousarray(modes), np.ascontiguousarray(self._means))
        )

    def _predict(self, rows: Rows) -> Array:
        return self._nearest(rows)[0]

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        k = max(self.n_clusters_, 1)
        checked_array(
            state, "_modes", code_type(self._starts), (k, len(self._category_columns)), within=(0, np.inf)
        )
        checked_array(state, "_means", np.float64, (k, len(self._number_columns)))
