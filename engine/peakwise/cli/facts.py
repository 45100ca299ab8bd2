"""A command's summary: facts, each printed as a line for people or as typed values for scripts."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import typer

from peakwise.cli.terminal import print_lines, printable

JsonOption = Annotated[bool, typer.Option("--json", help="Print the summary as one JSON object.")]


class Fact:
    """A line, and the `values` that it tells of. With no text it is for scripts alone."""

    def __init__(self, heading: str, text: str | None, /, **values: Any) -> None:
        self.heading, self.text, self.values = heading, text, values


def describe_notes(notes: Iterable[str]) -> list[Fact]:
    notes = list(dict.fromkeys(notes))
    return [Fact("Note", None, notes=notes), *(Fact("Note", note) for note in notes)]


def lines_of(facts: Iterable[Fact]) -> list[tuple[str, str]]:
    return [(fact.heading, fact.text) for fact in facts if fact.text is not None]


def values_of(facts: Iterable[Fact]) -> dict[str, Any]:
    """All their values as JSON's types. Lists under one key are joined."""
    merged: dict[str, Any] = {}
    for fact in facts:
        for key, value in _plain(fact.values).items():
            merged[key] = merged.get(key, []) + value if isinstance(value, list) else value
    return merged


def print_facts(facts: Iterable[Fact], *, as_json: bool = False, to_stderr: bool = False) -> None:
    """One line each, unwrapped, so that they can be searched with grep."""
    if as_json:
        print_lines([json.dumps(values_of(facts), allow_nan=False)], to_stderr=to_stderr)
        return
    lines = lines_of(facts)
    width = max(len(heading) for heading, _ in lines)
    styled = [f"{typer.style(heading.ljust(width), bold=True)}  {printable(text)}" for heading, text in lines]
    print_lines(styled, to_stderr=to_stderr)


def _plain(value: Any) -> Any:
    """JSON has neither NaN nor infinity, so those become null."""
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
