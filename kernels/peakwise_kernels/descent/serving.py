"""The helper process: answers pickled requests until its input ends."""

import os
import pickle
import signal
import sys
import threading
import time
import traceback
import warnings
from typing import Any

from numba.core import caching


def _tolerate_missing_cache() -> None:
    """numba refuses to define a cached function where no cache can be written."""
    create = caching.FunctionCache.__init__

    def create_or_do_without(cache: Any, function: Any) -> None:
        try:
            create(cache, function)
        except RuntimeError:
            cache.__class__ = caching.NullCache

    caching.FunctionCache.__init__ = create_or_do_without


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop a job that is under way."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _answer(job: str, arguments: tuple[Any, ...]) -> tuple[bool, Any]:
    try:
        from . import jobs

        return True, getattr(jobs, job)(*arguments)
    except Exception as error:
        # Other libraries' exceptions may not survive pickling.
        kind = next(
            (kind for kind in (ValueError, MemoryError, ImportError) if isinstance(error, kind)), None
        )
        failure = kind(str(error)) if kind else RuntimeError(f"pynndescent failed: {error!r}")
        failure.add_note(f"In the helper process:\n{traceback.format_exc()}")
        return False, failure


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever is printed must stay out of the replies
    warnings.simplefilter("ignore")
    _tolerate_missing_cache()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


if __name__ == "__main__":
    serve()
