"""The asv suite leaves nothing out. `ci/asv` runs asv itself."""

import inspect

import pytest
from sklearn.base import BaseEstimator

import peakwise as pw
from bench.suite import methods, scores
from bench.suite.workloads import WORKLOADS


def test_every_estimator_has_a_benchmark():
    exported = [getattr(pw, name) for name in pw.__all__]
    estimators = {thing for thing in exported if inspect.isclass(thing) and issubclass(thing, BaseEstimator)}
    timed = {pw.methods()[WORKLOADS[name].method] for name in methods.Methods.params[0]}
    timed |= {getattr(pw, name) for name in methods.Steps.params[0]}

    assert timed == estimators | set(pw.methods().values())


def test_every_score_has_a_benchmark():
    timed = [*scores.LabelScores.params[0], *scores.OverlapScores.params[0], *scores.RowScores.params[0]]

    assert sorted(timed) == sorted(pw.metrics.__all__)


def test_a_benchmark_runs_on_the_device_it_is_given(device):
    benchmark = methods.Methods()
    benchmark.setup("kmeans", 1_000, device)

    assert benchmark.result.device_.startswith(device)


def test_a_missing_device_is_skipped():
    with pytest.raises(NotImplementedError):
        methods.Methods().setup("kmeans", 1_000, "cuda:99")
