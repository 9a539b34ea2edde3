"""The results of whole reductions: Python's numbers, which remember the type that NumPy's would have.

NumPy's own scalars would round a wide sum and wrap in arithmetic. A plain number would take the type of any array
beside it, so that `x * x.sum()` wraps.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import numpy.typing as npt

ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift")
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


class DeviceArray:
    """What the modules below `Array` know of it: its operators take a `Typed` with its type, and it can be read."""

    def numpy(self) -> npt.NDArray[Any]:
        raise NotImplementedError


class Typed:
    """An `int` or a `float` that computes as such, and promotes beside an array as a scalar of `type_name`."""

    __slots__ = ()
    type_name: ClassVar[str]
    real: Any

    def item(self) -> Any:
        """The plain number."""
        return self.real

    def __reduce__(self) -> Any:
        return type(self.real), (self.real,)

    def beside(self, dtype: Any) -> Any:
        """The number for an operand of `dtype`. A float is rounded only as far as their common type asks."""
        if not isinstance(dtype, np.dtype) or dtype.kind not in "biuf":
            return self.real
        common = np.promote_types(self.type_name, dtype) if isinstance(self, float) else np.dtype(self.type_name)
        return common.type(self.real)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(each, DeviceArray) for each in inputs):
            return NotImplemented
        dtype = next((each.dtype for each in inputs if hasattr(each, "dtype")), None)
        return getattr(ufunc, method)(*(x.beside(dtype) if isinstance(x, Typed) else x for x in inputs), **options)


def _binary(name: str, reflected: bool) -> Callable[..., Any]:
    function = getattr(operator, f"__{name}__")

    def method(self: Typed, other: Any, modulus: int | None = None) -> Any:
        if isinstance(other, DeviceArray):
            return NotImplemented
        if modulus is not None:
            return pow(other, self.real, modulus) if reflected else pow(self.real, other, modulus)
        dtype = self.type_name
        if isinstance(other, Typed):
            own, other, dtype = self.real, other.real, np.promote_types(dtype, other.type_name).name
        else:
            own = self.beside(getattr(other, "dtype", None))
        return typed(function(other, own) if reflected else function(own, other), dtype)

    return method


def _unary(function: Callable[[Any], Any]) -> Callable[[Typed], Any]:
    return lambda self: typed(function(self.real), self.type_name)


_OPERATORS = {
    **{f"__{name}__": _binary(name, False) for name in ARITHMETIC + COMPARISONS},
    **{f"__r{name}__": _binary(name, True) for name in ARITHMETIC},
    **{f"__{name}__": _unary(getattr(operator, name)) for name in ("neg", "pos", "abs")},
}


def _class(name: str, base: type) -> type:
    members = {"__slots__": (), "__module__": __name__, "__hash__": base.__hash__, "type_name": name}
    return type(name, (Typed, base), members | _OPERATORS)


_FLOATS = {name: _class(name, float) for name in ("float16", "float32", "float64")}
_INTEGERS = {
    name: (_class(name, int), int(np.iinfo(name).min), int(np.iinfo(name).max))
    for name in (f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
}


def typed(value: Any, dtype: str) -> Any:
    """A plain `int` or `float` with this type, or with one of 64 bits if this cannot hold it. All else stays."""
    if type(value) is float and dtype != "bfloat16":
        return _FLOATS.get(dtype, _FLOATS["float64"])(value)
    if type(value) is int:
        if dtype == "bool":
            return bool(value)
        for name in (dtype, "int64", "uint64"):
            if (found := _INTEGERS.get(name)) and found[1] <= value <= found[2]:
                return found[0](value)
    return value
