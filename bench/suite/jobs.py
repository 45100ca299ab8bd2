"""Generated inputs like those of three everyday jobs: hotspots, customers and topics."""

import numpy as np

KILOMETRES_PER_DEGREE = 111.195


def hotspots(n_rows, n_spots=12, background=0.25, seed=0):
    """Latitudes and longitudes in a town 20 km wide, with spots 100 m in deviation. Background is -1."""
    random = np.random.default_rng(seed)
    side = int(np.ceil(np.sqrt(n_spots)))
    cells = np.column_stack(np.divmod(random.permutation(side * side)[:n_spots], side))
    spots = (cells + random.uniform(0.3, 0.7, cells.shape)) * 20 / side
    labels = np.where(random.random(n_rows) < background, -1, random.integers(n_spots, size=n_rows))
    near = spots[labels] + random.normal(0, 0.1, (n_rows, 2))
    kilometres = np.where(labels[:, None] < 0, random.uniform(0, 20, (n_rows, 2)), near)
    return np.add([48.0, 11.5], kilometres / KILOMETRES_PER_DEGREE / [1, np.cos(np.radians(48))]), labels


def spots_in_many_columns(n_rows=4000, n_columns=20, seed=0):
    """Five tight spots in a uniform background, which is -1."""
    random = np.random.default_rng(seed)
    labels = np.where(random.random(n_rows) < 0.25, -1, random.integers(5, size=n_rows))
    spots, anywhere = random.uniform(2, 18, (5, n_columns)), random.uniform(0, 20, (n_rows, n_columns))
    near = spots[labels] + random.normal(0, 0.3, anywhere.shape)
    return np.where(labels[:, None] < 0, anywhere, near), labels


def customers(n_rows, seed=0):
    """Columns by name, and each row's segment. Age and income part the segments; the rest lean to one."""
    random = np.random.default_rng(seed)
    segments = random.choice(3, n_rows, p=[0.4, 0.35, 0.25])
    columns = {
        "age": np.rint(random.normal(np.take([26, 45, 68], segments), 4)).astype(int),
        "income": np.rint(random.normal(np.take([32e3, 90e3, 41e3], segments), 7e3)).astype(int),
        "region": np.take(["north", "south", "east", "west"], random.integers(4, size=n_rows)),
    }
    for flag, chances in {"app": [0.9, 0.5, 0.1], "card": [0.3, 0.7, 0.5], "newsletter": [0.5] * 3}.items():
        columns[flag] = (random.random(n_rows) < np.take(chances, segments)).astype(int)
    return columns, segments
