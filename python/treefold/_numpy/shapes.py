"""NumPy's functions that describe, rearrange and join arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from .._array import Array
    from .._context import Context


def _outline(a: Array) -> Any:
    """An array of the same shape, without memory, on which NumPy shows what a function does to it."""
    return np.broadcast_to(False, a.shape)


def own_axes(a: Array, axis: Any) -> tuple[int, ...]:
    """One axis or several, counted from the first. NumPy refuses those that are absent or repeated."""
    count = np.size(axis)
    return np.moveaxis(np.empty(range(a.ndim), bool), axis, range(count)).shape[:count]


def _reshaping(function: Callable[..., Any]) -> Callable[..., Array]:
    return lambda a, *args, **options: a.reshape(function(_outline(a), *args, **options).shape)


def _reshape(a: Array, shape: Any, order: str = "C") -> Array:
    if order not in ("C", "F"):
        raise NotImplementedError
    return a.reshape(shape) if order == "C" else a.T.reshape(np.atleast_1d(shape)[::-1]).T


def _flip(m: Array, axis: Any = None) -> Array:
    axes = range(m.ndim) if axis is None else own_axes(m, axis)
    return m[tuple(slice(None, None, -1 if each in axes else 1) for each in range(m.ndim))]


def _join(join: Callable[..., Array], arrays: Any, axis: int, out: Any, dtype: Any, casting: str) -> Any:
    if casting != "same_kind":
        raise NotImplementedError
    if dtype is not None:
        if not all(np.can_cast(each.dtype, dtype, "same_kind") for each in arrays):
            raise NotImplementedError
        arrays = [each.astype(dtype) for each in arrays]
    return join(arrays, axis)._result(out)


def _concatenate(
    context: Context, arrays: Any, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: str = "same_kind"
) -> Any:
    parts = [context._own(each).ravel() if axis is None else context._own(each) for each in arrays]
    return _join(context.concat, parts, axis or 0, out, dtype, casting)


def _stack(
    context: Context, arrays: Any, axis: int = 0, out: Any = None, *, dtype: Any = None, casting: str = "same_kind"
) -> Any:
    return _join(context.stack, [context._own(each) for each in arrays], axis, out, dtype, casting)


def _stacking(widen: Callable[[Any], Any], axis: int) -> Callable[..., Any]:
    """Gives the arrays the axes that `widen` does, and joins them along `axis` or their only one."""

    def handler(context: Context, tup: Any, **options: Any) -> Any:
        parts = [_reshaping(widen)(context._own(each)) for each in tup]
        return _concatenate(context, parts, min(axis, parts[0].ndim - 1), **options)

    return handler


OF_ARRAY: dict[str, Callable[..., Any]] = {
    "shape": lambda a: a.shape,
    "ndim": lambda a: a.ndim,
    "size": lambda a, axis=None: np.size(_outline(a), axis),
    "reshape": _reshape,
    "ravel": lambda a, order="C": _reshape(a, a.size, order),
    "squeeze": lambda a, axis=None: a.squeeze(axis),
    "expand_dims": _reshaping(np.expand_dims),
    "transpose": lambda a, axes=None: a.transpose(axes),
    "matrix_transpose": lambda x: x.mT,
    "swapaxes": lambda a, axis1, axis2: a.swapaxes(axis1, axis2),
    "moveaxis": lambda a, source, destination: a._rearranged(lambda array: np.moveaxis(array, source, destination)),
    "flip": _flip,
    "flipud": lambda m: _flip(m, 0),
    "fliplr": lambda m: _flip(m, 1),
    "broadcast_to": lambda array, shape: array.broadcast_to(shape),
    "diagonal": lambda a, offset=0, axis1=0, axis2=1: a.diagonal(offset, axis1, axis2),
}
OF_CONTEXT: dict[str, Callable[..., Any]] = {
    "concatenate": _concatenate,
    "stack": _stack,
    "vstack": _stacking(np.atleast_2d, 0),
    "hstack": _stacking(np.atleast_1d, 1),
    "dstack": _stacking(np.atleast_3d, 2),
    "column_stack": _stacking(lambda a: a if a.ndim > 1 else a.reshape(-1, 1), 1),
}
