"""An output file that only grows, and the checkpoint from which a killed run goes on.

A resumed run makes the rows after the checkpoint again, and compares them with those in the file.
So nothing is lost or repeated, even for a reader that follows the file, and no foreign byte is overwritten.
"""

import os
import sys
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from peakwise.io.errors import DataError, UsageError
from peakwise.io.table import Matrix
from peakwise.saving.files import load_with_extra, save

_BLOCK = 1 << 22
_AFRESH = "To start afresh, delete the checkpoint or name another"


class Mark(NamedTuple):
    """The start of a sequence, by its length and checksum."""

    length: int = 0
    checksum: int = 0

    def plus(self, items: Any) -> "Mark":
        """After more bytes, or more rows of a C-ordered matrix."""
        return Mark(
            self.length + len(items), zlib.crc32(items, self.checksum) if len(items) else self.checksum
        )


class Position(NamedTuple):
    """How far a run has come."""

    read: Mark = Mark()  # the input's rows, which include all that the model has seen
    written: Mark = Mark()  # the output's bytes, up to the end of the last whole chunk
    # The input ended within a chunk, whose rows end at this byte. If it has grown, their labels can change.
    provisional_end: int = 0


class Checkpoint:
    """A model file that also holds the run's settings and position."""

    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        self.path, self.settings = path, settings

    def load(self, device: str) -> tuple[Any, Position]:
        try:
            model, extra = load_with_extra(self.path, device=device)
            settings, read, written = dict(extra["settings"]), Mark(*extra["read"]), Mark(*extra["written"])
            settings.setdefault("--scale", "none")  # older checkpoints lack it
            position = Position(read, written, extra["provisional_end"])
        except (ValueError, KeyError, TypeError):
            raise UsageError(
                f"{self.path} is damaged or is not a checkpoint of peakwise stream, so it is left alone"
            ) from None
        for name, value in self.settings.items():
            if name in settings and settings[name] != value:
                raise UsageError(
                    f"{self.path} belongs to a run with {name} {settings[name]!r}, not {value!r}. {_AFRESH}"
                )
        return model, position

    def save(self, model: Any, position: Position) -> None:
        marks = {"read": tuple(position.read), "written": tuple(position.written)}
        save(model, self.path, {"settings": self.settings, **position._asdict(), **marks})


class InputCheck:
    """Follows the rows that are read, and holds them against those that a checkpoint has seen."""

    def __init__(self, expected: Mark) -> None:
        self.expected, self.mark = expected, Mark()
        self._but_last = Mark()

    @property
    def has_passed(self) -> bool:
        return self.mark.length >= self.expected.length

    def covering(self, n_rows: int) -> Mark:
        """All rows so far, but if possible not the last, which a writer that died may have cut short."""
        return self._but_last if self._but_last.length >= n_rows else self.mark

    def follow(self, X: Matrix) -> None:
        X = np.ascontiguousarray(X, np.float64)
        n_known = self.expected.length - self.mark.length
        if 0 < n_known <= len(X) and self.mark.plus(X[:n_known]) != self.expected:
            raise UsageError(
                f"the checkpoint belongs to other input: the first {self.expected.length:,} rows differ. "
                + _AFRESH
            )
        self._but_last = self.mark.plus(X[:-1])
        self.mark = self._but_last.plus(X[-1:])

    def finish(self) -> None:
        if not self.has_passed:
            raise UsageError(
                f"the checkpoint belongs to other input: it has seen {self.expected.length:,} rows, and "
                f"there are {self.mark.length:,}. Give the same input again, from its first row. {_AFRESH}"
            )


class GrowingFile:
    """Opened with a `position`, it must begin as that says. Without one it is emptied."""

    def __init__(self, path: Path, position: Position | None) -> None:
        if position and position.written.length and not path.exists():
            raise UsageError(f"the checkpoint's output is not at {path}. Name that file. {_AFRESH}")
        self.path, self.file, self.mark = path, path.open("a+b"), Mark()
        self._provisional_end = position.provisional_end if position else 0
        try:
            self._lock()
            self.file.seek(0)
            if position:
                self._pass_over(position.written)
            else:
                self.file.truncate()
        except BaseException:
            self.close()
            raise

    def write(self, text: bytes) -> None:
        there = self.file.read(len(text))
        if not text.startswith(there):
            if os.fstat(self.file.fileno()).st_size > self._provisional_end:
                raise self._foreign()
            there = b""
            self.file.truncate(self.file.seek(self.mark.length))
        self.file.write(memoryview(text)[len(there) :])
        self.file.flush()
        self.mark = self.mark.plus(text)

    def sync(self) -> None:
        os.fsync(self.file.fileno())

    def finish(self) -> None:
        if self.file.read(1):
            raise self._foreign()
        self.sync()

    def close(self) -> None:
        self.file.close()

    def _lock(self) -> None:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UsageError(f"another run is writing to {self.path}") from None

    def _pass_over(self, written: Mark) -> None:
        while block := self.file.read(min(_BLOCK, written.length - self.mark.length)):
            self.mark = self.mark.plus(block)
        if self.mark != written:
            raise UsageError(f"{self.path} is not the checkpoint's output, or has been changed. {_AFRESH}")

    def _foreign(self) -> DataError:
        return DataError(
            f"after byte {self.mark.length:,}, {self.path} holds something other than this input's rows and "
            f"labels, so it is left alone. To go on, cut it to that size. {_AFRESH}"
        )
