"""Turns the `device`, `n_jobs` and `progress` options into a backend for the length of one call."""

import contextlib
from collections.abc import Collection, Iterator

from peakwise_kernels import EUCLIDEAN, Array, Backend, Metric, Progress, select_backend


@contextlib.contextmanager
def open_backend(
    device: str,
    n_jobs: int | None,
    progress: bool | Progress | None,
    points: Array | None = None,
    metric: Metric = EUCLIDEAN,
    n_centers: int | None = None,
    parts: Collection[str] | None = None,
) -> Iterator[Backend]:
    """The `points`, `metric`, `n_centers` and `parts` of the job are what "auto" goes by."""
    with reporter(progress) as report:
        backend = select_backend(device, n_jobs, report, points, metric, n_centers, parts)
        with backend.activate():
            yield backend


def reporter(progress: bool | Progress | None) -> contextlib.AbstractContextManager[Progress | None]:
    if progress is True:
        return _progress_bar()
    if progress is False or progress is None or callable(progress):
        return contextlib.nullcontext(progress or None)
    raise ValueError(f"progress must be True, False or a function of (stage, done, total), not {progress!r}.")


@contextlib.contextmanager
def _progress_bar() -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(
        console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
    ) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)
