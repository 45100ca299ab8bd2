"""`peakwise methods`: what there is to choose from, read from the estimators themselves."""

import inspect
import re
from typing import Annotated

from typer import Argument

from peakwise.cli.facts import Fact, print_facts
from peakwise.cli.parameters import check_method, flag_of, parameters_of
from peakwise.cli.terminal import reporting_errors
from peakwise.registry import METHODS, method_class

# A line that names parameters, and the indented lines under it.
_ENTRY = re.compile(r"^(\w+(?:, \w+)*)(?: : (.*))?\n((?: +.*\n?)+)", re.MULTILINE)


def methods(
    name: Annotated[str | None, Argument(metavar="[METHOD]", help="Show this one's options.")] = None,
) -> None:
    """List the methods, or one method's options."""
    with reporting_errors():
        if name is not None:
            check_method(name)
        print_facts(
            [_introduce(method) for method in METHODS]
            if name is None
            else [_introduce(name), *_options(name)]
        )


def _documentation(method: str) -> str:
    return inspect.cleandoc(method_class(method).__doc__ or "")


def _introduce(method: str) -> Fact:
    return method, " ".join(_documentation(method).partition("\n\n")[0].split())


def _options(method: str) -> list[Fact]:
    described: dict[str, str] = {}
    for names, kind, text in _ENTRY.findall(_documentation(method)):
        choices = f"{kind.strip('{}')}. " if '"' in kind else ""
        described |= dict.fromkeys(names.split(", "), choices + " ".join(text.split()))
    return [
        (flag_of(name), described.get(name, "") + ("" if default is None else f" Default: {default}."))
        for name, default in parameters_of(method).items()
    ]
