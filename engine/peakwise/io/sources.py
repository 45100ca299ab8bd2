"""The files that an input's path stands for: itself, or the Parquet files of a folder or a pattern."""

import glob
import os
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import unquote

from peakwise.io.errors import UsageError
from peakwise.io.formats import FORMATS, STANDARD_STREAM, Format, format_of

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_ONLY_PARQUET = "only Parquet files are read together. Join CSV or JSON Lines files into one, and name that"


def is_pattern(source: Path) -> bool:
    """A name that exists means itself, whatever its characters."""
    return glob.escape(str(source)) != str(source) and not os.path.lexists(source)


def format_of_source(source: Path) -> Format:
    if source != STANDARD_STREAM and (is_pattern(source) or source.is_dir()):
        return FORMATS[".parquet"]
    return format_of(source, may_be_piped=True)


def files_of(source: Path) -> list[Path]:
    """Folders are searched at any depth. Files come in the order of their names, with part 2 before part 10.

    Names that start with a dot or an underscore are those of notes and unfinished work, but for _key=1.
    """
    if not is_pattern(source) and not source.is_dir():
        return [source]
    root = _root(source)
    matches = glob.glob(str(source.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    files = set()
    for match in (root / name for name in matches):
        if (match / "_delta_log").is_dir():
            raise UsageError(f"{match} is a Delta table, whose files hold deleted rows too; export it first")
        if match.name.lower().endswith(tuple(FORMATS)) and not _is_parquet(match) and match.is_file():
            raise UsageError(f"{source} matches {match}, but {_ONLY_PARQUET}")
        files |= {match, *match.rglob("*")}
    files = {
        file
        for file in filter(_is_parquet, files)
        if not any(map(_is_hidden, set(file.relative_to(root).parts) - set(source.parts)))
    }
    if not files and is_pattern(source):
        raise UsageError(f"there is no file {source}, and as a pattern it matches no .parquet file")
    if not files:
        raise UsageError(f"the folder {source} holds no .parquet file, and {_ONLY_PARQUET}")
    return sorted(files, key=_with_numbers)


def would_read(source: Path, path: Path) -> bool:
    """Whether a folder or a pattern would take in a new file at `path`."""
    root = _root(source)
    real_root, place = Path(os.path.realpath(root)), Path(os.path.realpath(path.parent), path.name)
    return any(
        file.is_relative_to(real_root)
        and _starts_with(file.relative_to(real_root).parts, source.relative_to(root).parts)
        for file in (place, Path(os.path.realpath(path)))
    )


def partition_values(source: Path, file: Path) -> dict[str, str | None]:
    """What folders named as in year=2024 say of a file's rows. Those above the source say nothing."""
    folders = () if file == source else file.parent.relative_to(_root(source)).parts
    pairs = [folder.split("=", 1) for folder in folders if "=" in folder[1:]]
    return {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in pairs}


def _root(source: Path) -> Path:
    """The part before the pattern begins."""
    return next(folder for folder in (source, *source.parents) if not is_pattern(folder))


def _starts_with(names: Sequence[str], patterns: Sequence[str]) -> bool:
    if not patterns or not names:
        return not patterns
    if patterns[0] == "**":
        return any(_starts_with(names[skipped:], patterns[1:]) for skipped in range(len(names)))
    return fnmatch(names[0], patterns[0]) and _starts_with(names[1:], patterns[1:])


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _is_parquet(file: Path) -> bool:
    return file.suffix.lower() == ".parquet" and file.is_file()


def _with_numbers(file: Path) -> tuple[list[int | str], Path]:
    pieces = re.split(r"(\d+)", file.as_posix())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], file
