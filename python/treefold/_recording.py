"""Calls that are taken down once, and run any number of times."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from . import _native
from ._array import Array

T = TypeVar("T")


def _arrays_in(value: Any) -> Iterator[Array]:
    if isinstance(value, Array):
        yield value
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _arrays_in(item)
    elif isinstance(value, Mapping):
        yield from _arrays_in(list(value.values()))
    elif dataclasses.is_dataclass(value):
        yield from _arrays_in([getattr(value, field.name) for field in dataclasses.fields(value)])


class Recording(Generic[T]):
    """A function's calls on the GPU, with their pipelines and scratch memory. `Context.record` makes one."""

    output: T
    """What the function returned. Its arrays hold the results of the last run; `copy()` keeps those of one run."""

    def __init__(self, context: _native.Context, function: Callable[[], T]) -> None:
        def calls() -> None:
            self.output = function()
            for array in _arrays_in(self.output):
                array._values.make_output()

        self._native = _native.Recording(context, calls)

    def __reduce__(self) -> Any:
        raise TypeError("a Recording belongs to its device and cannot be pickled or copied")

    def run(self) -> T:
        """Makes the calls again on their inputs as they are now, and gives `output`. It does not wait for the GPU."""
        self._native.run()
        return self.output
