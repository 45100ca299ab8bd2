"""Making and fitting a model for a command."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from peakwise.cli.parameters import check_method, flag_of, in_words_of_options, parameters_of
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import shows_progress
from peakwise.io.errors import UsageError
from peakwise.registry import MAIN_METHODS, method_class


def make_model(
    method: str, stopwatch: Stopwatch, parameters: Mapping[str, Any] | None = None, **options: Any
) -> Any:
    """A model with these `parameters`, and with those `options` that are not None.

    One that it does not have or does not accept is a usage error, raised before any file is read.
    """
    check_method(method)
    model = method_class(method)(progress=shows_progress())
    known = model.get_params()
    given = {name: value for name, value in options.items() if value is not None} | dict(parameters or {})
    for name, value in list(given.items()):
        # These options always have a value.
        if name not in known and (name == "random_state" or (name, value) == ("metric", "euclidean")):
            del given[name]
        elif name not in known:
            raise UsageError(f"--method {method} does not take {flag_of(name)}; {_who_takes(name, method)}")
    try:
        model.set_params(**given)._check_options()
    except ValueError as error:
        raise UsageError(f"--method {method}: {in_words_of_options(str(error), model)}") from None
    stopwatch.lap("start")
    return model


def _who_takes(parameter: str, method: str) -> str:
    takers = [other for other in MAIN_METHODS if parameter in parameters_of(other)]
    if 0 < len(takers) <= 2:
        return f"it is for --method {' or '.join(takers)}"
    return f"`peakwise methods {method}` lists its options"


def fit_model(model: Any, X: Any, stopwatch: Stopwatch, weights: Any = None) -> list[str]:
    """Returns the fit's warnings, as notes for the summary."""
    with warnings.catch_warnings(record=True) as caught, speaking_of_options(model):
        model.fit(X, **({} if weights is None else {"sample_weight": weights}))
    stopwatch.lap("cluster")
    return [in_words_of_options(str(warning.message), model) for warning in caught]


@contextmanager
def speaking_of_options(model: Any) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        error.args = (in_words_of_options(str(error), model),)
        raise
