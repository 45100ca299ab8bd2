"""Reads and writes of integers that threads share."""

from typing import Any

from numba import types

from .lowering import Call, operation


@operation(lambda array, offset: array.dtype)
def peek_shared(call: Call, array: Any, offset: Any) -> Any:
    """`peek` at an integer that another thread may be writing, and see what that thread wrote before."""
    size = call.types[0].dtype.bitwidth // 8
    return call.builder.load_atomic(call.address(array, offset), "acquire", size, typ=call.result)


@operation(lambda array, offset, value: types.none)
def poke_shared(call: Call, array: Any, offset: Any, value: Any) -> None:
    value = call.context.cast(call.builder, value, call.types[2], call.types[0].dtype)
    call.builder.store_atomic(value, call.address(array, offset), "release", value.type.width // 8)


@operation(lambda array, offset, expected, value: types.boolean)
def replace_shared(call: Call, array: Any, offset: Any, *values: Any) -> Any:
    """Compare and swap: write the second value if the first is still there, and say whether it was."""
    expected, value = (
        call.context.cast(call.builder, value, kind, call.types[0].dtype)
        for value, kind in zip(values, call.types[2:], strict=True)
    )
    outcome = call.builder.cmpxchg(call.address(array, offset), expected, value, "acq_rel", "acquire")
    return call.builder.extract_value(outcome, 1)
