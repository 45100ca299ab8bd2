"""Making and fitting a model for a command."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import shows_progress, working_on
from peakwise.io.errors import UsageError
from peakwise.registry import method_class

if TYPE_CHECKING:
    from peakwise.io.table import Matrix


def make_model(method: str, stopwatch: Stopwatch, **options: Any) -> Any:
    """Options that are None keep the estimator's default; one that it does not have is an error."""
    with working_on("Starting"):  # the first use imports scikit-learn and numba
        model = method_class(method)(progress=shows_progress())
    given = {name: value for name, value in options.items() if value is not None}
    if "random_state" not in model.get_params():
        given.pop("random_state", None)  # --seed always has a value
    if foreign := [name for name in given if name not in model.get_params()]:
        raise UsageError(f"--method {method} does not take --{foreign[0].replace('_', '-')}")
    stopwatch.lap("start")
    return model.set_params(**given)


def fit_model(model: Any, X: Matrix, stopwatch: Stopwatch) -> list[str]:
    """Returns the fit's warnings, as notes for the summary."""
    with warnings.catch_warnings(record=True) as caught:
        model.fit(X)
    stopwatch.lap("cluster")
    return list(dict.fromkeys(str(warning.message) for warning in caught))
