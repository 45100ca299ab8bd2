"""Values as JSON. What JSON lacks is an object with one key that starts with $; arrays are kept aside."""

import datetime
import math
import uuid
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..validation import on_host
from .checks import WHOLE, checked_array

Arrays = dict[str, NDArray[Any]]

# Each tag's type, and how it is read from and written as text. A datetime is also a date, so it goes first.
_AS_TEXT: dict[str, tuple[type, Callable[[str], Any], Callable[[Any], str]]] = {
    "$float": (float, float, repr),
    "$bytes": (bytes, bytes.fromhex, bytes.hex),
    "$decimal": (Decimal, Decimal, str),
    "$uuid": (uuid.UUID, uuid.UUID, str),
    "$datetime": (datetime.datetime, datetime.datetime.fromisoformat, datetime.datetime.isoformat),
    "$date": (datetime.date, datetime.date.fromisoformat, datetime.date.isoformat),
    "$time": (datetime.time, datetime.time.fromisoformat, datetime.time.isoformat),
}
_COLLECTIONS: dict[str, Any] = {"$tuple": tuple, "$set": set, "$frozenset": frozenset}
_SPARSE: dict[str, Any] = {"$csr_array": sparse.csr_array, "$csr_matrix": sparse.csr_matrix}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM")


class UnsavableError(TypeError):
    """A value that only pickle could hold."""


def encode(value: Any, name: str, arrays: Arrays) -> Any:
    """Arrays go into `arrays`, under names that start with `name`."""

    def each(items: Any) -> list[Any]:
        return [encode(item, f"{name}.{place}", arrays) for place, item in enumerate(items)]

    if isinstance(value, np.datetime64 | np.timedelta64):
        return {"$scalar": encode(np.asarray(value), name, arrays)}
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    for tag, (kind, _, as_text) in _AS_TEXT.items():
        if isinstance(value, kind):
            return {tag: as_text(value)}
    if isinstance(value, datetime.timedelta):
        return {"$timedelta": [value.days, value.seconds, value.microseconds]}
    if isinstance(value, list | range):
        return each(value)
    for tag, kind in _COLLECTIONS.items():
        if type(value) is kind:  # a named tuple would come back without its names
            return {tag: each(value)}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key.isidentifier() for key in value):
            return {key: encode(item, f"{name}.{key}", arrays) for key, item in value.items()}
        return {"$dict": each(list(pair) for pair in value.items())}
    if sparse.issparse(value):
        rows = cast(Any, value).tocsr()
        parts = {"shape": list(rows.shape), "data": rows.data, "indices": rows.indices, "indptr": rows.indptr}
        return {f"${type(rows).__name__}": encode(parts, name, arrays)}
    if isinstance(value, np.random.RandomState):
        return {"$random_state": _encode_random(value.get_state(legacy=False), name, arrays)}
    if isinstance(value, np.random.Generator):
        return {"$generator": _encode_random(value.bit_generator.state, name, arrays)}
    return _encode_array(on_host(value), name, arrays)


def _encode_random(state: Mapping[str, Any], name: str, arrays: Arrays) -> Any:
    if state["bit_generator"] not in _BIT_GENERATORS:
        raise UnsavableError(f"{name} is a {state['bit_generator']} generator")
    return encode(state, name, arrays)


def _encode_array(value: Any, name: str, arrays: Arrays) -> Any:
    if not hasattr(value, "__array__") or isinstance(value, type):
        raise UnsavableError(f"{name} is {'a function' if callable(value) else f'a {type(value).__name__}'}")
    array = np.asarray(value)
    if array.dtype.hasobject:
        return {
            "$objects": encode({"shape": list(array.shape), "items": array.ravel().tolist()}, name, arrays)
        }
    arrays[name] = array
    return {"$array": name}


def decode(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, list):
        return [decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    decoded = {key: decode(item, arrays) for key, item in value.items()}
    tag = next(iter(decoded), "")
    return _decode_tagged(tag, decoded[tag], arrays) if tag.startswith("$") else decoded


def _decode_tagged(tag: str, content: Any, arrays: Arrays) -> Any:
    if tag in _AS_TEXT:
        return _AS_TEXT[tag][1](content)
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](content)
    if tag in _SPARSE:
        places = (checked_array(content, name, WHOLE, (None,)) for name in ("indices", "indptr"))
        rows = _SPARSE[tag]((content["data"], *places), tuple(content["shape"]))
        rows.check_format(full_check=True)
        if (np.diff(rows.indptr) < 0).any():  # SciPy skips this test where there are no values
            raise ValueError("a sparse matrix has rows of negative length")
        return rows
    match tag:
        case "$array":
            return arrays[content]
        case "$scalar":
            return content[()]
        case "$dict":
            return dict(content)
        case "$timedelta":
            return datetime.timedelta(*content)
        case "$objects":
            return np.fromiter(content["items"], object).reshape(content["shape"])
        case "$generator":
            return np.random.Generator(_bit_generator(content))
        case "$random_state":
            random = np.random.RandomState(_bit_generator(content))
            random.set_state(content)
            return random
    raise ValueError(f"{tag} is no known kind of value")


def _bit_generator(state: dict[str, Any]) -> Any:
    # NumPy would read at whatever position in MT19937's key it is given.
    if state["bit_generator"] not in _BIT_GENERATORS or not 0 <= state["state"].get("pos", 0) <= 624:
        raise ValueError("a random generator has an impossible state")
    generator = getattr(np.random, state["bit_generator"])(0)
    generator.state = state
    return generator
