"""The whale optimiser (after Mirjalili and Lewis, 2016), in one dimension."""

from collections.abc import Callable

import numpy as np


def whale_search(
    score: Callable[[float], float],
    low: float,
    high: float,
    n_agents: int,
    n_rounds: int,
    random: np.random.RandomState,
) -> float:
    """The best place that any agent visited. `score` is asked about some places more than once."""
    places = random.uniform(low, high, n_agents)
    best = max(places, key=score)
    for done in range(n_rounds):
        stride = 2 * (1 - done / n_rounds) * random.uniform(-1, 1, n_agents)
        pull, turn = random.uniform(0, 2, n_agents), random.uniform(-1, 1, n_agents)
        # A long stride explores around any agent; a short one closes in on the best.
        prey = np.where(np.abs(stride) < 1, best, random.choice(places, n_agents))
        encircling = prey - stride * np.abs(pull * prey - places)
        spiralling = best + np.abs(best - places) * np.exp(turn) * np.cos(2 * np.pi * turn)
        places = np.where(random.random(n_agents) < 0.5, encircling, spiralling).clip(low, high)
        best = max(best, *places, key=score)
    return float(best)
