"""Lets a command take any parameter of the chosen method as an option: `min_size` is `--min-size`."""

import contextlib
import difflib
import inspect
import re
from collections.abc import Iterator
from typing import Any

from typer import Context
from typer.core import TyperCommand

from peakwise.cli.starting import load_libraries
from peakwise.cli.terminal import reporting_errors, working_on
from peakwise.io.errors import UsageError, quoted
from peakwise.registry import DEFAULT_METHOD, METHODS, VARIANTS, method_class

_KEY = "peakwise.parameters"
# The commands set these themselves, or under another name; or no text can.
_RESERVED = ("progress", "verbose", "random_state", "metric_params", "scale", "connectivity")


class JobCommand(TyperCommand):
    """One that needs the estimators, unless it is asked for its help."""

    allow_extra_args = True  # to say what they were probably meant for

    def invoke(self, ctx: Any) -> Any:
        if ctx.args:
            ctx.fail(
                f"{quoted(ctx.args[0])} is one argument too many. An output goes after -o, columns are "
                "joined by commas, and a pattern or a name with spaces goes in quotes."
            )
        with reporting_errors(), working_on("Starting"):
            load_libraries()
        return super().invoke(ctx)


class MethodCommand(JobCommand):
    """Sets aside the options that it does not declare, but that its `--method` or `--methods` has."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        declared = {
            flag: not getattr(param, "is_flag", False)
            for param in self.get_params(ctx)
            for flag in (*param.opts, *param.secondary_opts)
        }
        found: dict[str, Any] = ctx.meta.setdefault(_KEY, {})
        kept: list[str] = []
        words = iter(args)
        for word in words:
            flag, equals, text = word.partition("=")
            if word == "--":
                kept += [word, *words]
            elif flag in declared or not flag.startswith("--"):
                kept += [word, *_next_word(words)] if declared.get(word) else [word]
            elif (meaning := _meaning(flag, self._chosen_methods(args))) is None:
                kept.append(word)  # Typer refuses it
            elif meaning[1] is not None and not equals:
                found[meaning[0]] = meaning[1]
            elif values := [text] if equals else _next_word(words):
                found[meaning[0]] = parse_value(values[0])
            else:
                ctx.fail(f"Option '{flag}' requires an argument.")
        return super().parse_args(ctx, kept)

    def _chosen_methods(self, args: list[str]) -> list[str]:
        words = [part for word in args for part in word.split("=", 1)]
        named = [words[at + 1] for at, word in enumerate(words[:-1]) if word in ("--method", "--methods")]
        defaults = [str(param.default or DEFAULT_METHOD) for param in self.params if param.name == "method"]
        return [name for text in named or defaults for name in split_methods(text) if name in METHODS]


def method_options(context: Context) -> dict[str, Any]:
    """What a `MethodCommand` set aside, by parameter name."""
    return dict(context.meta.get(_KEY, {}))


def split_methods(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    return [method for name in names for method in (VARIANTS if name == "variants" else [name])]


def check_method(name: str) -> None:
    if name not in METHODS:
        close = difflib.get_close_matches(name, METHODS, 1)
        hint = f"did you mean {close[0]}? " if close else ""
        raise UsageError(f"there is no method {quoted(name)}; {hint}`peakwise methods` lists them")


def parameters_of(method: str) -> dict[str, Any]:
    """The name and default of each parameter that an option can set."""
    load_libraries()
    parameters = inspect.signature(method_class(method)).parameters
    return {name: found.default for name, found in parameters.items() if name not in _RESERVED}


def flag_of(parameter: str) -> str:
    return "--" + parameter.strip("_").replace("_", "-")


def in_words_of_options(message: str, model: Any) -> str:
    """An estimator's error or warning, with its parameters as a command takes them."""
    names = [name for name in model.get_params() if name not in _RESERVED]

    def as_option(found: re.Match[str]) -> str:
        name, follows = found[1], found[2] or ""
        if name not in names or not (follows or "_" in name):  # a word such as radius may be meant as one
            return found[0]
        return ("-k" if name == "n_clusters" else flag_of(name)) + follows.replace("=", " ")

    # scikit-learn's checks look for these words.
    message = re.sub(r"n_samples=(\d+) should be >=", r"\1 rows are too few for", message)
    message = re.sub(r" \(n_samples=\d+\)", "", message)
    return re.sub(r"(?<![\w'\"-])(\w+)(=| must)?", as_option, message)


def parse_value(text: str) -> Any:
    """A number, true, false, none or else the text; a list of those; or pairs `name=value`."""
    if all("=" in part for part in text.split(",")):
        return {
            name.strip(): parse_value(value)
            for name, value in (part.split("=", 1) for part in text.split(","))
        }
    if "," in text:
        return [parse_value(part.strip()) for part in text.split(",") if part.strip()]
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def _meaning(flag: str, methods: list[str]) -> tuple[str, bool | None] | None:
    """The parameter that a flag sets and, if it is a switch, to what."""
    for method in methods:
        for name, default in parameters_of(method).items():
            is_switch = isinstance(default, bool)
            if flag == flag_of(name):
                return name, is_switch or None
            if is_switch and flag == flag_of(f"no_{name}"):
                return name, False
    return None


def _next_word(words: Iterator[str]) -> list[str]:
    return [] if (word := next(words, None)) is None else [word]
