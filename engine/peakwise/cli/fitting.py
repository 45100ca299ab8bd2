"""Fitting a model for a command."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import peakwise as pw
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import shows_progress, working_on

if TYPE_CHECKING:
    from peakwise.io.table import Matrix


def fit_density_peaks(X: Matrix, stopwatch: Stopwatch, **options: Any) -> tuple[pw.DensityPeaks, list[str]]:
    """The fitted model, and its warnings as notes for the summary."""
    with working_on("Starting"):  # the first use imports scikit-learn and numba
        model = pw.DensityPeaks(progress=shows_progress(), **options)
    stopwatch.lap("start")
    with warnings.catch_warnings(record=True) as caught:
        model.fit(X)
    stopwatch.lap("cluster")
    return model, list(dict.fromkeys(str(warning.message) for warning in caught))
