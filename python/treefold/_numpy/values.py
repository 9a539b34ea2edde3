"""NumPy's element-wise functions that are no ufuncs, and those that make an array like another."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import ArrayBase
from .shapes import own_axes

if TYPE_CHECKING:
    from .._array import Array
    from .._context import Context


def _clip(context: Context, a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **bounds: Any) -> Any:
    return context._own(a).clip(a_min, a_max, out, **bounds)


def _where(context: Context, condition: Any, *choices: Any) -> Any:
    return context.select(condition, *choices) if choices else context._own(condition).nonzero()


def _nan_to_num(x: Array, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Array:
    result = x.astype(x.dtype)
    if x.dtype.kind == "f":
        largest = float(np.finfo(x.dtype).max)
        posinf, neginf = largest if posinf is None else posinf, -largest if neginf is None else neginf
        for test, value in ((x._unary("isnan"), nan), (x == np.inf, posinf), (x == -np.inf, neginf)):
            result = x.context.select(test, float(value), result)
    return result._result(None if copy else x)  # type: ignore[no-any-return]


def _diff(a: Array, n: int = 1, axis: int = -1) -> Array:
    if n < 0:
        raise NotImplementedError
    before = (slice(None),) * own_axes(a, axis)[0]
    for _ in range(n):
        later, earlier = a[*before, 1:], a[*before, :-1]
        a = later != earlier if a._values.dtype == "bool" else later - earlier
    return a


def _full_like(a: Array, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Array:
    value = a.context.array(fill_value, a._values.dtype if dtype is None else dtype)
    result = value.broadcast_to(a.shape if shape is None else shape)
    return (result.with_mask(a.has_value()) if a.is_masked and shape is None else result).copy()


def _copyto(context: Context, dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    if not isinstance(dst, ArrayBase) or casting not in ("same_kind", "unsafe"):
        raise NotImplementedError
    value = dst._argument(src if casting == "same_kind" else context.array(src, dst._values.dtype))
    if where is True:
        dst._values.assign([], value)
    else:
        dst._values.assign_where(context._own(where).filled(False)._values, value)


def _of_types(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that looks only at the types of arrays."""

    def handler(context: Context, *args: Any, **options: Any) -> Any:
        return function(*(np.empty(0, each.dtype) if isinstance(each, ArrayBase) else each for each in args), **options)

    return handler


OF_ARRAY: dict[str, Callable[..., Any]] = {
    "round": lambda a, decimals=0, out=None: a.round(decimals, out),
    "around": lambda a, decimals=0, out=None: a.round(decimals, out),
    "nan_to_num": _nan_to_num,
    "diff": _diff,
    "copy": lambda a: a.copy(),
    "astype": lambda x, dtype, copy=True: x.astype(dtype, copy=copy),
    "real": lambda val: val.astype(val._values.dtype),
    "full_like": _full_like,
    "zeros_like": lambda a, *args, **options: _full_like(a, 0, *args, **options),
    "ones_like": lambda a, *args, **options: _full_like(a, 1, *args, **options),
    "empty_like": lambda a, *args, **options: _full_like(a, 0, *args, **options),
}
OF_CONTEXT: dict[str, Callable[..., Any]] = {
    "where": _where,
    "clip": _clip,
    "copyto": _copyto,
    **{name: _of_types(getattr(np, name)) for name in ("result_type", "can_cast", "iscomplexobj", "isrealobj")},
}
