"""A file holds rows in the input's order, since an index's own order differs between devices."""

import numpy as np

from peakwise_kernels import Array, Index

from ..validation import on_host


def in_input_order(index: Index, per_position: Array) -> Array:
    """On the host."""
    values = on_host(per_position)
    ordered = np.empty(values.shape, values.dtype)
    ordered[on_host(index.order)] = values
    return ordered
