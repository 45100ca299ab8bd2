"""Pure tasks over values that the workers hold. Dask schedules them, and reruns those whose results are lost.

No task changes its inputs, and the client reads only small reports.
"""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import dask
from dask.base import get_scheduler
from dask.system import CPU_COUNT

Held: TypeAlias = Any  # a Delayed
Step: TypeAlias = Callable[..., Any]
Letters: TypeAlias = list[dict[int, Held]]  # for each sender, by receiver


def task(step: Step, *inputs: Any, home: str | None = None, **constants: Any) -> Held:
    """`inputs` are held values, or lists and dicts of them. It runs at `home` while that worker lives."""
    hint = dask.annotate(workers=[home], allow_other_workers=True) if home else contextlib.nullcontext()
    with hint:
        return dask.delayed(partial(step, **constants), pure=False)(*inputs)


def keep(values: Any) -> Any:
    """Start on a held value, or on lists and dicts of them, and have the workers hold the results."""
    return dask.persist(values, optimize_graph=False)[0]


def fetch(values: Any) -> Any:
    return dask.compute(values, optimize_graph=False)[0]


def wait_for(*arrays: Any) -> None:
    """Until these kept arrays are there, and raise what their tasks raised."""
    fetch([task(len, block) for array in arrays for block in array.to_delayed(optimize_graph=False).flat])


def find_threads() -> list[str | None]:
    """For each thread that runs tasks, the address of its worker if it has one."""
    client = getattr(get_scheduler(), "__self__", None)
    if not hasattr(client, "nthreads"):
        return [None] * (dask.config.get("num_workers", None) or CPU_COUNT)
    workers = sorted(client.nthreads().items())  # type: ignore[union-attr]
    return [address for address, count in workers for _ in range(count)] or [None]


@dataclass(frozen=True)
class Spread:
    """One held value for each part.

    A step gets its part's value, then its part's entry of each Spread or list, or the one value that is held.
    """

    values: list[Held]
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
        return Spread(keep(self.values), self.homes)

    def map(self, step: Step, *others: Any, **constants: Any) -> "Spread":
        return self.plan(step, *others, **constants).kept()

    def report(self, step: Step, *others: Any, **constants: Any) -> list[Any]:
        return list(fetch(self.plan(step, *others, **constants).values))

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


def deliver(letters: Letters, n_parts: int) -> list[list[Held]]:
    """Each part's letters, in the order of their senders."""
    return [[sent[part] for sent in letters if part in sent] for part in range(n_parts)]


def field(value: Any, name: str) -> Any:
    return getattr(value, name)


def _letter(entries: dict[int, Any], *others: Any, to: int, compose: Step | None) -> Any:
    return entries[to] if compose is None else compose(entries[to], *others)


def _reply(value: Any, letter: Any, step: Step, **constants: Any) -> Any:
    return step(value, letter, **constants)
