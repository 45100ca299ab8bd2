import numpy as np
from numpy.testing import assert_array_equal
from scipy import sparse


def assert_same(found, expected):
    """Equal in value and type, at any depth. NumPy's numbers count as Python's."""
    if sparse.issparse(expected):
        assert type(found) is type(expected)
        assert_same(found.toarray(), expected.toarray())
    elif isinstance(expected, np.ndarray):
        assert_array_equal(found, expected, strict=True)
    elif isinstance(expected, dict):
        assert_same(list(found.items()), list(expected.items()))
    elif isinstance(expected, list | tuple):
        assert type(found) is type(expected)
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        assert found == expected
