"""The `peakwise` command.

`--help` must be instant, so the commands import NumPy, DuckDB and the estimators only when they run.
"""

import gc
import io
import signal
import sys

DATA_ERROR, USAGE_ERROR, INTERRUPTED, CLOSED_PIPE = 1, 2, 130, 141


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # With PYTHONUNBUFFERED, a write that Ctrl-Z or a full disk cuts short would lose the rest unnoticed.
        if isinstance(sys.stdout.buffer, io.RawIOBase):
            sys.stdout = io.TextIOWrapper(io.BufferedWriter(sys.stdout.buffer), sys.stdout.encoding)
        sys.stdout.reconfigure(errors="backslashreplace")  # a column's name may not fit the encoding
    # Leaving by an exception removes unfinished outputs.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        from peakwise.cli.app import app

        app(prog_name="peakwise")
    except KeyboardInterrupt:  # while Typer was still loading
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()  # else Python searches every library for garbage as it exits
