"""Tasks on chunks, and merging their results in a tree."""

import functools
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, cast

import dask.array
from dask.delayed import Delayed, delayed

from .._raster import RasterWarning, warn

FAN_IN = 16


def task(function: Callable[..., Any], *arguments: Any) -> Delayed:
    return cast(Delayed, delayed(function)(*arguments))


def shared(value: Any) -> Delayed:
    """One value for many tasks. Dask does not look into it, so no URL in it reaches a key or a log."""
    return cast(Delayed, delayed(value, traverse=False))


def chunks_of(array: dask.array.Array) -> Iterator[tuple[Delayed, tuple[int, ...]]]:
    """Each chunk, with the index of its first element."""
    corners = itertools.product(*([0, *itertools.accumulate(sizes)][:-1] for sizes in array.chunks))
    return zip(array.to_delayed().ravel(), corners, strict=True)


def warn_from_task(messages: Iterable[str]) -> None:
    """A worker of a cluster passes them on to its clients."""
    if "distributed" not in sys.modules:
        return warn(messages)
    for message in dict.fromkeys(messages):
        sys.modules["distributed"].warn(message, RasterWarning)


def _fold(merge: Callable[[Any, Any], Any], *parts: Any) -> Any:
    return functools.reduce(merge, parts)


def merged(parts: Sequence[Delayed], merge: Callable[[Any, Any], Any]) -> Delayed:
    if not parts:
        raise ValueError("there is no chunk or file to summarise")
    while len(parts) > 1:
        parts = [task(_fold, merge, *parts[start : start + FAN_IN]) for start in range(0, len(parts), FAN_IN)]
    return parts[0]
