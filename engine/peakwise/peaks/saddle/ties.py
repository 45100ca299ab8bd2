"""Keeps ties tied, by rounding far below the sampling noise.

Devices add in different orders and round logarithms differently. On a grid, those last bits would choose
between equal rises and between equal valleys.
"""

import numpy as np

from peakwise_kernels import Array

_SHIFT = 1.5 * 2**26


def round_logarithms(values: Array) -> Array:
    """In place, to multiples of 2⁻²⁶. Short sums of these are exact in any order."""
    values += _SHIFT
    values -= _SHIFT
    return values


def round_sums(values: Array) -> Array:
    """To 26 significant bits, on the host."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(round_logarithms(fractions), exponents)
