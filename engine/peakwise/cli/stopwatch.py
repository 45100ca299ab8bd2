"""Where a command's time went."""

from time import perf_counter


class Stopwatch:
    def __init__(self) -> None:
        self._start = self._last = perf_counter()
        self._laps: dict[str, float] = {}

    def lap(self, stage: str) -> None:
        """Put the time since the last lap down to `stage`."""
        now = perf_counter()
        self._laps[stage], self._last = now - self._last, now

    def __str__(self) -> str:
        laps = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in self._laps.items())
        return f"{perf_counter() - self._start:.2f} s ({laps})"
