"""What `peakwise cluster` does once its options are checked: read, fit, write, describe."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from peakwise.cli import summary
from peakwise.cli.facts import Fact, describe_notes, lines_of
from peakwise.cli.fitting import fit_model
from peakwise.cli.groups import Part, describe_groups, fit_groups, with_scaling
from peakwise.cli.large import write_labels
from peakwise.cli.method_facts import describe_fit
from peakwise.cli.overlapping import REGION_NAMES, region_columns
from peakwise.cli.preparing import Prepared, prepare_categories, prepare_numbers
from peakwise.cli.profiles import describe_clusters, read_profiled, tabulate_clusters, write_clusters
from peakwise.cli.report import write_report
from peakwise.cli.saved import SavedModel, save_fitted
from peakwise.cli.score_facts import Truth, describe_agreement_briefly
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import printable, working_on
from peakwise.cli.wishes import Outputs, Wishes
from peakwise.io.columns import find_column, list_briefly
from peakwise.io.errors import DataError, UsageError
from peakwise.io.gaps import Gaps
from peakwise.io.table import Table
from peakwise.io.writer import LabelWriter
from peakwise.labelling import NOISE
from peakwise.metrics.labels import count_labels
from peakwise.registry import CATEGORICAL_METHODS
from peakwise.tables.model import TableModel, labels_for_matching
from peakwise.tables.scaling import TableScaler

_MOST_DESCRIBED = 12


class _Fit(NamedTuple):
    parts: list[Part]
    labels: Any  # of the rows that were not skipped
    facts: list[Fact]
    notes: list[str]


class _OldFit(NamedTuple):
    saved: SavedModel
    labels: Any  # its own, for the rows that are fitted now


def cluster_here(
    method: str, model: Any, table: Table, wishes: Wishes, outputs: Outputs, stopwatch: Stopwatch
) -> list[Fact]:
    regions = REGION_NAMES if method == "three-way" else ()
    with working_on(f"Reading {table.path}"):
        if method in CATEGORICAL_METHODS:
            prepared = prepare_categories(table, wishes, model)
        else:
            prepared = prepare_numbers(table, wishes, {method: model})
        writer = outputs.labels and LabelWriter(
            table,
            outputs.labels,
            clustered=prepared.numeric,
            label_name=outputs.label_column,
            extra_names=regions,
        )
        truth = None if wishes.truth is None else Truth(wishes.truth, prepared.read_truth())
        old = _predict_by_old(outputs.old_model, model, prepared) if outputs.old_model else None
    stopwatch.lap("read")

    if wishes.group_by is None:
        fit = _fit_whole(method, model, prepared, old, stopwatch)
    else:
        fit = _fit_groups(method, model, prepared, wishes.group_by, stopwatch)
    facts, written = [*fit.facts, summary.describe_skipped(prepared.gaps.n_skipped)], []

    if writer:
        extras = region_columns(model) if regions else {}
        with working_on(f"Writing {outputs.labels}"):
            restore = prepared.gaps.restore
            write_labels(writer, table, restore(fit.labels), {name: restore(extras[name]) for name in extras})
        written.append(summary.describe_output(writer))
        stopwatch.lap("write")
    if outputs.model:
        written.append(_save(fit.parts[0].model, prepared, outputs.model, is_compact=outputs.is_compact))
        stopwatch.lap("save")
    is_described = (
        prepared.has_traits and wishes.group_by is None and 1 < model.n_clusters_ <= _MOST_DESCRIBED
    )
    if outputs.clusters or is_described:
        rows = tabulate_clusters(prepared, fit.parts, in_full=outputs.clusters is not None)
        facts += describe_clusters(rows) if is_described else []
        if outputs.clusters:
            written.append(write_clusters(rows, outputs.clusters, table))
        stopwatch.lap("describe")
    facts += describe_agreement_briefly(truth, fit.labels) if truth else []
    notes = table.notes + fit.notes + prepared.notes + (writer.notes if writer else [])
    if outputs.report:
        try:
            written.append(_report(outputs.report, prepared, fit._replace(facts=facts, notes=notes), truth))
        except (ValueError, OSError, MemoryError) as error:
            # What the fit found is not to be lost with its pictures.
            found = "".join(f"\n{heading}: {printable(text)}" for heading, text in lines_of(facts + written))
            reason = str(error) or "out of memory"
            raise DataError(f"cannot write {outputs.report}: {reason}\nAll else is done:{found}") from error
        stopwatch.lap("report")
    return [*facts, *written, stopwatch.describe(), *describe_notes(notes)]


def _fit_whole(
    method: str, model: Any, prepared: Prepared, old: _OldFit | None, stopwatch: Stopwatch
) -> _Fit:
    gaps = prepared.gaps
    if isinstance(centers := model.get_params().get("centers"), list):
        model.set_params(centers=gaps.rows_among_kept(centers))
    try:
        notes = fit_model(model, prepared.X, stopwatch, prepared.weights)
    except ValueError as error:
        if not gaps.n_skipped:
            raise
        raise DataError(
            f"with {summary.count(gaps.n_skipped, 'row')} skipped and not counted: {error}"
        ) from error
    whole, counts = with_scaling(model, prepared), count_labels(model.labels_, model.n_clusters_ + 1)
    facts = prepared.describe(model) + describe_fit(method, model)
    if old:
        whole = _matched(whole, prepared, old)
        order = whole.numbers_.argsort()
        facts += summary.describe_counts(counts[np.append(0, order + 1)], whole.numbers_[order])
        facts.append(_describe_match(whole, old.saved))
    else:
        facts += summary.describe_counts(counts)
    return _Fit([Part(whole, slice(None))], whole.labels_, facts, notes)


def _fit_groups(method: str, model: Any, prepared: Prepared, name: str, stopwatch: Stopwatch) -> _Fit:
    parts, labels, notes = fit_groups(model, prepared, find_column(prepared.table, name), stopwatch)
    facts = [*prepared.describe(parts[0].fitted), describe_groups(parts, name, method)]
    return _Fit(parts, labels, facts + summary.describe_counts(count_labels(labels)), notes)


def _predict_by_old(path: Path, model: Any, prepared: Prepared) -> _OldFit:
    """The older model finds its own columns, which need not be those of this fit."""
    saved, table, blocks = SavedModel(path, model.device, model.n_jobs), prepared.table, []
    if not hasattr(saved.model, "predict"):
        raise UsageError(f"{saved.name}, in {path}, cannot label new rows, which --match needs")
    for chunk, X in saved.read(table, saved.match_columns(table, None)):
        gaps = Gaps.find(X) if table.allows_gaps else Gaps()
        if gaps.n_skipped == chunk.n_rows:
            blocks.append(np.full(chunk.n_rows, NOISE))
        else:
            blocks.append(gaps.restore(labels_for_matching(saved.model, gaps.drop(X))))
    return _OldFit(saved, prepared.gaps.drop(np.concatenate(blocks)))


def _matched(model: Any, prepared: Prepared, old: _OldFit) -> TableModel:
    if not isinstance(model, TableModel):
        scaler = TableScaler("none", drop_categories=False).fit_numbers(prepared.raw, None)
        model = TableModel.of(model, scaler)
    matched: TableModel = model.match_predicted(old.saved.model, old.labels)
    return matched


def _describe_match(model: TableModel, saved: SavedModel) -> Fact:
    kept = np.intersect1d(model.numbers_, saved.numbers)
    changed = {"new": np.setdiff1d(model.numbers_, kept), "gone": np.setdiff1d(saved.numbers, kept)}
    text = f"{len(kept):,} keep their numbers from {saved.path}"
    for word, numbers in changed.items():
        text += f"; {word}: {list_briefly(list(map(str, numbers)))}" if len(numbers) else ""
    return Fact("Matched", text, matched={"model": saved.path, "kept": kept, **changed})


def _report(path: Path, prepared: Prepared, fit: _Fit, truth: Truth | None) -> Fact:
    write_report(
        path,
        title=prepared.table.path.name,
        parts=fit.parts,
        X=prepared.raw,
        names=[summary.name_of(prepared.table, column) for column in prepared.choice.used],
        others=read_profiled(prepared),
        weights=prepared.weights,
        labels=fit.labels,
        truth=truth,
        facts=lines_of(fit.facts),
        notes=dict.fromkeys(fit.notes),
    )
    return Fact("Report", str(path), report=path)


def _save(model: Any, prepared: Prepared, path: Path, *, is_compact: bool) -> Fact:
    fact = Fact("Model", str(path), model=path)
    with working_on(f"Saving {path}"):
        if is_compact:
            model = model.compact()
            kept = model.model_ if isinstance(model, TableModel) else model
            rows = summary.count(kept.n_rows_, "row")
            fact.text = f"{path} ({rows} kept, which label {kept.agreement_:.2%} of the others alike)"
            fact.values["compact"] = {"n_rows": kept.n_rows_, "agreement": kept.agreement_}
        save_fitted(model, path, prepared.table, prepared.choice.used, prepared.raw, prepared.gaps)
    return fact
