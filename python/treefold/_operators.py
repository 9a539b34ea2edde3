"""An array's element-wise operators."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from . import _native
from ._base import ArrayBase, Operand
from ._host import Number

if TYPE_CHECKING:
    from ._array import Array

Operator: TypeAlias = "Callable[[Array, Any], Array]"

COMPARISONS = frozenset({"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"})


def _binary(name: str, *, reflected: bool = False) -> Operator:
    def method(self: Array, other: Any) -> Any:
        left, right = self._values, self._beside(name, other)
        return self._wrap(
            _native.Array.binary(name, right, left) if reflected else _native.Array.binary(name, left, right)
        )

    return method


def _in_place(name: str) -> Operator:
    def method(self: Array, other: Any) -> Array:
        self._values.update(name, self._beside(name, other))
        return self

    return method


def _three_ways(name: str) -> tuple[Operator, Operator, Operator]:
    return _binary(name), _binary(name, reflected=True), _in_place(name)


class Operators(ArrayBase):
    def _beside(self, name: str, other: Any) -> _native.Array | Number:
        """The other operand of an operation. The crate would take an integer beyond 64 bits for a float."""
        if type(other) is int and not -(2**63) <= other < 2**64 and "float" not in self._values.dtype:
            if name in COMPARISONS:
                return math.inf if other > 0 else -math.inf
            if name not in ("divide", "arctan2", "hypot"):
                raise OverflowError(f"{other} is outside the range of {self._values.dtype}")
        return self._argument(other)

    def _unary(self, name: str) -> Self:
        return self._wrap(self._values.unary(name))

    def _apply(self, name: str, left: Any, right: Any) -> Self:
        """A binary operation, one of whose operands is this array."""
        return self._wrap(_native.Array.binary(name, self._beside(name, left), self._beside(name, right)))

    def _real(self) -> Self:
        """In the type that NumPy's real functions give it."""
        return self if "float" in self._values.dtype else self.astype(np.promote_types(self.dtype, np.float16))

    __add__, __radd__, __iadd__ = _three_ways("add")
    __sub__, __rsub__, __isub__ = _three_ways("subtract")
    __mul__, __rmul__, __imul__ = _three_ways("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _three_ways("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _three_ways("floor_divide")
    __mod__, __rmod__, __imod__ = _three_ways("remainder")
    __pow__, __rpow__, __ipow__ = _three_ways("power")
    __and__, __rand__, __iand__ = _three_ways("bitwise_and")
    __or__, __ror__, __ior__ = _three_ways("bitwise_or")
    __xor__, __rxor__, __ixor__ = _three_ways("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _three_ways("left_shift")
    __rshift__, __rrshift__, __irshift__ = _three_ways("right_shift")
    __lt__, __gt__ = _binary("less"), _binary("greater")
    __le__, __ge__ = _binary("less_equal"), _binary("greater_equal")
    __eq__ = _binary("equal")  # type: ignore[assignment]
    __ne__ = _binary("not_equal")  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]

    def __divmod__(self, other: Operand) -> tuple[Self, Self]:
        return self._apply("floor_divide", self, other), self._apply("remainder", self, other)

    def __rdivmod__(self, other: Operand) -> tuple[Self, Self]:
        return self._apply("floor_divide", other, self), self._apply("remainder", other, self)

    def __pos__(self) -> Self:
        if self._values.dtype == "bool":
            raise TypeError("`positive` is not defined for bool")
        return self._wrap(self._values.share())

    def __neg__(self) -> Self:
        return self._unary("negative")

    def __abs__(self) -> Self:
        return self._unary("absolute")

    def __invert__(self) -> Self:
        return self._unary("invert")

    def erf(self) -> Self:
        """The error function."""
        return self._unary("erf")

    def gelu(self) -> Self:
        """`x * (1 + erf(x / sqrt(2))) / 2`, accurate far below zero too."""
        return self._unary("gelu")

    def sigmoid(self) -> Self:
        """`1 / (1 + exp(-x))`: SciPy's `expit`."""
        return self._unary("sigmoid")

    def clip(
        self,
        low: Operand | None = None,
        high: Operand | None = None,
        out: Any = None,
        *,
        min: Operand | None = None,
        max: Operand | None = None,
    ) -> Any:
        """As in NumPy, whose names for the bounds are `min` and `max`. Either may be None."""
        if (low is not None and min is not None) or (high is not None and max is not None):
            raise TypeError("clip got a bound twice")
        low, high = min if low is None else low, max if high is None else high
        if "int" in self._values.dtype:
            # A bound that the type cannot hold may still be one that no element passes.
            ends = np.iinfo(self.dtype)
            low = None if type(low) is int and low <= ends.min else low
            high = None if type(high) is int and high >= ends.max else high
        result = self._wrap(self._values.share())
        for name, bound in (("maximum", low), ("minimum", high)):
            result = result if bound is None else result._apply(name, result, bound)
        return result._result(out)

    def round(self, decimals: int = 0, out: Any = None) -> Any:
        """As in NumPy: ties go to the even neighbour."""
        is_integer = "int" in self._values.dtype
        if decimals == 0 or (is_integer and decimals > 0):
            return (self if is_integer else self._real())._unary("round")._result(out)
        values = self.astype("float64") if is_integer else self._real()
        there, back = ("multiply", "divide") if decimals > 0 else ("divide", "multiply")
        scale = 10.0 ** abs(int(decimals))
        whole = values._apply(there, values, scale)._unary("round")
        rounded = whole._apply(back, whole, scale)
        return (rounded.astype(self.dtype) if is_integer else rounded)._result(out)

    def __round__(self, decimals: int = 0) -> Any:
        return self.round(decimals)
