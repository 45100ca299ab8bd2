"""Output files that appear whole or not at all, and never in place of the input."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from peakwise.io.errors import UsageError
from peakwise.io.sources import files_of, is_pattern, would_read


def check_destination(path: Path, *, source: Path | None = None) -> None:
    """Refuse a path that cannot be written, so that no work is lost to it later."""
    try:
        if source is not None and source.is_dir() and would_read(source, path):
            raise UsageError(f"cannot write {path}: it is inside the input folder; choose another place")
        if source is not None and is_pattern(source) and would_read(source, path):
            raise UsageError(
                f"cannot write {path}: the pattern {source} would match it, so the next run would read it "
                "as input; choose another name or place"
            )
        if path.exists():
            if source is not None and any(file.exists() and path.samefile(file) for file in files_of(source)):
                raise UsageError(f"cannot write {path}: it is the input file; choose another name")
            if not path.is_file():
                raise UsageError(f"cannot write {path}: it is not a regular file")
            if not os.access(path, os.W_OK):
                raise UsageError(f"cannot write {path}: it is read-only")
        target = _follow_links(path)
        if not target.parent.is_dir():
            raise UsageError(f"cannot write {path}: there is no folder {target.parent}")
        with _folder_beside(target) as folder:
            Path(folder, target.name).touch()
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that is renamed to `path` if the block succeeds.

    Whatever else is written into the temporary path's folder is removed.
    """
    target = _follow_links(path)
    with _folder_beside(target) as folder:
        draft = Path(folder, "draft")  # with no ending, what a kill leaves is not taken for a result
        yield draft
        # Else a power cut could leave the new name without its content. A full disk may show only now.
        _flush(draft, os.O_RDWR)
        if target.exists():
            shutil.copymode(target, draft)  # a private file stays private
        draft.replace(target)
    with suppress(OSError):  # not every system can flush a folder
        _flush(target.parent, os.O_RDONLY)


def _flush(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _follow_links(path: Path) -> Path:
    # Path.resolve raises RuntimeError on a loop of links before Python 3.13.
    return Path(os.path.realpath(path))


def _folder_beside(target: Path) -> TemporaryDirectory[str]:
    # A rename is atomic only within one file system. A folder, unlike mkstemp, leaves the mode to umask.
    return TemporaryDirectory(prefix=".peakwise-", dir=target.parent)
