"""`peakwise cluster --scheduler`: the workers of a Dask cluster read the table, fit, and write the output."""

from __future__ import annotations

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from peakwise.cli.options import MACHINE
from peakwise.cli.terminal import working_on
from peakwise.io.errors import UsageError

if TYPE_CHECKING:
    from peakwise.distributed.tables import SharedTable
    from peakwise.io.table import Table

SchedulerOption = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        help="Run on this Dask scheduler's workers, which must see the same files.",
        rich_help_panel=MACHINE,
    ),
]
METHODS_ON_DASK = ("density-peaks", "kmeans", "dbscan")


def check_scheduler(method: str, **options: Any) -> None:
    """`options` are those of the command that have no use on a cluster, by name."""
    if method not in METHODS_ON_DASK:
        raise UsageError(f"--scheduler takes --method {', '.join(METHODS_ON_DASK)}, not {method}")
    if given := [name for name, value in options.items() if value not in (None, False)]:
        raise UsageError(f"--scheduler does not take --{given[0].replace('_', '-')}")
    if importlib.util.find_spec("distributed") is None:
        raise UsageError("--scheduler needs Dask: pip install 'peakwise[dask]'")


@contextmanager
def on_cluster(address: str, table: Table, columns: list[int]) -> Iterator[SharedTable]:
    """Connect for the length of the block, and give the table as the workers will read it."""
    from distributed import Client, KilledWorker

    from peakwise.distributed.tables import SharedTable, require_splittable

    require_splittable(table)
    with working_on(f"Connecting to {address}"):
        client = Client(address)
    with client:
        if not client.nthreads():
            raise UsageError(f"the scheduler at {address} has no workers")
        try:
            yield SharedTable(table, columns)
        except KilledWorker as error:
            raise MemoryError(f"workers kept dying, perhaps for lack of memory. {error}") from error
