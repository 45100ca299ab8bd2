"""What the options ask of the table and of the results, and whether a method can give it."""

import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peakwise.io.errors import UsageError
from peakwise.registry import CATEGORICAL_METHODS, DEFAULT_METHOD


@dataclass(frozen=True)
class Wishes:
    columns: list[str] | None
    truth: str | None
    scale: str = "auto"
    weight: str | None = None
    group_by: str | None = None
    has_metric: bool = False
    skips_missing: bool = False


@dataclass(frozen=True)
class Outputs:
    labels: Path | None
    label_column: str | None
    clusters: Path | None
    report: Path | None
    model: Path | None
    is_compact: bool
    old_model: Path | None


def check_wishes(method: str, model: Any, wishes: Wishes, outputs: Outputs) -> None:
    """Before the table is read."""
    if wishes.weight is not None and "sample_weight" not in inspect.signature(model.fit).parameters:
        raise UsageError(f"--method {method} does not take --weight")
    if outputs.is_compact and (outputs.model is None or method != DEFAULT_METHOD):
        raise UsageError("--compact goes with --save and --method density-peaks")
    if wishes.group_by is not None and (outputs.model or outputs.old_model):
        raise UsageError("--group-by fits a model for each group, so it takes neither --save nor --match")
    if method == "three-way" and (wishes.group_by is not None or outputs.old_model):
        raise UsageError("--method three-way takes neither --group-by nor --match")
    if method in CATEGORICAL_METHODS and outputs.old_model:
        raise UsageError("the categorical methods do not take --match; the library has match_labels")
