"""What commands need for `--memory`, and for tables that do not fit in memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from peakwise.cli.options import MACHINE
from peakwise.io.errors import UsageError, quoted
from peakwise.io.formats import STANDARD_STREAM
from peakwise.settings import config, memory_budget, parse_size

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from peakwise.io.labels import GivenLabels
    from peakwise.io.results import Extras
    from peakwise.io.table import Matrix, Table
    from peakwise.io.writer import LabelWriter, WriteChunk

_MOST_GATHERED = 1 << 24

MemoryOption = Annotated[
    str | None,
    Option(
        metavar="SIZE",
        help="Most memory to use, such as 2GB. Default: what there is.",
        rich_help_panel=MACHINE,
    ),
]


@contextmanager
def limiting(memory: str | None) -> Iterator[None]:
    try:
        n_bytes = memory_budget() if memory is None else parse_size(memory)
    except ValueError:
        raise UsageError(f"--memory must be a size such as 500MB or 2GB, not {quoted(str(memory))}") from None
    with config(memory=n_bytes):
        yield


def load_features(table: Table, columns: Sequence[int], model: Any = None) -> Matrix:
    """As `read_features`, inside `limiting`. A model can refuse the rows before they are read."""
    import numpy as np

    from peakwise.blocks import files

    if hasattr(model, "_check_memory") and not files.is_surely_small(table, value_bytes=512):
        # In their narrowest type: the fit looks again.
        model._check_memory(np.broadcast_to(np.float32(0), (table.n_rows, len(columns))))
    X: Matrix = files.read_rows(table, columns)
    _spend(files.bytes_held(table, X))
    return X


def load_classes(table: Table, column: int) -> NDArray[Any]:
    """As `Table.classes`, inside `limiting`."""
    from peakwise.blocks import classes, files

    codes: NDArray[Any] = classes.read_classes(table, column)
    _spend(files.bytes_held(table, codes))
    return codes


def load_labels(table: Table, name: str | None) -> GivenLabels:
    """As `read_labels`, inside `limiting`."""
    from peakwise.blocks import classes, files

    given = classes.read_any_labels(table, name)
    _spend(files.bytes_held(table, given.labels))
    return given


def write_labels(
    writer: LabelWriter, table: Table, labels: NDArray[Any], extras: Extras | None = None
) -> None:
    """As `writer.write`, in chunks if that is quicker, or if DuckDB would hold too much."""
    from peakwise.blocks import files

    # Text for standard output is held in memory.
    prefers_chunks = writer.path == STANDARD_STREAM or writer.spells_in_parallel
    is_npy = writer.path.suffix.lower() == ".npy"
    if is_npy or (not prefers_chunks and files.can_copy_whole(table, 1 + len(extras or {}))):
        writer.write(labels, extras)
        return
    with writer.chunks() as write:
        for chunk in table.chunks(files.rows_per_chunk(len(table.names))):
            rows = slice(chunk.first_row, chunk.first_row + chunk.n_rows)
            write(chunk, labels[rows], {name: values[rows] for name, values in (extras or {}).items()})


@contextmanager
def writing_chunks(writer: LabelWriter, table: Table) -> Iterator[WriteChunk]:
    """As `writer.chunks`. Where that would read the table again anyway, labels that fit are gathered."""
    import numpy as np

    from peakwise.blocks import files

    is_simple = writer.rereads and len(writer.result_names) == 1
    if is_simple and table.n_rows <= _MOST_GATHERED and files.can_copy_whole(table, 1):
        gathered = []
        yield lambda chunk, labels, extras=None: gathered.append(labels)
        writer.write(np.concatenate(gathered))
    else:
        with writer.chunks() as write:
            yield write


def _spend(n_bytes: int) -> None:
    """A command's budget covers what it has read, so the calls that follow get less."""
    if (budget := memory_budget()) is not None:
        config(memory=max(budget - n_bytes, 1))
