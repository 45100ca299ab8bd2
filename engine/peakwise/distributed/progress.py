"""Reports a fit's stages on the client. Dask's dashboard has the detail."""

import contextlib
from collections.abc import Callable, Iterator

from peakwise_kernels import Progress

from ..running import open_backend


@contextlib.contextmanager
def reporting(progress: bool | Progress, *stages: str) -> Iterator[Callable[[], None]]:
    """Begins the first stage, and gives a function that begins the next."""
    with open_backend("cpu", 1, progress) as backend:
        waiting = enumerate(stages)

        def begin_next() -> None:
            done, stage = next(waiting)
            backend.report(stage, done, len(stages))

        begin_next()
        yield begin_next
        backend.report(stages[-1], len(stages), len(stages))
