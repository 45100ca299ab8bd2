"""Values that the workers hold or will compute, as nodes of a Dask graph.

`dask.delayed` would do, but that it loses hold of futures and placements inside lists of arguments.
"""

import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask.array as da
import dask.threaded
import numpy as np
from dask.base import get_scheduler
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import DataNode, List, Task, TaskRef
from dask.utils import funcname


@dataclass(frozen=True, eq=False, repr=False)
class Held:
    key: Any
    node: Any  # a task, data or a future; or else the graph of a user's collection
    inputs: tuple["Held", ...] = ()
    home: str | None = None


def task(step: Callable[..., Any], *inputs: Any, home: str | None = None, **constants: Any) -> Held:
    """`inputs` are held values, or lists and dicts of them. It runs at `home` while that worker lives."""
    key, needed = f"{funcname(step)}-{uuid.uuid4().hex}", list[Held]()

    def refer(value: Any) -> Any:
        if isinstance(value, Held):
            needed.append(value)
            return TaskRef(value.key)
        if isinstance(value, dict):
            return Task(None, dict, refer([list(item) for item in value.items()]))
        return List(*map(refer, value)) if isinstance(value, list) else value

    node = Task(key, partial(step, **constants), *map(refer, inputs))
    return Held(key, node, tuple(needed), home)


def adopt(blocks: Iterable[Any]) -> list[Held]:
    """The blocks of a collection, from its `to_delayed`."""
    return [Held(block.key, block.__dask_graph__()) for block in blocks]


def find_client() -> Any:
    """None under Dask's other schedulers."""
    client = getattr(get_scheduler(), "__self__", None)
    return client if hasattr(client, "nthreads") else None


def keep_all(values: list[Held]) -> list[Held]:
    """Start on these, and have the workers hold the results."""
    if values and find_client() is not None:
        return [Held(future.key, future) for future in _submit(values, sync=False)]
    results = zip(values, fetch_all(values), strict=True)
    return [Held(value.key, DataNode(value.key, result)) for value, result in results]


def fetch_all(values: list[Held]) -> list[Any]:
    return _submit(values) if values else []


def keep(value: Held) -> Held:
    return keep_all([value])[0]


def fetch(value: Held) -> Any:
    return fetch_all([value])[0]


def join_blocks(blocks: list[Held], sizes: list[Any], dtype: Any, shape: tuple[int, ...]) -> Any:
    """A lazy array of rows that have this shape. Unlike `da.concatenate`, it keeps empty chunks."""
    name, zeros = f"rows-{uuid.uuid4().hex}", (0,) * len(shape)
    keys = [(name, number, *zeros) for number in range(len(blocks))]
    aliases = [
        Held(key, Task(key, _Holding(block), TaskRef(block.key)), (block,))
        for key, block in zip(keys, blocks, strict=True)
    ]
    chunks = (tuple(sizes), *((length,) for length in shape))
    return da.Array(_graph_of(aliases, name), name, chunks, meta=np.empty((0, *zeros), dtype))


def persisted(array: Any) -> Any:
    """As `array.persist()`, for an array of whole rows."""
    return join_blocks(keep_all(_blocks_of(array)), list(array.chunks[0]), array.dtype, array.shape[1:])


def wait_for(*arrays: Any) -> None:
    """Until these persisted arrays are there, and raise what their tasks raised."""
    fetch_all([task(len, block) for array in arrays for block in _blocks_of(array)])


def _blocks_of(array: Any) -> list[Held]:
    return adopt(array.to_delayed(optimize_graph=False).flat)


class _Holding:
    """Passes a block on. On the client it keeps the block's futures alive, for as long as a graph has it.

    `frame.assign(cluster=array)` drops an array's futures, so they would be cancelled along with the array.
    """

    def __init__(self, block: Held | None = None) -> None:
        self._block = block

    def __call__(self, values: Any) -> Any:
        return values

    def __reduce__(self) -> tuple[Any, ...]:
        return _Holding, ()


def _submit(values: list[Held], **options: Any) -> list[Any]:
    """Straight to the scheduler, as `dask.compute` and `dask.persist` take longer than a small step does."""
    get = get_scheduler() or dask.threaded.get
    return list(get(_graph_of(values, uuid.uuid4().hex), [value.key for value in values], **options))


def _graph_of(values: list[Held], name: str) -> HighLevelGraph:
    nodes, homes, others, waiting = {}, {}, {}, list(values)
    while waiting:
        held = waiting.pop()
        if isinstance(held.node, HighLevelGraph):
            others[id(held.node)] = held.node
        elif held.key not in nodes:
            nodes[held.key] = held.node
            waiting += held.inputs
            if held.home:
                homes[held.key] = [held.home]
    hints = {"workers": partial(_workers_for, homes), "allow_other_workers": True} if homes else None
    below = HighLevelGraph.merge(*others.values())
    layers = {**below.layers, name: MaterializedLayer(nodes, hints)}
    return HighLevelGraph(layers, {**below.dependencies, name: set(below.layers)})


def _workers_for(homes: dict[Any, list[str]], key: Any) -> list[str]:
    return homes.get(key, [])
