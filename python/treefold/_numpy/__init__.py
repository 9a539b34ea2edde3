"""NumPy's functions on Arrays. Those that have a handler run on the device, and all others on copies in NumPy.

A handler declines by raising `NotImplementedError` or `TypeError`, as it does by itself for a type that the GPU lacks
and for a keyword that it has not.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import ArrayBase, ContextMismatch
from . import counts, indexing, linalg, ordering, ranks, reductions, shapes, ufuncs, values, windows
from .host import function_on_host, ufunc_on_host

if TYPE_CHECKING:
    from .._context import Context

OF_ARRAY = {
    name: handler
    for module in (counts, indexing, linalg, ordering, ranks, reductions, shapes, values, windows)
    for name, handler in module.OF_ARRAY.items()
}
"""By their names within `numpy`, the handlers of functions whose first argument is an Array."""
OF_CONTEXT = {
    name: handler
    for module in (counts, indexing, linalg, ordering, shapes, values, windows)
    for name, handler in module.OF_CONTEXT.items()
}
"""Those for which any argument may be one. They get its context before them."""


def _has_declined(error: Exception) -> bool:
    return isinstance(error, TypeError | NotImplementedError) or getattr(error, "code", None) == ContextMismatch.code


@functools.cache
def _name(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__name__}".removeprefix("numpy.")


def call_function(
    context: Context,
    function: Callable[..., Any],
    types: Collection[type],
    args: tuple[Any, ...],
    options: dict[str, Any],
) -> Any:
    name = _name(function)
    if not args and (first := {"put": "a", "put_along_axis": "arr"}.get(name)) in options:
        args, options = (options[first],), {key: each for key, each in options.items() if key != first}
    if len(types) == 1 or all(issubclass(each, ArrayBase | np.ndarray) for each in types):
        try:
            if name in OF_ARRAY and args and isinstance(args[0], ArrayBase):
                return OF_ARRAY[name](*args, **options)
            if name in OF_CONTEXT:
                return OF_CONTEXT[name](context, *args, **options)
        except Exception as error:
            if not _has_declined(error):
                raise
    return function_on_host(name, function, args, options)


def call_ufunc(context: Context, ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    try:
        return ufuncs.on_device(context, ufunc, method, inputs, options)
    except Exception as error:
        if not _has_declined(error):
            raise
    return ufunc_on_host(ufunc, method, inputs, options)
