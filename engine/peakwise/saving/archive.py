"""The container: an uncompressed .npz of arrays, whose first member is a header in JSON."""

import json
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from ..io.destination import replacing
from .values import Arrays

FORMAT, VERSION = "peakwise-model", 1
_HEADER = "header.json"
# What the readers of zip, .npy and JSON raise on bad bytes, and `_restore` on a state that makes no sense.
_SIGNS_OF_DAMAGE = (
    *(zipfile.BadZipFile, EOFError, TokenError, SyntaxError, NotImplementedError, RecursionError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)


class ModelFileError(ValueError):
    """The file is damaged, is not a saved model, or is from a newer release."""


def write_archive(path: Path, header: dict[str, Any], arrays: Arrays) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION, **header}, allow_nan=False)
    # A bare ZipInfo has a fixed date, so equal models make equal files.
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def read_archive(path: Path) -> tuple[dict[str, Any], Arrays]:
    with path.open("rb") as file:
        if not b"PK\x03\x04".startswith(start := file.read(4)) or not start:
            raise ModelFileError(
                f"{path} is not a Peakwise model: it is {'no .npz file' if start else 'empty'}."
            )
        with reporting_damage(path), zipfile.ZipFile(file) as archive:
            if _HEADER not in archive.namelist():
                raise ModelFileError(f"{path} is not a Peakwise model: it has no {_HEADER}.")
            members = {member.filename: member for member in archive.infolist()}
            _check_stored(list(members.values()), path.stat().st_size)
            header = json.loads(archive.read(members.pop(_HEADER)))
            _check_version(path, header)
            return header, {
                name.removesuffix(".npy"): _read_array(archive, member) for name, member in members.items()
            }


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except ModelFileError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error).removesuffix(".")
        if problem == "File is not a zip file":
            problem = "its end is missing"
        raise ModelFileError(f"{path} is truncated or damaged: {problem}.") from error


def _check_stored(members: list[zipfile.ZipInfo], file_size: int) -> None:
    """So that loading never takes much more memory than the file's size."""
    is_encrypted = 1
    if any(
        member.compress_type != zipfile.ZIP_STORED or member.flag_bits & is_encrypted for member in members
    ):
        raise ValueError("a member is compressed or encrypted")
    if sum(member.file_size for member in members) > file_size:
        raise ValueError("its members are longer than the file")
    if any(not 0 <= member.header_offset < file_size for member in members):
        raise ValueError("a member lies outside the file")


def _check_version(path: Path, header: Any) -> None:
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ModelFileError(f"{path} is not a Peakwise model: its {_HEADER} is another program's.")
    if header["version"] > VERSION:
        raise ModelFileError(
            f"{path} has format version {header['version']}, from Peakwise {header.get('release')}; this "
            f"release reads up to version {VERSION}. Upgrade Peakwise."
        )


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    with archive.open(member) as file:
        is_short = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0)(file)
        # Only an array that reaches the member's end has its checksum verified.
        if dtype.hasobject or math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
            raise ValueError(f"{member.filename} is not the plain array that it claims to be")
        file.seek(0)
        array = npy.read_array(file, allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), order="C", copy=False)
