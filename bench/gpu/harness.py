"""Times and judges GPU work. Data is on the device before the clock starts, and every job has run once."""

import statistics
import time

from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from ..suite.data import mixture


class Bench:
    def __init__(self, gpu, is_rehearsal):
        self.gpu, self.is_rehearsal = gpu, is_rehearsal

    def points(self, n_rows, n_columns, n_clusters=30, separation=8):
        X, truth = mixture(300 if self.is_rehearsal else n_rows, n_columns, n_clusters, separation=separation)
        return self.gpu.cupy.asarray(X), truth

    def measure(self, name, work, judge):
        """Prints the median of three runs after a first, and the quality of the result."""
        seconds = []
        for _ in range(2 if self.is_rehearsal else 4):
            self.gpu.synchronize()
            start = time.perf_counter()
            result = work()
            self.gpu.synchronize()
            seconds.append(time.perf_counter() - start)
        median = statistics.median(seconds[1:])
        timing = "rehearsed" if self.is_rehearsal else f"{median:.3f} s (first {seconds[0]:.2f} s)"
        print(f"{name}: {timing}, {judge(result)}", flush=True)
        return median


def agreement(truth, labels):
    return f"ARI {adjusted_rand_score(truth[:100_000], labels[:100_000].get()):.3f}"


def agreement_with_cpu(model, X, labels):
    expected = clone(model).set_params(device="cpu").fit_predict(X)
    score = adjusted_rand_score(expected, labels.get())
    return f"{int(labels.max()) + 1:,} clusters, ARI {score:.4f} with the CPU's labels"
