"""Random numbers are drawn on the host, so every device gets the same ones."""

import numpy as np
from sklearn.utils.validation import check_random_state


def generator(random_state: int | np.random.RandomState | None) -> np.random.Generator:
    """None starts differently each time, and leaves NumPy's global generator alone."""
    seed = None if random_state is None else check_random_state(random_state).randint(2**31)
    return np.random.default_rng(seed)
