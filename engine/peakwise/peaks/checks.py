"""Checks on the options of the density-peak estimators and their rules."""

import inspect
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, TypeAlias

RuleParams: TypeAlias = Mapping[str, Any] | None


def check_between(name: str, value: object, low: float, high: float, *, ends: bool = True) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not (low <= value <= high if ends else low < value < high):  # type: ignore[operator]
        wanted = f"from {low:g} to {high:g}" if ends else f"above {low:g} and below {high:g}"
        raise ValueError(f"{name} must be a number {wanted}, not {value!r}.")


def check_enough_rows(n_clusters: int | None, n_distinct: int, n_rows: int) -> None:
    if n_clusters is not None and n_clusters > n_distinct:
        raise ValueError(
            f"n_clusters is {n_clusters}, but there are only {n_distinct} distinct rows (n_samples={n_rows})."
        )


def check_rule_params(
    option: str,
    value: object,
    rule: Callable[..., Any] | None,
    params: object,
    checks: Mapping[str, Callable[[str, Any], None]],
) -> None:
    """A rule's parameters are its function's keyword-only ones."""
    declared = [] if rule is None else inspect.signature(rule).parameters.values()
    accepted = [parameter.name for parameter in declared if parameter.kind is parameter.KEYWORD_ONLY]
    given = {} if params is None else params
    if not isinstance(given, Mapping) or not set(given) <= set(accepted):
        wanted = f"a dict with {' or '.join(map(repr, accepted))}" if accepted else "None"
        raise ValueError(f"With {option}={value!r}, {option}_params must be {wanted}, not {params!r}.")
    for name, setting in given.items():
        checks[name](name, setting)
