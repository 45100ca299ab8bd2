"""Numbers the distinct values of a column on the host, by their bytes."""

import numpy as np

from ...backend import Array
from ..jit import kernel
from ..panels import read_only
from ..vectors import peek, poke

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BITS, _MORE_BITS = 12, 4


def number_values(values: Array) -> tuple[Array, Array]:
    """Each value's int32 code, in order of first appearance, and the row where each code first appears."""
    if values.itemsize % 4:
        values = values.view(f"S{values.itemsize}").astype(f"S{values.itemsize + 3 & ~3}")
    words = read_only(np.ascontiguousarray(values).view(np.uint32).reshape(len(values), -1))
    codes, n_bits = np.empty(len(values), np.int32), _FIRST_BITS
    while True:
        # A table that fills up is begun again, larger; most columns have few values.
        table, first_rows = np.zeros(1 << n_bits, np.int32), np.empty(1 << n_bits - 2, np.int32)
        if (n_codes := _number(words, np.uint64(64 - n_bits), table, first_rows, codes)) >= 0:
            return codes, first_rows[:n_codes]
        n_bits = min(n_bits + _MORE_BITS, len(values).bit_length() + 2)


@kernel
def _number(words: Array, shift: np.uint64, table: Array, first_rows: Array, codes: Array) -> int:
    """`table` holds codes plus 1. Gives their number, or -1 if `first_rows` has no room for them."""
    n_codes, width = 0, words.shape[1]
    for row in range(len(words)):
        mixed = np.uint64(0)
        for word in range(width):
            mixed = (
                mixed ^ mixed >> np.uint64(32) ^ np.uint64(peek(words, row * width + word))
            ) * _MULTIPLIER
        place = np.int64(mixed >> shift)
        while True:
            code = peek(table, place) - 1
            if code < 0:
                if n_codes == len(first_rows):
                    return -1
                code, n_codes = n_codes, n_codes + 1
                table[place], first_rows[code] = n_codes, row
                break
            differing, at = 0, peek(first_rows, code) * width
            for word in range(width):
                differing |= peek(words, row * width + word) ^ peek(words, at + word)
            if not differing:
                break
            place = place + 1 & len(table) - 1
        poke(codes, row, code)
    return n_codes
