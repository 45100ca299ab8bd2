"""Labels rows that were not part of the fit."""

from peakwise_kernels import Array, Backend, Index

from ..labelling import NOISE

# A new row is noise when it is this many neighbourhood radii away from the nearest fitted row.
_REACH = 3


def label_new_rows(backend: Backend, index: Index, labels: Array, radii: Array, points: Array) -> Array:
    """The label of the nearest indexed row, or -1 if that is far away for its neighbourhood's radius."""
    distance, nearest = (values[:, 0] for values in backend.query(index, points, 1))
    return label_by_nearest(backend, labels, radii, distance, nearest)


def label_by_nearest(backend: Backend, labels: Array, radii: Array, distance: Array, nearest: Array) -> Array:
    return backend.xp.where(distance / _REACH <= radii.take(nearest), labels.take(nearest), NOISE)
