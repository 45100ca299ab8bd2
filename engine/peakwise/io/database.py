"""DuckDB, set up to do only what it is told.

Users' text never enters SQL: paths and keys travel as arguments or variables, and queries call
the columns c0, c1, ...
"""

import glob
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

import duckdb

from peakwise.io.csv.errors import explain_csv_error
from peakwise.io.errors import DataError, UsageError

Result = TypeVar("Result")


class Query(NamedTuple):
    connection: duckdb.DuckDBPyConnection
    sql: str


def connect(n_threads: int | None = None) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "preserve_insertion_order": True,
            # The first concludes from Parquet's minimum and maximum, which leave out NaN, that there is
            # no NaN. The second is slow on thousands of columns.
            "disabled_optimizers": "statistics_propagation,common_subexpressions",
            "enable_external_file_cache": False,  # it would grow with the file
            "temp_directory": "",  # the default spills into the current folder
        }
    )
    connection.execute("SET enable_progress_bar = false")
    if n_threads is not None:
        connection.execute("SET threads = least(?, current_setting('threads'))", [n_threads])
    return connection


def interruptibly(connection: duckdb.DuckDBPyConnection, query: Callable[[], Result]) -> Result:
    """Run a long query on another thread: DuckDB misses Ctrl-C while the main thread is doing its work."""
    with ThreadPoolExecutor(max_workers=1) as pool:
        try:
            return pool.submit(query).result()
        except (KeyboardInterrupt, SystemExit):
            connection.interrupt()
            raise


def copy_to(rows: Query, file: Path, options: Mapping[str, object]) -> None:
    settings = ", ".join(f"{option} ${option}" for option in options)
    statement, arguments = f"COPY ({rows.sql}) TO $path ({settings})", {"path": plain_path(file), **options}
    interruptibly(rows.connection, lambda: rows.connection.execute(statement, arguments))


def split(rows: Query, least_rows: int) -> list[Query]:
    """The rows, held in memory, as a part for each thread. DuckDB gives a short table to one thread alone."""
    connection = rows.connection
    created = f"CREATE OR REPLACE TABLE parted AS {rows.sql}"
    ((n_rows,),) = interruptibly(connection, lambda: connection.execute(created).fetchall())
    ((n_threads,),) = connection.execute("SELECT current_setting('threads')").fetchall()
    size = max(math.ceil(n_rows / n_threads), least_rows)
    return [
        Query(connection.cursor(), f"FROM parted WHERE rowid >= {first} AND rowid < {first + size}")
        for first in range(0, n_rows, size)
    ]


def plain_path(path: Path) -> str:
    """Spell a path so that DuckDB takes it for neither a URL nor a home folder."""
    text = str(path.absolute())
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UsageError(f"the path {text!r} is not valid UTF-8; rename it") from None
    return text


def literal_pattern(path: Path) -> str:
    """DuckDB's readers take every path as a glob: this one matches `path` alone."""
    pattern = glob.escape(text := plain_path(path))
    if pattern != text and "\\" in path.absolute().as_posix():  # in a pattern, it would end a folder's name
        raise UsageError(f"the path {text!r} has both a backslash and one of * ? [; rename it")
    return pattern


@contextmanager
def explaining_errors(action: str, lines_left_out: int = 0) -> Iterator[None]:
    """Turn DuckDB's errors, whose advice is about SQL options, into ours.

    DuckDB may be reading a block of a CSV file, from above which lines were left out.
    """
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        raise MemoryError(f"cannot {action}: {_first_line(str(error))}") from error
    except (duckdb.Error, RuntimeError) as error:
        # DuckDB catches Ctrl-C during a query and raises an error of its own.
        if isinstance(error, duckdb.InterruptException) or str(error) == "Query interrupted":
            raise KeyboardInterrupt from error
        raise DataError(f"cannot {action}: {_explain(str(error), lines_left_out)}") from error
    except UnicodeDecodeError as error:  # DuckDB's message quoted bytes of a damaged file
        message = error.object.decode(errors="replace")
        raise DataError(f"cannot {action}: {_explain(message, lines_left_out)}") from error


def _explain(message: str, lines_left_out: int) -> str:
    return explain_csv_error(message, lines_left_out) or _first_line(message)


def _first_line(message: str) -> str:
    if wrapped := re.search(r'"exception_message":("(?:[^"\\]|\\.)*")', message):  # from a thread that writes
        message = json.loads(wrapped[1])
    return re.sub(r"^[\w ]*Error: ", "", message.partition("\n")[0])
