"""k-means on Dask. Rows stay in their blocks, and each round brings the client one sum for each centre."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array, Backend

from ..kmeans.estimator import KMeans
from ..kmeans.inputs import check_centers
from ..kmeans.parts import Parts, Result
from ..kmeans.problem import Part
from ..running import open_backend
from .held import persisted, wait_for
from .inputs import Block, Source, dask_space, read
from .machine import Machine, Resident, name_all


class Blocks(Parts):
    def __init__(
        self, backend: Backend, source: Source, machine: Machine, spherical: bool, n_centers: int
    ) -> None:
        self.backend, self.spherical, self.home, self._source = backend, spherical, None, source
        self._parts = source.blocks.map(_settle, machine=machine, spherical=spherical, n_centers=n_centers)

    @property
    def shape(self) -> tuple[int, int]:
        return self._source.n_rows, self._source.n_columns

    @property
    def dtype(self) -> Any:
        return self._source.dtype

    @property
    def is_weighted(self) -> bool:
        return self._source.is_weighted

    @property
    def device(self) -> str:
        return name_all(self.each(_device))

    def each(self, step: Callable[..., Result], *arguments: Any) -> list[Result]:
        return self._parts.report(_run, call=step, arguments=arguments)

    def labels(self, centers: Array) -> Array:
        return self._source.as_array(
            self._parts.plan(_run, call=_labels, arguments=(centers,)).values, np.int32
        )


def fit_kmeans(model: KMeans, X: Any, sample_weight: Any) -> None:
    model._check_options()
    if callable(model.init) or (isinstance(model.init, str) and model.init == "density-peaks"):
        raise ValueError("On Dask, init cannot be 'density-peaks' or a function. Give the centres instead.")
    machine = Machine(model.device, model.n_jobs)
    source = read(X, sample_weight, dask_space(model.metric, None), machine, model)
    with open_backend("cpu", model.n_jobs, model.progress) as backend:
        model._fit(Blocks(backend, source, machine, model.metric == "cosine", model._centers_in_all_rounds()))
    model.labels_ = persisted(model.labels_)
    wait_for(model.labels_)


def score(model: Any, X: Any, sample_weight: Any) -> float:
    check_is_fitted(model, "cluster_centers_")
    machine, centers = Machine(model.device, model.n_jobs), model._centers
    source = read(X, sample_weight, dask_space(model.metric, None), machine, model, dtype=np.float64)
    check_centers(centers, np.empty((0, source.n_columns)))
    return -Blocks(machine.host, source, machine, model.metric == "cosine", len(centers)).total_cost(centers)


def _settle(block: Block, machine: Machine, spherical: bool, n_centers: int) -> Resident:
    build = partial(_make_part, weights=block.weights, spherical=spherical, start=block.start)
    return Resident(machine, block.points, build, n_centers=n_centers)


def _make_part(backend: Backend, points: Array, weights: Array | None, spherical: bool, start: int) -> Part:
    return Part(
        backend, points, None if weights is None else backend.asarray(weights), spherical, None, start
    )


def _run(resident: Resident, call: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    with resident.open() as (_, part):
        return call(part, *arguments)


def _device(part: Part) -> str:
    return part.backend.device


def _labels(part: Part, centers: Array) -> Array:
    return part.backend.to_host(part.labels(centers))
