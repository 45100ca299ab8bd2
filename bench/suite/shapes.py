"""Generated inputs for judging the default cut: shapes with known clusters, and samples with none."""

import numpy as np


def _stack(parts, noise=()):
    labels = np.repeat([*range(len(parts)), -1], [*map(len, parts), len(noise)])
    return np.vstack([*parts, np.reshape(noise, (-1, parts[0].shape[1]))]), labels


class _Sampler:
    def __init__(self, n_rows, seed):
        self.n_rows, self.random = n_rows, np.random.default_rng([seed, n_rows])

    def normal(self, share, n_columns=2):
        return self.random.normal(size=(round(share * self.n_rows), n_columns))

    def uniform(self, share, n_columns=2):
        return self.random.random((round(share * self.n_rows), n_columns))

    def arc(self, share, radius, blur, turns=1.0):
        angles = self.uniform(share, 1) * 2 * np.pi * turns
        return radius * np.hstack([np.cos(angles), np.sin(angles)]) + blur * self.normal(share)

    def spiral(self, share):
        angles = np.sqrt(0.05 + 0.95 * self.uniform(share, 1)) * 3 * np.pi
        return angles * np.hstack([np.cos(angles), np.sin(angles)]) + 0.25 * self.normal(share)


SHAPES = {
    "moons": lambda s: _stack([s.arc(0.5, 1, 0.08, 0.5), np.array([1, 0.5]) - s.arc(0.5, 1, 0.08, 0.5)]),
    "rings": lambda s: _stack([s.arc(1 / 3, radius, 0.1) for radius in (1, 2, 3)]),
    "spirals": lambda s: _stack([s.spiral(0.5), -s.spiral(0.5)]),
    "stripes": lambda s: _stack([s.uniform(0.25) * [10, 1] + [0, 1.6 * i] for i in range(4)]),
    "long and thin": lambda s: _stack([s.normal(1 / 3) * [8, 0.3] + [0, 2.5 * i] for i in range(3)]),
    "nested": lambda s: _stack([s.normal(0.25) * 0.3, s.arc(0.75, 2.5, 0.25)]),
    "unequal sizes": lambda s: _stack(
        [s.normal(0.85), s.normal(0.1) * 0.7 + [6, 0], s.normal(0.05) * 0.5 + [0, 6]]
    ),
    "unequal densities": lambda s: _stack(
        [s.normal(1 / 3) * 0.2, np.add(s.normal(1 / 3), [4.5, 0]), s.normal(1 / 3) * 3 + [0, 14]]
    ),
    "30% background": lambda s: _stack(
        [s.normal(0.14) + center for center in ([8, 8], [8, 22], [22, 8], [22, 22], [15, 15])],
        s.uniform(0.3) * 30,
    ),
    "far outliers": lambda s: _stack(
        [np.add(s.normal(1 / 3), [6 * i, 0]) for i in range(3)], s.random.normal(0, 300, (8, 2))
    ),
    "rounded blobs": lambda s: _stack([np.round(np.add(s.normal(0.25), [8 * i, 0])) for i in range(4)]),
    "blobs in 10 columns": lambda s: _stack([s.normal(1 / 8, 10) + 6 * np.eye(10)[i] for i in range(8)]),
}

STRUCTURELESS = {
    "gaussian": lambda s, n_columns: s.normal(1, n_columns),
    "cube": lambda s, n_columns: s.uniform(1, n_columns),
    "line": lambda s, n_columns: s.uniform(1, 1) * s.random.normal(size=n_columns),
    "stretched gaussian": lambda s, n_columns: s.normal(1, n_columns) * np.geomspace(1, 0.02, n_columns),
    "heavy tails": lambda s, n_columns: s.random.standard_t(2, (s.n_rows, n_columns)),
}


def shape(name, n_rows, seed=0):
    """Rows and their clusters; -1 is background."""
    return SHAPES[name](_Sampler(n_rows, seed))


def structureless(name, n_rows, n_columns, seed=0, deviation=None):
    """With a `deviation`, rows are scaled to it and rounded to whole numbers."""
    X = STRUCTURELESS[name](_Sampler(n_rows, seed), n_columns)
    return X if deviation is None else np.round(X * (deviation / X.std(axis=0).max()))
