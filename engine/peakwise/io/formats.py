"""File formats, told from the file's name."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from peakwise.io.errors import UsageError


@dataclass(frozen=True)
class Format:
    kind: Literal["parquet", "delimited", "jsonl", "npy"]
    delimiter: str = ","
    compression: Literal["none", "gzip"] = "none"


_TEXT_FORMATS = {
    ".csv": Format("delimited"),
    **dict.fromkeys((".tsv", ".tab", ".txt", ".dat", ".data"), Format("delimited", delimiter="\t")),
    **dict.fromkeys((".jsonl", ".ndjson"), Format("jsonl")),
}
FORMATS = {
    ".parquet": Format("parquet"),
    ".npy": Format("npy"),
    **_TEXT_FORMATS,
    **{f"{ending}.gz": replace(plain, compression="gzip") for ending, plain in _TEXT_FORMATS.items()},
}
_ADVICE = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "spreadsheets are read and written as .csv files"),
    ".json": "JSON is read and written as JSON Lines, with an object on each line of a .jsonl file",
}
STANDARD_STREAM = Path("-")  # CSV on standard input or output


def format_of(path: Path, *, may_be_piped: bool = False) -> Format:
    if may_be_piped and path == STANDARD_STREAM:
        return FORMATS[".csv"]
    for ending, file_format in FORMATS.items():
        if path.name.lower().endswith(ending):
            return file_format
    if advice := _ADVICE.get(path.suffix.lower()):
        raise UsageError(f"cannot use {path}: {advice}")
    raise UsageError(
        f"cannot tell the format of {path}: its name must end in .parquet, .npy or, "
        f"with or without .gz, one of {', '.join(_TEXT_FORMATS)}"
    )
