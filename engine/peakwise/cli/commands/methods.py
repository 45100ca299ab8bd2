"""`peakwise methods`: what there is to choose from, read from the estimators themselves."""

import inspect
import re
from typing import Annotated

from typer import Argument

from peakwise.cli.facts import Fact, JsonOption, print_facts
from peakwise.cli.method_options import with_defaults
from peakwise.cli.parameters import check_method, flag_of, parameters_of
from peakwise.cli.terminal import reporting_errors
from peakwise.registry import METHODS, method_class

# A line that names parameters, and the indented lines under it.
_ENTRY = re.compile(r"^(\w+(?:, \w+)*)(?: : (.*))?\n((?: +.*\n?)+)", re.MULTILINE)


def methods(
    name: Annotated[str | None, Argument(metavar="[METHOD]", help="Show this one's options.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the methods, or one method's options."""
    with reporting_errors():
        if name is not None:
            check_method(name)
        facts = list(map(_introduce, METHODS)) if name is None else [_introduce(name), *_options(name)]
    print_facts(facts, as_json=as_json)


def _documentation(method: str) -> str:
    return inspect.cleandoc(method_class(method).__doc__ or "")


def _introduce(method: str) -> Fact:
    text = " ".join(_documentation(method).partition("\n\n")[0].split())
    return Fact(method, text, methods=[{"method": method, "description": text}])


def _options(method: str) -> list[Fact]:
    described: dict[str, str] = {}
    for names, kind, text in _ENTRY.findall(_documentation(method)):
        choices = f"{re.sub('[{}]', '', kind)}. " if '"' in kind else ""
        described |= dict.fromkeys(names.split(", "), choices + " ".join(text.split()))
    facts = []
    for name, default in (parameters_of(method) | with_defaults(method, {})).items():
        if name in ("device", "n_jobs"):  # every method has them
            continue
        option = {"option": flag_of(name), "default": default, "description": described.get(name, "")}
        text = option["description"] + ("" if default is None else f" Default: {default}.")
        facts.append(Fact(flag_of(name), text, options=[option]))
    return facts
