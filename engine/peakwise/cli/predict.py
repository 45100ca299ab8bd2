"""`peakwise predict`: label a table of any size with a saved model, a chunk at a time."""

from __future__ import annotations

import inspect
import sys
import warnings
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from peakwise.cli.facts import Fact, print_facts
from peakwise.cli.large import MemoryOption, limiting
from peakwise.cli.options import METHOD, Device, DeviceOption, Header, Threads, split_names
from peakwise.cli.overlapping import REGION_NAMES
from peakwise.cli.saved_options import LabelColumn, ModelColumns, ModelFile, check_paths
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import reporting_errors, working_on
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
    min_strength: Annotated[
        float,
        Option(
            min=0, max=1, metavar="X", help="Density peaks: label weaker rows -1.", rich_help_panel=METHOD
        ),
    ] = 0,
    strength: Annotated[
        bool, Option("--strength", help="Density peaks: add a column of strengths.", rich_help_panel=METHOD)
    ] = False,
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
        options = _predict_options(saved, min_strength, strength)
        stopwatch.lap("load")

        with nullcontext() if is_piped else working_on(f"Labelling {source}"):
            table = open_table(source, has_header=header, n_threads=n_jobs)
            used = saved.match_columns(table, split_names(columns))
            extras = REGION_NAMES if hasattr(saved.method, "predict_regions") else ("strength",) * strength
            writer = output and LabelWriter(
                table, output, clustered=saved.numeric(used), label_name=label_column, extra_names=extras
            )
            with writer.chunks() if writer else nullcontext() as write:
                counts = _label_chunks(saved, table, used, options, write)
        stopwatch.lap("label")

        facts = [*_describe_model(saved), summary.describe_table(table, counts.sum())]
        facts += [saved.describe_columns(table, used), *_describe_counts(saved, counts, min_strength)]
        notes = [*table.notes, *dict.fromkeys(str(warning.message) for warning in caught)]
        if writer and not is_piped:
            facts.append(summary.describe_output(writer))
        notes += writer.notes if writer else []
    with redirect_stdout(sys.stderr) if is_piped else nullcontext():
        print_facts([*facts, ("Time", str(stopwatch)), *(("Note", note) for note in notes)])


def _predict_options(saved: SavedModel, min_strength: float, strength: bool) -> dict[str, Any]:
    if not hasattr(saved.method, "predict"):
        advice = "; `peakwise cut` labels the rows that it was fitted on" * hasattr(saved.method, "cut")
        raise UsageError(f"{saved.name}, in {saved.path}, cannot label new rows{advice}")
    if not (min_strength or strength):
        return {}
    if "min_strength" not in inspect.signature(saved.method.predict).parameters:
        raise UsageError(f"{saved.name}, in {saved.path}, has no strengths; density peaks have")
    return {"min_strength": min_strength, "return_strength": strength}


def _label_chunks(
    saved: SavedModel, table: Table, used: list[int], options: dict[str, Any], write: WriteChunk | None
) -> Any:
    """Returns how many rows are noise, and how many are in each cluster."""
    import numpy as np

    from peakwise.metrics.labels import count_labels
    from peakwise.validation import counting_from

    numbers = getattr(saved.model, "numbers_", None)  # they may have gaps
    n_numbers = saved.model.n_clusters_ if numbers is None else numbers.max(initial=-1) + 1
    counts = np.zeros(n_numbers + 1, np.int64)
    for chunk, X in saved.read(table, used):
        with counting_from(chunk.first_row):
            labels, extras = saved.model.predict(X, **options), {}
        if options.get("return_strength"):
            labels, extras["strength"] = labels
        if write and hasattr(saved.method, "predict_regions"):
            extras = _regions(saved, X)
        if write:
            write(chunk, labels, extras)
        found = count_labels(labels, len(counts))
        counts = found + np.pad(counts, (0, len(found) - len(counts)))
    return counts if numbers is None else counts[np.append(0, np.sort(numbers) + 1)]


def _regions(saved: SavedModel, X: Any) -> dict[str, Any]:
    if saved.model is saved.method:
        return dict(zip(REGION_NAMES, saved.model.predict_regions(X), strict=True))
    regions = saved.method.predict_regions(saved.model._scaled(X))
    for region in regions:
        region.indices = saved.model.numbers_[region.indices]
    return dict(zip(REGION_NAMES, regions, strict=True))


def _describe_model(saved: SavedModel) -> list[Fact]:
    params = saved.method.get_params()
    facts = [saved.describe()]
    if (metric := params.get("metric", "euclidean")) == "haversine":
        metric += " in degrees" if (params["metric_params"] or {}).get("degrees") else " in radians"
    if metric != "euclidean":
        facts.append(("Metric", metric))
    rules = [saved.model.scaler_.scale_] if hasattr(saved.model, "scaler_") else []
    rules += ["minmax"] if params.get("scale") is True else []
    return facts + [("Scaling", f"{rule}, as at the fit") for rule in rules if rule != "none"]


def _describe_counts(saved: SavedModel, counts: Any, min_strength: float) -> list[Fact]:
    """With the noise against the fit's: far more of it says that the rows have drifted."""
    from peakwise.cli import summary

    facts = dict(summary.describe_counts(counts))
    if (share := getattr(saved.method, "noise_share_", None)) is not None:
        share += (1 - share) * min_strength
    elif hasattr(saved.method, "labels_") and len(labels := saved.method.labels_):
        share = (labels < 0).mean() if counts[0] or labels.min() < 0 else None
    if share is not None:
        facts["Noise"] = f"{facts.get('Noise', 'none')}; of the fitted rows {share:.1%}"
    return list(facts.items())
