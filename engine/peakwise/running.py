"""Turns the `device`, `n_jobs` and `progress` options into a backend for the length of one call."""

import contextlib
from collections.abc import Iterator

from peakwise_kernels import Backend, Progress, select_backend


@contextlib.contextmanager
def open_backend(device: str, n_jobs: int | None, progress: bool | Progress | None) -> Iterator[Backend]:
    if progress is True:
        with _progress_bar() as report:
            yield select_backend(device, n_jobs, report)
    elif progress is False or progress is None:
        yield select_backend(device, n_jobs)
    elif callable(progress):
        yield select_backend(device, n_jobs, progress)
    else:
        raise ValueError(
            f"progress must be True, False or a function of (stage, done, total), not {progress!r}."
        )


@contextlib.contextmanager
def _progress_bar() -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(
        console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
    ) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)
