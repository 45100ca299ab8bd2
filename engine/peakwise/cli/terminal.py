"""Everything that the commands print. Text goes out as it is, never as Rich markup."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from peakwise.cli import CLOSED_PIPE, DATA_ERROR, INTERRUPTED, USAGE_ERROR
from peakwise.io.errors import UsageError


def print_table(rows: list[list[str]]) -> None:
    """After a blank line. The first row holds the headings, and the first column names."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    print_lines(["", typer.style(lines[0], bold=True), *lines[1:]])


def print_lines(lines: list[str], *, to_stderr: bool = False) -> None:
    with reporting_errors():
        try:
            typer.echo("\n".join(lines), err=to_stderr)
        except OSError:
            _discard_output()
            raise


def shows_progress() -> bool:
    return sys.stderr.isatty()


@contextmanager
def working_on(activity: str) -> Iterator[None]:
    """Show a spinner, on a terminal."""
    if not shows_progress():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(printable(activity))):
        yield


@contextmanager
def reporting_errors() -> Iterator[None]:
    """End with a message and an exit code on any failure that is not a bug."""
    try:
        yield
    except KeyboardInterrupt:
        typer.echo("Interrupted.", err=True)
        raise typer.Exit(INTERRUPTED) from None
    except BrokenPipeError:  # as when `head` has enough
        _discard_output()
        raise typer.Exit(CLOSED_PIPE) from None
    except UsageError as error:
        fail(str(error), USAGE_ERROR)
    except MemoryError as error:
        fail(str(error) or "out of memory")
    except (ValueError, OSError) as error:
        fail(str(error))
    except RuntimeError as error:
        from peakwise_kernels import DeviceError

        if not isinstance(error, DeviceError):
            raise
        fail(str(error))


def _discard_output() -> None:
    """Else Python would try again to write it as it exits, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def fail(message: str, exit_code: int = DATA_ERROR) -> NoReturn:
    text = "\n".join(printable(line) for line in message.split("\n"))
    typer.echo(f"{typer.style('Error:', fg='red', bold=True)} {text}", err=True)
    raise typer.Exit(exit_code)


def printable(text: str) -> str:
    """Escape control characters, which a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
