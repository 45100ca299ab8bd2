"""Pure tasks over values that the workers hold. Dask schedules them, and reruns those whose results are lost.

No task changes its inputs, and the client reads only small reports.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import dask
from dask.system import CPU_COUNT

from .held import Held, fetch_all, find_client, keep_all, task

Step: TypeAlias = Callable[..., Any]
Letters: TypeAlias = list[dict[int, Held]]  # for each sender, by receiver


def find_threads() -> list[str | None]:
    """For each thread that runs tasks, the address of its worker if it has one."""
    if (client := find_client()) is None:
        return [None] * (dask.config.get("num_workers", None) or CPU_COUNT)
    workers = sorted(client.nthreads().items())
    return [address for address, count in workers for _ in range(count)] or [None]


@dataclass(frozen=True)
class Spread:
    """One held value for each part.

    A step gets its part's value, then its part's entry of each Spread or list, or the one value that is held.
    """

    values: list[Any]  # held values, or lists of them
    homes: list[str | None]

    def __len__(self) -> int:
        return len(self.values)

    def plan(self, step: Step, *others: Any, **constants: Any) -> "Spread":
        """Nothing runs until something needs it."""
        inputs = zip(self.values, *map(self._per_part, others), strict=True)
        tasks = [
            task(step, *each, home=home, **constants) for each, home in zip(inputs, self.homes, strict=True)
        ]
        return Spread(tasks, self.homes)

    def kept(self) -> "Spread":
        return Spread(keep_all(self.values), self.homes)

    def map(self, step: Step, *others: Any, **constants: Any) -> "Spread":
        return self.plan(step, *others, **constants).kept()

    def report(self, step: Step, *others: Any, **constants: Any) -> list[Any]:
        return fetch_all(self.plan(step, *others, **constants).values)

    def post(self, compose: Step | None = None, *others: Any) -> Letters:
        """Of values that are dicts by receiver. `compose(entry, *others)` makes a letter of an entry."""
        senders = zip(self.values, self.homes, self.report(list), *map(self._per_part, others), strict=True)
        return [
            {to: task(_letter, entries, *more, home=home, to=to, compose=compose) for to in receivers}
            for entries, home, receivers, *more in senders
        ]

    def answer(self, letters: Letters, step: Step, **constants: Any) -> Letters:
        """For each sender, `step(value, letter)` from each part that it wrote to."""
        reply = partial(_reply, step=step, **constants)
        return [
            {to: task(reply, self.values[to], letter, home=self.homes[to]) for to, letter in sent.items()}
            for sent in letters
        ]

    def _per_part(self, other: Any) -> Iterable[Any]:
        if isinstance(other, Spread):
            return other.values
        return other if isinstance(other, list) else [other] * len(self)


def keep_letters(letters: Letters) -> Letters:
    kept = iter(keep_all([letter for sent in letters for letter in sent.values()]))
    return [{to: next(kept) for to in sent} for sent in letters]


def deliver(letters: Letters, n_parts: int) -> list[list[Held]]:
    """Each part's letters, in the order of their senders."""
    return [[sent[part] for sent in letters if part in sent] for part in range(n_parts)]


def field(value: Any, name: str) -> Any:
    return getattr(value, name)


def _letter(entries: dict[int, Any], *others: Any, to: int, compose: Step | None) -> Any:
    return entries[to] if compose is None else compose(entries[to], *others)


def _reply(value: Any, letter: Any, step: Step, **constants: Any) -> Any:
    return step(value, letter, **constants)
