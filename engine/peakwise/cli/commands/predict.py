"""`peakwise predict`: label a table of any size with a saved model, a chunk at a time."""

from __future__ import annotations

import inspect
import warnings
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from peakwise.cli.facts import Fact, JsonOption, describe_notes, print_facts
from peakwise.cli.large import MemoryOption, limiting, writing_chunks
from peakwise.cli.options import (
    METHOD,
    Device,
    DeviceOption,
    LabelColumn,
    Missing,
    MissingOption,
    ModelColumns,
    ModelFile,
    Output,
    Source,
    Threads,
    split_names,
)
from peakwise.cli.overlapping import REGION_NAMES
from peakwise.cli.paths import check_paths
from peakwise.cli.reading import open_source, reads_table
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import reporting_errors, working_on
from peakwise.io.errors import DataError, UsageError
from peakwise.io.formats import STANDARD_STREAM
from peakwise.io.read_options import ReadOptions

if TYPE_CHECKING:
    from peakwise.cli.saved import SavedModel
    from peakwise.io.table import Table
    from peakwise.io.writer import WriteChunk


@reads_table
def predict(
    model_file: ModelFile,
    source: Source,
    output: Output = None,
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
    missing: MissingOption = Missing.error,
    as_json: JsonOption = False,
    memory: MemoryOption = None,
    device: DeviceOption = Device.auto,
    n_jobs: Threads = None,
    *,
    reading: ReadOptions,
) -> None:
    """Label the rows of a table of any size with a saved model."""
    is_piped = output == STANDARD_STREAM
    with reporting_errors(), limiting(memory), warnings.catch_warnings(record=True) as caught:
        stopwatch = Stopwatch()
        check_paths(source, model=model_file, output=output)
        with working_on(f"Loading {model_file}"):
            from peakwise.cli import summary
            from peakwise.cli.saved import SavedModel
            from peakwise.io.writer import LabelWriter

            saved = SavedModel(model_file, device.value, n_jobs)
        options = _predict_options(saved, min_strength, strength)
        stopwatch.lap("load")

        with nullcontext() if is_piped else working_on(f"Labelling {source}"):
            table = open_source(source, reading, n_jobs, once=True)
            table.allows_gaps = missing is Missing.skip
            used = saved.match_columns(table, split_names(columns))
            extras = REGION_NAMES if hasattr(saved.method, "predict_regions") else ("strength",) * strength
            writer = output and LabelWriter(
                table, output, clustered=saved.numeric(used), label_name=label_column, extra_names=extras
            )
            with writing_chunks(writer, table) if writer else nullcontext() as write:
                counts, n_skipped = _label_chunks(saved, table, used, options, write)
        stopwatch.lap("label")

        facts = [*_describe_model(saved), summary.describe_table(table, counts.sum() + n_skipped)]
        facts += [saved.describe_columns(table, used), *_describe_counts(saved, counts, min_strength)]
        facts += [summary.describe_skipped(n_skipped), *([summary.describe_output(writer)] if writer else [])]
        notes = [
            *table.notes,
            *(str(warning.message) for warning in caught),
            *(writer.notes if writer else []),
        ]
    print_facts([*facts, stopwatch.describe(), *describe_notes(notes)], as_json=as_json, to_stderr=is_piped)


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
) -> tuple[Any, int]:
    """Returns how many rows are noise and how many are in each cluster; and how many are skipped."""
    import numpy as np

    from peakwise.io.gaps import Gaps
    from peakwise.metrics.labels import count_labels
    from peakwise.validation import counting_from

    numbers = np.sort(saved.numbers)  # they may have gaps
    counts, n_skipped = np.zeros(numbers.max(initial=-1) + 2, np.int64), 0
    for chunk, X in saved.read(table, used):
        gaps = Gaps.find(X) if table.allows_gaps else Gaps()
        n_skipped += gaps.n_skipped
        with counting_from(chunk.first_row):
            labels, extras = _results(saved, gaps.drop(X), options, with_regions=write is not None)
        if write:
            write(
                chunk,
                gaps.restore(labels),
                {name: gaps.restore(each, np.nan) for name, each in extras.items()},
            )
        if len(labels):
            found = count_labels(labels, len(counts))
            counts = found + np.pad(counts, (0, len(found) - len(counts)))
    if not counts.any():
        raise DataError(f"every row of {table.path} has a missing value")
    return counts[np.append(0, numbers + 1)], n_skipped


def _results(
    saved: SavedModel, X: Any, options: dict[str, Any], *, with_regions: bool
) -> tuple[Any, dict[str, Any]]:
    """The labels, and any other columns by name."""
    import numpy as np
    from scipy import sparse

    if not len(next(iter(X.values())) if isinstance(X, dict) else X):  # all were skipped
        regions = dict.fromkeys(REGION_NAMES, sparse.csr_array((0, 1)))
        return np.empty(0, np.int64), {"strength": np.empty(0, np.float32), **regions}
    if options.get("return_strength"):
        labels, strength = saved.model.predict(X, **options)
        return labels, {"strength": strength}
    has_regions = with_regions and hasattr(saved.method, "predict_regions")
    return saved.model.predict(X, **options), _regions(saved, X) if has_regions else {}


def _regions(saved: SavedModel, X: Any) -> dict[str, Any]:
    if saved.model is saved.method:
        return dict(zip(REGION_NAMES, saved.model.predict_regions(X), strict=True))
    regions = saved.method.predict_regions(saved.model._scaled(X))
    for region in regions:
        region.indices = saved.model.numbers_[region.indices]
    return dict(zip(REGION_NAMES, regions, strict=True))


def _describe_model(saved: SavedModel) -> list[Fact]:
    params = saved.method.get_params()
    text = metric = params.get("metric", "euclidean")
    if metric == "haversine":
        text += " in degrees" if (params["metric_params"] or {}).get("degrees") else " in radians"
    rules = [saved.model.scaler_.scale_] if hasattr(saved.model, "scaler_") else []
    rules += ["minmax"] if params.get("scale") is True else []
    scale = ", then ".join(rule for rule in rules if rule != "none")
    return [
        saved.describe(),
        Fact("Metric", None if metric == "euclidean" else text, metric=metric),
        Fact("Scaling", f"{scale}, as at the fit" if scale else None, scale=scale or "none"),
    ]


def _describe_counts(saved: SavedModel, counts: Any, min_strength: float) -> list[Fact]:
    """With the noise against the fit's: far more of it says that the rows have drifted."""
    from peakwise.cli import summary

    *facts, noise = summary.describe_counts(counts, sorted(saved.numbers))
    if (share := getattr(saved.method, "noise_share_", None)) is not None:
        share += (1 - share) * min_strength
    elif hasattr(saved.method, "labels_") and len(labels := saved.method.labels_):
        share = (labels < 0).mean() if counts[0] or labels.min() < 0 else None
    if share is not None:
        noise.text = f"{noise.text or 'none'}; of the fitted rows {share:.1%}"
    noise.values["fitted_noise_share"] = share
    return [*facts, noise]
