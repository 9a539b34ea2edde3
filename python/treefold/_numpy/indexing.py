"""NumPy's gathers, scatters and compactions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._base import ArrayBase
from .._key import view_index

if TYPE_CHECKING:
    from .._array import Array
    from .._context import Context


def add_at(context: Context, a: Any, key: Any, values: Any) -> None:
    if not isinstance(a, ArrayBase):
        raise NotImplementedError
    array = context._own(a)
    holds_integers = "int" in array._values.dtype
    if holds_integers and type(values) is int:
        values = np.asarray(values)
    if isinstance(given := array._argument(values), _native.Array):
        values = array._wrap(given).filled(False) if given.is_masked else array._wrap(given)
        # Integers wrap alike, whatever their sign.
        if holds_integers and "int" in given.dtype:
            values = values.astype(array.dtype, copy=False)
    if (index := view_index(key)) is None:
        return array._scatter_at(key, array._argument(values), adds=True)
    # No element is named twice.
    part = array[key]
    part += values
    array._values.assign(index, part._values)


def _argwhere(a: Array) -> Array:
    if not a.ndim:
        return a.flat_nonzero()[:, None][:, :0]  # type: ignore[no-any-return]
    return a.context.stack(a.nonzero(), 1)


def _compress(context: Context, condition: Any, a: Any, axis: Any = None, out: Any = None) -> Any:
    return context._own(a).compress(condition, axis, out)


OF_ARRAY: dict[str, Callable[..., Any]] = {
    "take": lambda a, indices, axis=None, out=None, mode="raise": a.take(indices, axis, out, mode),
    "put": lambda a, ind, v, mode="raise": a.put(ind, v, mode),
    "put_along_axis": lambda arr, indices, values, axis: arr.put_along_axis(indices, values, axis),
    "nonzero": lambda a: a.nonzero(),
    "flatnonzero": lambda a: a.flat_nonzero(),
    "argwhere": _argwhere,
}
OF_CONTEXT: dict[str, Callable[..., Any]] = {
    "take_along_axis": lambda context, arr, indices, axis=-1: context._own(arr).take_along_axis(indices, axis),
    "compress": _compress,
    "extract": lambda context, condition, arr: context._own(arr).compress(context._own(condition).ravel()),
}
