"""`peakwise warmup`: compiles the kernels now, so that no later run waits for them."""

import itertools
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated

from typer import Option

from peakwise.cli.facts import Fact, print_facts
from peakwise.cli.metric import Metric
from peakwise.cli.options import MACHINE
from peakwise.cli.parameters import split_methods
from peakwise.cli.terminal import reporting_errors, working_on
from peakwise.io.errors import UsageError, quoted
from peakwise.registry import METHODS
from peakwise.warmup import FUNCTIONS

_Device = StrEnum("_Device", ["cpu", "cuda"])
_DTYPES = ("float32", "float64")
_METRICS = [metric.value for metric in Metric if metric is not Metric.precomputed]
_BYTES_PER_PROCESS = 1 << 30


def warmup(
    methods: Annotated[
        str | None,
        Option(metavar="A,B", help=f"Methods, and {FUNCTIONS} for graphs and scores. Default: all of them."),
    ] = None,
    dtypes: Annotated[str, Option(metavar="A,B", help="Types of the rows.")] = ",".join(_DTYPES),
    metrics: Annotated[str, Option(metavar="A,B", help=f"Of {', '.join(_METRICS)}.")] = "euclidean",
    device: Annotated[_Device, Option(help="What to compile for.", rich_help_panel=MACHINE)] = _Device.cpu,
    n_jobs: Annotated[
        int | None,
        Option(
            "--n-jobs",
            "-j",
            min=1,
            metavar="N",
            help="Processes. Default: one a core.",
            rich_help_panel=MACHINE,
        ),
    ] = None,
) -> None:
    """Fill the kernel cache, as when building a container image."""
    start, all_names = time.perf_counter(), [*METHODS, FUNCTIONS]
    with reporting_errors(), _readable_by_all():
        names = all_names if methods is None else _choose("--methods", methods, all_names)
        measures, types = _choose("--metrics", metrics, _METRICS), _choose("--dtypes", dtypes, _DTYPES)

        from peakwise.cli.summary import count
        from peakwise.warmup.workers import Task, run_tasks
        from peakwise_kernels import select_backend

        select_backend(device.value)
        folder, n_processes = _prepare()
        # Neighbouring tasks differ in type, so processes seldom compile the same kernel at once.
        tasks = list(itertools.starmap(Task, itertools.product(names, measures, types)))
        results, n_compiled, skipped = run_tasks(tasks, device.value, n_jobs or n_processes), 0, []
        for task in tasks:
            with working_on(f"Compiling {task.name} for {task.dtype}"):
                n_compiled += (found := next(results)) or 0
            if found is None:
                skipped.append(f"{task.name} with {task.metric}")
        results.close()
    print_facts(
        [
            Fact(
                "Warmed", f"{', '.join(names)}; {', '.join(types)}; {', '.join(measures)}; on {device.value}"
            ),
            Fact("Not offered", ", ".join(dict.fromkeys(skipped)) or None),
            Fact("Compiled", f"{count(n_compiled, 'new CPU kernel')} in {time.perf_counter() - start:.0f} s"),
            Fact("Cache", folder),
        ]
    )


@contextmanager
def _readable_by_all() -> Iterator[None]:
    """For the cache's files and folders, whose users are seldom their maker. New processes inherit it."""
    mask = os.umask(0o022)
    try:
        yield
    finally:
        os.umask(mask)


def _choose(option: str, text: str, choices: Collection[str]) -> list[str]:
    names = list(dict.fromkeys(split_methods(text)))
    for name in names:
        if name not in choices:
            raise UsageError(f"{option} has {quoted(name)}; choose from {', '.join(choices)}")
    return names


def _prepare() -> tuple[str, int]:
    """A line about the cache's folder, and the processes that this machine can afford."""
    from peakwise_kernels.cpu.jit import cache_folder
    from peakwise_kernels.cpu.limits import usable_cores, usable_memory

    folder, is_shared = cache_folder()
    if not is_shared and (wanted := os.environ.get("NUMBA_CACHE_DIR")):
        raise OSError(f"NUMBA_CACHE_DIR is {wanted}, which cannot be written to")
    note = "" if is_shared else " (for this user alone; set NUMBA_CACHE_DIR to share it)"
    return f"{folder}{note}", int(max(1, min(usable_cores(), usable_memory() / _BYTES_PER_PROCESS)))
