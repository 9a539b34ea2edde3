"""Merging partial results in a tree."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, cast

from dask.delayed import Delayed, delayed

FAN_IN = 16


def task(function: Callable[..., Any], *arguments: Any) -> Delayed:
    return cast(Delayed, delayed(function)(*arguments))


def _fold(merge: Callable[[Any, Any], Any], *parts: Any) -> Any:
    return functools.reduce(merge, parts)


def merged(parts: Sequence[Delayed], merge: Callable[[Any, Any], Any]) -> Delayed:
    if not parts:
        raise ValueError("there is no chunk or file to summarise")
    while len(parts) > 1:
        parts = [task(_fold, merge, *parts[start : start + FAN_IN]) for start in range(0, len(parts), FAN_IN)]
    return parts[0]
