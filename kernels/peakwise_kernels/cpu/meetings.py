"""The order in which runs of queries meet runs of rows, in a scan of all pairs that keeps state per query."""

from collections.abc import Callable
from functools import partial

from ..backend import Array
from .panels import count_leaves
from .pool import Pool

_WORDS_PER_RUN = 1 << 16  # of leaves that stay in the cache together
_LEAVES_PER_TURN, _LEAVES_PER_STEP = 32, 4096


def meet_runs(
    meet: Callable[[range, range], object],
    n_queries: int,
    panels: Array,
    mutual: bool,
    pool: Pool,
    stage: str | None,
) -> None:
    """Call `meet` with leaves of queries and leaves of `panels`, until all have met.

    `mutual` queries are the rows themselves: two runs then meet once, the earlier one asking, and those that
    are near in a tree's order first. In one step no run takes part twice, so threads share no query's state.
    """
    asking, asked = range(count_leaves(n_queries)), range(len(panels))
    longest = _power_of_two(min(_WORDS_PER_RUN // panels[0].size, 128))
    run = _power_of_two(min(max(longest, _LEAVES_PER_TURN), len(asking) // 4))
    # Few queries meet many rows in a step, or waking its threads would take as long as its work.
    span = run if mutual else longest * max(1, _LEAVES_PER_STEP // len(asking))
    n_steps = -(-len(asked) // span)
    n_steps = 1 << (n_steps - 1).bit_length() if mutual else n_steps

    def take_turn(step: int, own: int, stop: int) -> None:
        partner = own ^ step if mutual else step
        if own <= partner or not mutual:
            leaves = asked[partner * span : (partner + 1) * span]
            for first in range(0, len(leaves), longest):
                meet(asking[own * run : stop * run], leaves[first : first + longest])

    for step in range(n_steps):
        pool.run(partial(take_turn, step), -(-len(asking) // run), 1)
        if pool.progress and stage:
            pool.progress(stage, n_queries * (step + 1) // n_steps, n_queries)


def _power_of_two(at_most: int) -> int:
    return 1 << max(at_most, 4).bit_length() - 1
