"""Values that the workers hold or will compute, as nodes of a Dask graph.

`dask.delayed` would do, but that it loses hold of futures and placements inside lists of arguments.
"""

import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import dask.array as da
import dask.threaded
import numpy as np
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


def keep_all(values: list[Held]) -> list[Held]:
    """Start on these, and have the workers hold the results."""
    return list(dask.persist(_Batch(values), optimize_graph=False)[0]) if values else []


def fetch_all(values: list[Held]) -> list[Any]:
    return list(dask.compute(_Batch(values), optimize_graph=False)[0])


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


class _Batch:
    """Dask's protocol for a collection."""

    __dask_optimize__, __dask_scheduler__ = None, staticmethod(dask.threaded.get)

    def __init__(self, values: list[Held]) -> None:
        self._name, self._keys = uuid.uuid4().hex, [value.key for value in values]
        self._graph = _graph_of(values, self._name)

    def __dask_graph__(self) -> HighLevelGraph:
        return self._graph

    def __dask_layers__(self) -> tuple[str]:
        return (self._name,)

    def __dask_keys__(self) -> list[Any]:
        return self._keys

    def __dask_tokenize__(self) -> str:
        return self._name

    def __dask_postcompute__(self) -> tuple[Any, tuple[()]]:
        return list, ()

    def __dask_postpersist__(self) -> tuple[Any, tuple[Any]]:
        return _as_held, (self._keys,)


def _as_held(results: dict[Any, Any], keys: list[Any]) -> list[Held]:
    """A cluster gives futures, and Dask's other schedulers the values themselves."""
    pairs = ((key, results[key]) for key in keys)
    return [Held(key, each if isinstance(each, TaskRef) else DataNode(key, each)) for key, each in pairs]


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
