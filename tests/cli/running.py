import json
import re

import pytest
from typer.testing import CliRunner

from peakwise.cli.app import app


def run_peakwise(*arguments: object):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def printed_facts(*arguments: object) -> dict[str, str]:
    result = run_peakwise(*arguments)
    assert (result.exit_code, result.stderr) == (0, "")
    facts: dict[str, str] = {}
    for line in result.stdout.splitlines():
        heading, text = re.split(" {2,}", line, maxsplit=1)
        facts[heading] = f"{facts[heading]}\n{text}" if heading in facts else text
    return facts


def printed_json(command: str, *, text: str | None = None) -> dict:
    """Refuses NaN and Infinity, which Python reads although they are not JSON."""
    result = CliRunner().invoke(app, [*command.split(), "--json"], text, catch_exceptions=False)
    assert (result.exit_code, result.stderr) == (0, "")
    return json.loads(result.stdout, parse_constant=pytest.fail)
