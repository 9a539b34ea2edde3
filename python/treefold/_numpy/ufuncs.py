"""NumPy's ufuncs: the crate's operations, and those that are a short expression of them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._base import ArrayBase
from .indexing import add_at
from .reductions import reduce

if TYPE_CHECKING:
    from .._array import Array
    from .._context import Context

UNARY, BINARY = map(frozenset, _native.operations())
REDUCTIONS = {
    "add": ("sum", False),
    "multiply": ("product", False),
    "minimum": ("min", False),
    "maximum": ("max", False),
    "fmin": ("min", True),
    "fmax": ("max", True),
    "logical_and": ("all", False),
    "logical_or": ("any", False),
}
"""What `reduce` and `accumulate` of a ufunc are, and whether it skips NaNs."""


def _numeric(x: Array) -> Array:
    return x.astype("int8") if x._values.dtype == "bool" else x


def _signbit(x: Array) -> Array:
    real = x._real()
    return real.bitcast(f"int{8 * real.itemsize}") < 0


def _copysign(x: Array, y: Array) -> Array:
    return x.context.select(_signbit(y), -abs(x), abs(x))


def _fmod(x: Array, y: Array) -> Array:
    if "float" in x._values.dtype:
        return _copysign(abs(x) % abs(y), x)
    rest = x % y
    return x.context.select((rest != 0) & ((x < 0) != (y < 0)), rest - y, rest)


def _reciprocal(x: Array) -> Array:
    if "float" not in x._values.dtype:
        raise NotImplementedError
    return 1 / x


def _logaddexp(x: Array, y: Array) -> Array:
    tail = (-abs(x - y))._unary("exp")._unary("log1p")
    return x.context.select(x == y, x + math.log(2), x._apply("maximum", x, y) + tail)


OF_ANY_TYPE: dict[str, Callable[..., Any]] = {
    "positive": lambda x: +x,
    "conjugate": lambda x: +_numeric(x),
    "square": lambda x: _numeric(x) * _numeric(x),
    "reciprocal": _reciprocal,
    "fmax": lambda x, y: x.context.select((x >= y) | y._unary("isnan"), x, y),
    "fmin": lambda x, y: x.context.select((x <= y) | y._unary("isnan"), x, y),
    "fmod": lambda x, y: _fmod(_numeric(x), _numeric(y)),
    "divmod": divmod,
    "float_power": lambda x, y: x.astype("float64") ** y,
}
"""These get operands of one type."""
OF_FLOATS: dict[str, Callable[..., Any]] = {
    "fabs": abs,
    "rint": round,
    "degrees": lambda x: x * (180 / math.pi),
    "rad2deg": lambda x: x * (180 / math.pi),
    "radians": lambda x: x * (math.pi / 180),
    "deg2rad": lambda x: x * (math.pi / 180),
    "signbit": _signbit,
    "copysign": _copysign,
    "logaddexp": _logaddexp,
}


def _of_one_type(lead: Array, inputs: tuple[Any, ...]) -> list[Array]:
    if len(inputs) == 1:
        return [lead]
    dtype = lead._apply("maximum", *inputs)._values.dtype
    return [lead.context.array(each, dtype) for each in inputs]


def _call(lead: Array, name: str, inputs: tuple[Any, ...]) -> Any:
    if name in BINARY:
        return lead._apply(name, *inputs)
    if name in UNARY:
        return lead._unary(name)
    if name in OF_ANY_TYPE:
        return OF_ANY_TYPE[name](*_of_one_type(lead, inputs))
    if name in OF_FLOATS:
        return OF_FLOATS[name](*(each._real() for each in _of_one_type(lead, inputs)))
    if name == "matmul":
        return lead.context._own(inputs[0]) @ inputs[1]
    if name == "clip":
        return lead.context._own(inputs[0]).clip(*inputs[1:])
    raise NotImplementedError


def _apply(
    context: Context, name: str, inputs: tuple[Any, ...], out: Any = (None,), where: Any = True, dtype: Any = None
) -> Any:
    if dtype is not None:
        arrays = [each for each in inputs if hasattr(each, "dtype")]
        if np.dtype(dtype).kind == "b" or not all(np.can_cast(each.dtype, dtype, "same_kind") for each in arrays):
            raise NotImplementedError
        inputs = tuple(context.array(each, dtype) if hasattr(each, "dtype") else each for each in inputs)
    lead: Any = next((each for each in inputs if isinstance(each, ArrayBase)), None)
    if lead is None or len(out) > 1 or (out[0] is None and where is not True):
        raise NotImplementedError
    if out[0] is lead is inputs[0] and name in BINARY and where is True:
        lead._values.update(name, lead._beside(name, inputs[1]))
        return lead
    result = _call(lead, name, inputs)
    if dtype is not None and result.dtype != dtype:
        raise NotImplementedError
    if out[0] is None:
        return result
    if where is not True:
        if not np.can_cast(result.dtype, out[0].dtype, "same_kind"):
            raise NotImplementedError
        result = context.select(context._own(where).filled(False), result.astype(out[0].dtype), out[0])
    return (result if name == "matmul" else result.broadcast_to(out[0].shape))._write_to(out[0])


def _accumulate(op: str, skip_nan: bool, array: Array, axis: Any = 0, dtype: Any = None, out: Any = (None,)) -> Any:
    if not array.ndim or (axis is None and array.ndim > 1):
        raise NotImplementedError
    return array.scan(op, axis, skip_nan=skip_nan, dtype=dtype, out=out[0])


def on_device(context: Context, ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = ufunc.__name__
    # SciPy and others have ufuncs of the same names.
    if name != "clip" and getattr(np, name, None) is not ufunc:
        raise NotImplementedError
    if method == "__call__":
        return _apply(context, name, inputs, **options)
    if method == "outer":
        left, right = map(context._own, inputs)
        return _apply(context, name, (left.reshape(left.shape + (1,) * right.ndim), right), **options)
    if method == "reduce" and name in REDUCTIONS:
        array, (out,) = context._own(inputs[0]), options.get("out", (None,))
        return reduce(*REDUCTIONS[name], array, **{"axis": 0 if array.ndim else None, **options, "out": out})
    if method == "accumulate" and name in REDUCTIONS:
        return _accumulate(*REDUCTIONS[name], context._own(inputs[0]), **options)
    if method == "at" and name == "add":
        return add_at(context, *inputs)
    raise NotImplementedError
