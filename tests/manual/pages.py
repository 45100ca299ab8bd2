"""The README and the pages of docs/, and running their examples."""

import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from peakwise.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}

# These take minutes as they are written, and have tests of their own on less.
_LONG_COMMANDS = ("demo", "warmup")


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def examples_of(page):
    """Each block's language and text."""
    return re.findall(r"^```(python|sh)\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def run_examples(examples, names):
    """In order, with `names` as the globals. Returns what each command printed."""
    printed = []
    for language, block in examples:
        if language == "python":
            exec(block, names)
        else:
            printed += [output for line in block.splitlines() if (output := _run_line(line)) is not None]
    return printed


def _run_line(line):
    """A line's `peakwise` command. Of a program that is piped into it, only the last word counts: a file."""
    words = shlex.split(line, comments=True)
    if "peakwise" not in words:
        return None
    start = words.index("peakwise")
    arguments = words[
        start + 1 : next((at for at in range(start, len(words)) if words[at] in ("|", ">")), None)
    ]
    if arguments[0] in _LONG_COMMANDS:
        arguments.append("--help")
    piped = Path(words[start - 2]).read_bytes() if start else None
    result = CliRunner().invoke(app, arguments, piped, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    return result.stdout
