"""Shapes that no method with round clusters or a single density would separate."""

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]


def demo_points(n_rows: int) -> NDArray[np.float32]:
    """Two rings, two moons, a spiral and four unequal blobs, shuffled, and the same on every call."""
    rng = np.random.default_rng(0)

    def arc(n: int, x: float, y: float, radii: tuple[float, float], turns: tuple[float, float]) -> Points:
        # Squared radii are drawn evenly, which spreads the points evenly along a spiral.
        share = rng.uniform(size=n)
        radius = np.sqrt(radii[0] ** 2 + share * (radii[1] ** 2 - radii[0] ** 2))
        if radii[0] != radii[1]:
            share = (radius - radii[0]) / (radii[1] - radii[0])
        angle = 2 * np.pi * (turns[0] + share * (turns[1] - turns[0]))
        curve = np.column_stack([x + radius * np.cos(angle), y + radius * np.sin(angle)])
        return rng.normal(curve, 0.09, size=(n, 2))

    def blob(n: int, x: float, y: float, spread: float) -> Points:
        return rng.normal((x, y), spread, size=(n, 2))

    shares = np.array([16, 8, 10, 10, 26, 18, 7, 4, 1]) / 100
    outer, inner, upper, lower, spiral, large, medium, small, tiny = rng.multinomial(n_rows, shares)
    shapes = [
        arc(outer, 3.0, 9.0, radii=(2.4, 2.4), turns=(0, 1)),
        arc(inner, 3.0, 9.0, radii=(1.2, 1.2), turns=(0, 1)),
        arc(upper, 9.6, 8.6, radii=(2.2, 2.2), turns=(0, 0.5)),
        arc(lower, 11.8, 9.5, radii=(2.2, 2.2), turns=(0.5, 1)),
        arc(spiral, 11.2, 3.0, radii=(0.4, 3.0), turns=(0, 2.5)),
        blob(large, 2.6, 3.0, spread=0.65),
        blob(medium, 5.7, 1.6, spread=0.38),
        blob(small, 5.9, 4.3, spread=0.24),
        blob(tiny, 7.1, 6.1, spread=0.12),
    ]
    return np.concatenate(shapes, dtype=np.float32)[rng.permutation(n_rows)]
