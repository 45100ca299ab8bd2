"""File formats, told from the file's name."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from peakwise.io.errors import UsageError


@dataclass(frozen=True)
class Format:
    kind: Literal["parquet", "delimited", "npy"]
    delimiter: str = ","
    compression: Literal["none", "gzip"] = "none"


FORMATS = {
    ".parquet": Format("parquet"),
    ".csv": Format("delimited"),
    ".csv.gz": Format("delimited", compression="gzip"),
    ".tsv": Format("delimited", delimiter="\t"),
    ".tsv.gz": Format("delimited", delimiter="\t", compression="gzip"),
    ".npy": Format("npy"),
}
STANDARD_STREAM = Path("-")  # CSV on standard input or output


def format_of(path: Path, *, may_be_piped: bool = False) -> Format:
    if may_be_piped and path == STANDARD_STREAM:
        return FORMATS[".csv"]
    for ending, file_format in FORMATS.items():
        if path.name.lower().endswith(ending):
            return file_format
    raise UsageError(f"cannot tell the format of {path}: its name must end in one of {', '.join(FORMATS)}")
