"""The backend of whichever worker runs a task."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from peakwise_kernels import EUCLIDEAN, Array, Backend, Metric, select_backend

from ..running import open_backend


class Machine(NamedTuple):
    device: str
    n_jobs: int | None  # for each task; by default 1, as Dask gives a task to each of its threads

    @property
    def threads(self) -> int:
        return 1 if self.n_jobs is None else self.n_jobs

    @property
    def host(self) -> Backend:
        return select_backend("cpu", self.threads)

    def open(
        self, points: Array, metric: Metric = EUCLIDEAN, n_centers: int | None = None
    ) -> contextlib.AbstractContextManager[Backend]:
        return open_backend(self.device, self.threads, False, points, metric, n_centers)


class Resident:
    """What a worker builds from host rows on its own device, such as an index.

    It never travels: another worker builds its own. So no result may depend on how it is laid out.
    """

    def __init__(
        self,
        machine: Machine,
        points: Array,
        build: Callable[[Backend, Array], Any],
        metric: Metric = EUCLIDEAN,
        n_centers: int | None = None,
    ) -> None:
        self.machine, self.points, self.metric = machine, points, metric
        self._build, self._n_centers = build, n_centers
        self._built: tuple[str, Any] | None = None

    @contextlib.contextmanager
    def open(self) -> Iterator[tuple[Backend, Any]]:
        if self._built is None:
            with self.machine.open(self.points, self.metric, self._n_centers) as backend:
                self._built = backend.device, self._build(backend, backend.asarray(self.points))
        device, built = self._built
        with self.machine._replace(device=device).open(self.points) as backend:
            yield backend, built

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_built": None}

    def __sizeof__(self) -> int:
        return 2 * int(self.points.nbytes)


def name_all(names: Iterable[str]) -> str:
    """The devices or routes that the parts used."""
    return ", ".join(sorted(set(names)))
