"""`peakwise cluster --scheduler`: the workers of a Dask cluster read the table, fit, and write the output."""

from __future__ import annotations

import importlib.util
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from peakwise.cli.facts import Fact, describe_notes
from peakwise.cli.fitting import fit_model
from peakwise.cli.options import MACHINE
from peakwise.cli.terminal import working_on
from peakwise.io.errors import UsageError
from peakwise.io.formats import STANDARD_STREAM

if TYPE_CHECKING:
    from peakwise.cli.stopwatch import Stopwatch
    from peakwise.cli.wishes import Outputs, Wishes
    from peakwise.io.table import Table

SchedulerOption = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        help="Run on this Dask scheduler's workers, which must see the same files.",
        rich_help_panel=MACHINE,
    ),
]
_METHODS = ("density-peaks", "kmeans", "dbscan")


def check_scheduler(method: str, wishes: Wishes, outputs: Outputs, memory: str | None) -> None:
    if method not in _METHODS:
        raise UsageError(f"--scheduler takes --method {', '.join(_METHODS)}, not {method}")
    # These would bring the rows or the labels to this machine.
    refused = {
        "--truth": wishes.truth,
        "--group-by": wishes.group_by,
        "--summary": outputs.clusters,
        "--report": outputs.report,
        "--save": outputs.model,
        "--match": outputs.old_model,
        "--memory": memory,
        "--missing skip; remove such rows first": wishes.skips_missing,
        "-o -; give a file that the workers can write": outputs.labels == STANDARD_STREAM,
    }
    if given := [option for option, value in refused.items() if value]:
        raise UsageError(f"--scheduler does not take {given[0]}")
    if importlib.util.find_spec("distributed") is None:
        raise UsageError("--scheduler needs Dask: pip install 'peakwise[dask]'")


def cluster_on_workers(
    method: str,
    model: Any,
    table: Table,
    wishes: Wishes,
    outputs: Outputs,
    address: str,
    stopwatch: Stopwatch,
) -> list[Fact]:
    import dask.array as da
    from distributed import Client, KilledWorker

    from peakwise.cli import summary
    from peakwise.cli.method_facts import describe_fit
    from peakwise.cli.preparing import prepare_numbers
    from peakwise.distributed.tables import SharedTable, require_splittable
    from peakwise.io.writer import LabelWriter

    require_splittable(table)
    with working_on(f"Connecting to {address}"):
        client = Client(address)
    try:
        if not (n_workers := len(client.nthreads())):
            raise UsageError(f"the scheduler at {address} has no workers")
        with working_on(f"Reading {table.path}"):
            shared = SharedTable(table)
            prepared = prepare_numbers(
                table, wishes, {method: model}, lambda _, columns, __: shared.read(columns)
            )
            used, path, name = prepared.choice.used, outputs.labels, outputs.label_column
            # A worker makes its own. This one refuses now what could not be written later.
            writer = path and LabelWriter(table, path, clustered=used, label_name=name)
        stopwatch.lap("read")
        notes = fit_model(model, prepared.X, stopwatch, prepared.weights)
        facts = [
            *prepared.describe(model),
            Fact("Workers", f"{n_workers:,} at {address}", scheduler=address, n_workers=n_workers),
            *describe_fit(method, model),
        ]
        facts += summary.describe_counts(
            da.bincount(model.labels_ + 1, minlength=model.n_clusters_ + 1).compute()
        )
        facts.append(summary.describe_skipped(0))
        if writer:
            with working_on(f"Writing {path}"):
                shared.write(model.labels_, used, writer.path, name)
            stopwatch.lap("write")
            facts.append(summary.describe_output(writer))
    except KilledWorker as error:
        raise MemoryError(f"workers kept dying, perhaps for lack of memory. {error}") from error
    finally:
        client.close()
    notes = table.notes + notes + prepared.notes + (writer.notes if writer else [])
    return [*facts, stopwatch.describe(), *describe_notes(notes)]
