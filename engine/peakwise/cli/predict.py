"""`peakwise predict`: label a table of any size with a saved model, a chunk at a time."""

from __future__ import annotations

import sys
import warnings
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from peakwise.cli.large import MemoryOption, limiting
from peakwise.cli.options import Device, DeviceOption, Header, Threads, split_names
from peakwise.cli.overlapping import REGION_NAMES
from peakwise.cli.saved_options import LabelColumn, ModelColumns, ModelFile, check_paths
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import Fact, print_facts, reporting_errors, working_on
from peakwise.io.errors import UsageError
from peakwise.io.formats import STANDARD_STREAM

if TYPE_CHECKING:
    from peakwise.cli.saved import SavedModel
    from peakwise.io.table import Table
    from peakwise.io.writer import WriteChunk


def predict(
    model_file: ModelFile,
    source: Annotated[
        Path,
        Argument(metavar="INPUT", help="A table, a folder of Parquet files, or - for CSV on standard input."),
    ],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Write the rows and their labels here; - is CSV on standard output."),
    ] = None,
    columns: ModelColumns = None,
    label_column: LabelColumn = None,
    header: Header = None,
    memory: MemoryOption = None,
    device: DeviceOption = Device.auto,
    n_jobs: Threads = None,
) -> None:
    """Label the rows of a table of any size with a saved model."""
    is_piped = output == STANDARD_STREAM
    with reporting_errors(), limiting(memory), warnings.catch_warnings(record=True) as caught:
        stopwatch = Stopwatch()
        check_paths(model_file, source, output)
        with working_on(f"Loading {model_file}"):
            from peakwise.cli import summary
            from peakwise.cli.saved import SavedModel
            from peakwise.io.reader import open_table
            from peakwise.io.writer import LabelWriter

            saved = SavedModel(model_file, device.value, n_jobs)
        if not hasattr(saved.model, "predict"):
            advice = "; `peakwise cut` labels the rows that it was fitted on" * hasattr(saved.model, "cut")
            raise UsageError(f"{saved.name}, in {model_file}, cannot label new rows{advice}")
        stopwatch.lap("load")

        with nullcontext() if is_piped else working_on(f"Labelling {source}"):
            table = open_table(source, has_header=header, n_threads=n_jobs)
            used = saved.match_columns(table, split_names(columns))
            regions = REGION_NAMES if hasattr(saved.model, "predict_regions") else ()
            writer = output and LabelWriter(
                table, output, clustered=saved.numeric(used), label_name=label_column, extra_names=regions
            )
            with writer.chunks() if writer else nullcontext() as write:
                counts = _label_chunks(saved, table, used, write)
        stopwatch.lap("label")

        facts = [*_describe_model(saved), summary.describe_table(table, counts.sum())]
        facts += [saved.describe_columns(table, used), *summary.describe_counts(counts)]
        notes = [*table.notes, *dict.fromkeys(str(warning.message) for warning in caught)]
        if writer and not is_piped:
            facts.append(summary.describe_output(writer))
        notes += writer.notes if writer else []
    with redirect_stdout(sys.stderr) if is_piped else nullcontext():
        print_facts([*facts, ("Time", str(stopwatch)), *(("Note", note) for note in notes)])


def _label_chunks(saved: SavedModel, table: Table, used: list[int], write: WriteChunk | None) -> Any:
    """Returns how many rows got each label, from -1 up."""
    import numpy as np

    from peakwise.metrics.labels import count_labels
    from peakwise.validation import counting_from

    model = saved.model
    counts = np.zeros(getattr(model, "n_clusters_", 0) + 1, np.int64)
    for chunk, X in saved.read(table, used):
        with counting_from(chunk.first_row):
            labels = model.predict(X)
        if write:
            regions = model.predict_regions(X) if hasattr(model, "predict_regions") else ()
            write(chunk, labels, dict(zip(REGION_NAMES, regions, strict=False)))
        found = count_labels(labels, len(counts))
        counts = found + np.pad(counts, (0, len(found) - len(counts)))
    return counts


def _describe_model(saved: SavedModel) -> list[Fact]:
    params = saved.model.get_params()
    facts = [saved.describe()]
    if (metric := params.get("metric", "euclidean")) == "haversine":
        metric += " in degrees" if (params["metric_params"] or {}).get("degrees") else " in radians"
    if metric != "euclidean":
        facts.append(("Metric", metric))
    if params.get("scale") is True:
        facts.append(("Scaling", "each column as at the fit"))
    return facts
