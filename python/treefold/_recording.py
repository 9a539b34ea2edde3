"""Calls that are taken down once, and run any number of times."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from . import _native
from ._base import collecting_arrays

T = TypeVar("T")


class Recording(Generic[T]):
    """A function's calls on the GPU, with their pipelines and scratch memory. `Context.record` makes one."""

    output: T
    """What the function returned. Its arrays hold the results of the last run; `copy()` keeps those of one run."""

    def __init__(self, context: _native.Context, function: Callable[[], T]) -> None:
        def calls() -> None:
            with collecting_arrays() as made:
                self.output = function()
            if inspect.iscoroutine(self.output) or inspect.isgenerator(self.output):
                self.output.close()
                raise TypeError(f"the function gave a {type(self.output).__name__}, whose calls would come too late")
            for reference in made:
                if (array := reference()) is not None:
                    array._values.make_output()

        self._native = _native.Recording(context, calls)

    def __reduce__(self) -> Any:
        raise TypeError("a Recording belongs to its device and cannot be pickled or copied")

    def run(self) -> T:
        """Makes the calls again on their inputs as they are now, and gives `output`. It does not wait for the GPU."""
        self._native.run()
        return self.output
