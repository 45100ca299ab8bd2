"""What `peakwise cluster` does once its options are checked: read, fit, write, report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from peakwise.cli import summary
from peakwise.cli.facts import Fact
from peakwise.cli.fitting import fit_model
from peakwise.cli.groups import Part, fit_groups, with_scaling
from peakwise.cli.large import write_labels
from peakwise.cli.method_facts import describe_fit
from peakwise.cli.overlapping import REGION_NAMES, region_columns
from peakwise.cli.preparing import Prepared, Wishes
from peakwise.cli.profiles import describe_clusters, tabulate_clusters, write_clusters
from peakwise.cli.saved import SavedModel, save_fitted
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import working_on
from peakwise.io.columns import find_column, list_briefly
from peakwise.io.errors import UsageError
from peakwise.io.writer import LabelWriter
from peakwise.metrics.labels import count_labels
from peakwise.tables.model import TableModel, labels_for_matching
from peakwise.tables.scaling import TableScaler

_MOST_DESCRIBED = 12


@dataclass(frozen=True)
class Outputs:
    labels: Path | None
    label_column: str | None
    clusters: Path | None
    model: Path | None
    is_compact: bool
    old_model: Path | None


def check_wishes(method: str, model: Any, wishes: Wishes, outputs: Outputs) -> None:
    """What the method cannot do, before the table is read."""
    if wishes.weight is not None and not has_fit_parameter(model, "sample_weight"):
        raise UsageError(f"--method {method} does not take --weight")
    if outputs.is_compact and (outputs.model is None or not hasattr(model, "compact")):
        raise UsageError("--compact goes with --save and --method density-peaks")
    if wishes.group_by is not None and (outputs.model or outputs.old_model):
        raise UsageError("--group-by fits a model for each group, so it takes neither --save nor --match")
    if method == "three-way" and (wishes.group_by is not None or outputs.old_model):
        raise UsageError("--method three-way takes neither --group-by nor --match")


def cluster_rows(
    method: str, model: Any, prepared: Prepared, wishes: Wishes, outputs: Outputs, stopwatch: Stopwatch
) -> tuple[list[Fact], list[str]]:
    """Returns the summary's facts and notes."""
    table, choice = prepared.table, prepared.choice
    regions = REGION_NAMES if method == "three-way" else ()
    with working_on(f"Reading {table.path}"):
        writer = outputs.labels and LabelWriter(
            table,
            outputs.labels,
            clustered=getattr(choice, "numeric", choice.used),
            label_name=outputs.label_column,
            extra_names=regions,
        )
        classes = None if choice.truth is None else prepared.classes_of(choice.truth)
        old = outputs.old_model and _predict_by_old(outputs.old_model, model, prepared)
    stopwatch.lap("read")

    if wishes.group_by is not None:
        parts, labels, notes = fit_groups(model, prepared, find_column(table, wishes.group_by), stopwatch)
        facts = prepared.describe(parts[0].model)
        facts.append(("Groups", f"{len(parts):,} by {wishes.group_by}, each clustered alone by {method}"))
        facts += summary.describe_counts(count_labels(labels))
    else:
        notes = fit_model(model, prepared.X, stopwatch, prepared.weights)
        facts = prepared.describe(model) + describe_fit(method, model)
        facts += summary.describe_counts(count_labels(model.labels_, model.n_clusters_ + 1))
        whole = with_scaling(model, prepared)
        if old:
            whole = _matched(whole, prepared, *old)
            facts.append(_describe_match(whole, old[0]))
        parts, labels = [Part(whole, slice(None))], whole.labels_

    if writer:
        with working_on(f"Writing {outputs.labels}"):
            write_labels(writer, table, labels, region_columns(model) if regions else None)
        stopwatch.lap("write")
    written = [summary.describe_output(writer)] if writer else []
    if outputs.model:
        written.append(_save(parts[0].model, prepared, outputs.model, is_compact=outputs.is_compact))
        stopwatch.lap("save")
    is_described = (
        prepared.has_traits and wishes.group_by is None and 1 < model.n_clusters_ <= _MOST_DESCRIBED
    )
    if outputs.clusters or is_described:
        rows = tabulate_clusters(prepared, parts, by_group=wishes.group_by is not None)
        facts += describe_clusters(rows) if is_described else []
        if outputs.clusters:
            write_clusters(rows, outputs.clusters)
            written.append(("Summary", f"{outputs.clusters} (a row for each cluster)"))
        stopwatch.lap("describe")
    if wishes.truth is not None and classes is not None:
        from peakwise.cli.score_facts import Truth, describe_agreement_briefly

        facts += describe_agreement_briefly(Truth(wishes.truth, classes), labels)
    notes += summary.suspect_columns(table, choice) if wishes.columns is None else []
    return facts + written, table.notes + notes + (writer.notes if writer else [])


def _predict_by_old(path: Path, model: Any, prepared: Prepared) -> tuple[SavedModel, Any]:
    """The older model finds its own columns, which need not be those of this fit."""
    if isinstance(prepared.X, dict):
        raise UsageError("the categorical methods do not take --match; the library has match_labels")
    saved = SavedModel(path, model.device, model.n_jobs)
    if not hasattr(saved.model, "predict"):
        raise UsageError(f"{saved.name}, in {path}, cannot label new rows, which --match needs")
    chunks = saved.read(prepared.table, saved.match_columns(prepared.table, None))
    return saved, np.concatenate([labels_for_matching(saved.model, X) for _, X in chunks])


def _matched(model: Any, prepared: Prepared, saved: SavedModel, old_labels: Any) -> TableModel:
    if not isinstance(model, TableModel):
        model = TableModel.of(
            model, TableScaler("none", drop_categories=False).fit_numbers(prepared.raw, None)
        )
    return model.match_predicted(saved.model, old_labels)  # type: ignore[no-any-return]


def _describe_match(model: TableModel, saved: SavedModel) -> Fact:
    old_numbers = getattr(saved.model, "numbers_", np.arange(saved.model.n_clusters_))
    text = f"{np.isin(model.numbers_, old_numbers).sum():,} keep their numbers from {saved.path}"
    for word, numbers in (
        ("new", np.setdiff1d(model.numbers_, old_numbers)),
        ("gone", np.setdiff1d(old_numbers, model.numbers_)),
    ):
        text += f"; {word}: {list_briefly(list(map(str, numbers)))}" if len(numbers) else ""
    return "Matched", text


def _save(model: Any, prepared: Prepared, path: Path, *, is_compact: bool) -> Fact:
    text = str(path)
    with working_on(f"Saving {path}"):
        if is_compact:
            model = model.compact()
            kept = getattr(model, "model_", model)
            rows = summary.count(kept.n_rows_, "row")
            text += f" ({rows} kept, which label {kept.agreement_:.2%} of the others alike)"
        save_fitted(model, path, prepared.table, prepared.choice.used, prepared.raw)
    return "Model", text
