"""Where a command's time went."""

from time import perf_counter

from peakwise.cli.facts import Fact


class Stopwatch:
    def __init__(self) -> None:
        self._start = self._last = perf_counter()
        self._laps: dict[str, float] = {}

    def lap(self, stage: str) -> None:
        """Put the time since the last lap down to `stage`."""
        now = perf_counter()
        self._laps[stage], self._last = self._laps.get(stage, 0) + now - self._last, now

    def describe(self) -> Fact:
        seconds = perf_counter() - self._start
        laps = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in self._laps.items())
        return Fact("Time", f"{seconds:.2f} s ({laps})", seconds=seconds, stage_seconds=self._laps)
