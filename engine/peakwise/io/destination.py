"""Output files that appear whole or not at all, and never in place of the input."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from peakwise.io.errors import UsageError


def check_destination(path: Path, *, source: Path | None = None) -> None:
    """Refuse a path that cannot be written, so that no work is lost to it later."""
    try:
        if path.exists():
            if source is not None and path.samefile(source):
                raise UsageError(f"cannot write {path}: it is the input file; choose another name")
            if not path.is_file():
                raise UsageError(f"cannot write {path}: it is not a regular file")
            if not os.access(path, os.W_OK):
                raise UsageError(f"cannot write {path}: it is read-only")
        target = _follow_links(path)
        if not target.parent.is_dir():
            raise UsageError(f"cannot write {path}: there is no folder {target.parent}")
        with _draft_beside(target) as draft:
            draft.touch()
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that is renamed to `path` if the block succeeds."""
    target = _follow_links(path)
    with _draft_beside(target) as draft:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)  # a private file stays private
        draft.replace(target)


def _follow_links(path: Path) -> Path:
    # Path.resolve raises RuntimeError on a loop of links before Python 3.13.
    return Path(os.path.realpath(path))


@contextmanager
def _draft_beside(target: Path) -> Iterator[Path]:
    # A rename is atomic only within one file system. A folder, unlike mkstemp, leaves the mode to umask.
    with TemporaryDirectory(prefix=".peakwise-", dir=target.parent) as folder:
        yield Path(folder, target.name)
