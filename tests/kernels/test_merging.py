import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from peakwise_kernels.borders import Borders
from peakwise_kernels.cpu.merging.heap import make_heap, set_score
from peakwise_kernels.cpu.merging.sweep import Basins, merge_basins


def test_heap_keeps_the_lowest_score_and_number_on_top():
    random, heap, scores = np.random.default_rng(0), make_heap(37), np.full(37, np.inf)
    for item, score in zip(
        random.integers(37, size=2000), random.choice([*range(9), np.inf], 2000), strict=True
    ):
        scores[item] = score
        set_score(heap, item, score)

        assert (heap.items[0], heap.scores[0]) == (scores.argmin(), scores.min())


def test_merges_span_the_basins_by_real_borders_and_the_deep_valley_goes_last():
    random, cells = np.random.default_rng(0), np.arange(400).reshape(20, 20)
    pairs = np.vstack(
        [
            np.column_stack([a.ravel(), b.ravel()])
            for a, b in [(cells[1:], cells[:-1]), (cells[:, 1:], cells[:, :-1])]
        ]
    )
    pairs = np.sort(pairs, axis=1).astype(np.int32)
    crosses = (pairs[:, 0] < 140) & (pairs[:, 1] >= 140)
    levels, heights = random.normal(-0.2, 0.1, len(pairs)) - 5 * crosses, random.normal(0, 0.1, 400)
    mass, widths = np.full(400, 50.0), np.full(len(pairs), 0.3)
    basins = Basins(
        mass, np.log(mass) + 3 * heights, heights, mass / 2, random.integers(1, 9, 400).astype(float)
    )

    merges = merge_basins(basins, Borders(pairs, widths, np.log(widths) + 3 * levels, levels), 24, 2.0)

    groups = DisjointSet(range(400))
    for (one, other), lesser_size in zip(merges.pairs, merges.lesser_size, strict=True):
        assert [one, other] in pairs.tolist()
        assert lesser_size == min(basins.size[list(groups.subset(basin))].sum() for basin in (one, other))
        assert groups.merge(one, other)
    assert merges.pairs[-1, 0] < 140 <= merges.pairs[-1, 1]
    assert merges.evidence[-1] > 100 * merges.evidence[:-1].max()
