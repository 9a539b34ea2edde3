"""Arrays on a context's device: their views, element-wise expressions and products."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._host import Number, dtype_name, numpy_dtype
from ._reductions import Reductions

if TYPE_CHECKING:
    from ._context import Context

Operand: TypeAlias = "Array | npt.ArrayLike"

UNARY, BINARY = map(frozenset, _native.operations())
UFUNC_NAMES = {"rint": "round", "fabs": "absolute"}


def _binary(name: str, *, reflected: bool = False) -> Callable[[Array, Any], Array]:
    def method(self: Array, other: Any) -> Array:
        return self._apply(name, other, self) if reflected else self._apply(name, self, other)

    return method


def _both_ways(name: str) -> tuple[Callable[[Array, Any], Array], Callable[[Array, Any], Array]]:
    return _binary(name), _binary(name, reflected=True)


def _index(key: Any) -> list[_native.Index]:
    def convert(part: Any) -> _native.Index:
        if isinstance(part, slice):
            return part.start, part.stop, 1 if part.step is None else part.step
        if part is None or part is Ellipsis:
            return part
        if isinstance(part, bool) or not isinstance(part, int | np.integer):
            raise IndexError(f"an index is made of integers, slices, None and ..., not of {type(part).__name__}")
        return operator.index(part)

    return [convert(part) for part in (key if isinstance(key, tuple) else (key,))]


def _dimensions(arguments: tuple[Any, ...]) -> list[int]:
    """Takes both `f(2, 3)` and `f((2, 3))`."""
    packed = len(arguments) == 1 and isinstance(arguments[0], Iterable)
    return [operator.index(value) for value in (arguments[0] if packed else arguments)]


class Array(Reductions):
    """An n-dimensional array, made by a `Context`.

    Operators and NumPy's element-wise functions build an expression, which runs as one kernel when a result is needed.
    An array is a value: writing to it never changes a view or an expression made from it, nor the other way round.
    """

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, context: Context, values: _native.Array, valid: _native.Array | None = None) -> None:
        self.context = context
        self._values = values
        self._valid = valid

    def _wrap(self, values: _native.Array, valid: _native.Array | None = None) -> Array:
        return Array(self.context, values, valid)

    def _view(self, view: Callable[[_native.Array], _native.Array]) -> Array:
        return self._wrap(view(self._values), None if self._valid is None else view(self._valid))

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_dtype(self._values.dtype)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        masked = "" if self._valid is None else ", masked"
        return f"treefold.Array(shape={self.shape}, dtype={self._values.dtype}{masked})"

    def __reduce__(self) -> Any:
        raise TypeError("an Array belongs to its device and cannot be pickled; pickle its numpy() instead")

    def numpy(self) -> npt.NDArray[Any]:
        """The elements, as a masked array if this came from one."""
        out = np.empty(self.shape, self.dtype)
        self._values.read_into(out.reshape(-1).view(np.uint8))
        return out if self._valid is None else np.ma.MaskedArray(out, ~self._wrap(self._valid).numpy())

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False:
            raise ValueError("an Array cannot become a NumPy array without a copy")
        return np.asarray(self.numpy(), dtype)

    def item(self) -> Any:
        """The only element."""
        return self.numpy().item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def eval(self) -> Array:
        """Computes an expression into memory, so that later calls do not compute it again."""
        return self._view(_native.Array.eval)

    def upload(self) -> Array:
        """Puts the data on the GPU, if the context has one. With device "auto", do so before many passes."""
        self._values.upload()
        return self

    def copy(self) -> Array:
        """Another array of the same value. Memory is copied only when one of them is written."""
        return self._view(_native.Array.share)

    def __getitem__(self, key: Any) -> Array:
        try:
            return self._view(lambda array: array.slice(_index(key)))
        except ValueError as error:
            raise IndexError(str(error)) from None

    def __setitem__(self, key: Any, value: Operand) -> None:
        self._unmasked("assignment").assign(_index(key), self._argument(value, "assignment"))

    def reshape(self, *shape: Any) -> Array:
        """As in NumPy; one length may be -1."""
        lengths = _dimensions(shape)
        if lengths.count(-1) == 1 and (known := -math.prod(lengths)) > 0:
            lengths[lengths.index(-1)] = self.size // known
        if any(length < 0 for length in lengths):
            raise ValueError(f"an array of shape {self.shape} cannot take the shape {tuple(lengths)}")
        return self._view(lambda array: array.reshape(lengths))

    def transpose(self, *axes: Any) -> Array:
        order = _dimensions(axes) or list(reversed(range(self.ndim)))
        return self._view(lambda array: array.permute(order))

    @property
    def T(self) -> Array:
        return self.transpose()

    def broadcast_to(self, *shape: Any) -> Array:
        return self._view(lambda array: array.broadcast_to(_dimensions(shape)))

    def diagonal(self, offset: int = 0) -> Array:
        """The diagonal of the last two axes."""
        return self._view(lambda array: array.diagonal(offset))

    def astype(self, dtype: npt.DTypeLike) -> Array:
        """Unlike NumPy's, a cast from a float to an integer saturates."""
        return self._wrap(self._values.cast(dtype_name(dtype)), self._valid)

    def filled(self, value: Number) -> Array:
        """An array without a mask, which has `value` where this one is masked."""
        return self.copy() if self._valid is None else self._wrap(self._valid.select(self._values, value))

    def clip(self, low: Operand, high: Operand) -> Array:
        return self._apply("minimum", self._apply("maximum", self, low), high)

    def _operand(self, value: Operand) -> Array | Number:
        """Python's numbers take the other operand's type, and NumPy's keep their own."""
        is_number = isinstance(value, bool | int | float) and not isinstance(value, np.generic)
        return value if is_number else self.context.array(value)  # type: ignore[return-value]

    def _argument(self, value: Operand, call: str) -> _native.Array | Number:
        operand = self._operand(value)
        return operand._unmasked(call) if isinstance(operand, Array) else operand

    def _apply(self, name: str, *inputs: Operand) -> Array:
        operands = [self._operand(value) for value in inputs]
        arrays = [operand for operand in operands if isinstance(operand, Array)]
        if len(operands) == 1:
            values = arrays[0]._values.unary(name)
        else:
            left, right = (operand._values if isinstance(operand, Array) else operand for operand in operands)
            values = _native.Array.binary(name, left, right)
        masks = [array._valid.broadcast_to(values.shape) for array in arrays if array._valid is not None]
        both = functools.partial(_native.Array.binary, "logical_and")
        return self._wrap(values, functools.reduce(both, masks) if masks else None)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        name = UFUNC_NAMES.get(ufunc.__name__, ufunc.__name__)
        if method != "__call__" or options:
            return NotImplemented
        if name == "matmul":
            return self.context.array(inputs[0]) @ inputs[1]
        return self._apply(name, *inputs) if name in UNARY or name in BINARY else NotImplemented

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("subtract")
    __mul__, __rmul__ = _both_ways("multiply")
    __truediv__, __rtruediv__ = _both_ways("divide")
    __floordiv__, __rfloordiv__ = _both_ways("floor_divide")
    __mod__, __rmod__ = _both_ways("remainder")
    __pow__, __rpow__ = _both_ways("power")
    __and__, __rand__ = _both_ways("bitwise_and")
    __or__, __ror__ = _both_ways("bitwise_or")
    __xor__, __rxor__ = _both_ways("bitwise_xor")
    __lshift__, __rlshift__ = _both_ways("left_shift")
    __rshift__, __rrshift__ = _both_ways("right_shift")
    __lt__, __gt__ = _both_ways("less")
    __le__, __ge__ = _both_ways("less_equal")
    __eq__ = _binary("equal")  # type: ignore[assignment]
    __ne__ = _binary("not_equal")  # type: ignore[assignment]

    def __neg__(self) -> Array:
        return self._apply("negative", self)

    def __abs__(self) -> Array:
        return self._apply("absolute", self)

    def __invert__(self) -> Array:
        return self._apply("invert", self)

    def __matmul__(self, other: Any) -> Array:
        if hasattr(other, "nnz"):
            return self.context.sparse(other).__rmatmul__(self)
        left, right = self._promoted(other, "a matrix product")
        return self._wrap(left.matmul(right))

    def __rmatmul__(self, other: Any) -> Array:
        return (self.context.sparse(other) if hasattr(other, "nnz") else self.context.array(other)) @ self

    def l2_normalize(self, *, epsilon: float | None = None) -> Array:
        """Divides each row, along the last axis, by its Euclidean norm."""
        return self._normalize("l2", epsilon, None, None)

    def rms_norm(self, weight: Operand | None = None, *, epsilon: float | None = None) -> Array:
        """Divides each row by its root mean square."""
        return self._normalize("rms", epsilon, weight, None)

    def layer_norm(
        self, weight: Operand | None = None, bias: Operand | None = None, *, epsilon: float | None = None
    ) -> Array:
        """Gives each row a mean of 0 and a variance of 1."""
        return self._normalize("layer", epsilon, weight, bias)

    def _normalize(self, name: str, epsilon: float | None, weight: Operand | None, bias: Operand | None) -> Array:
        def vector(value: Operand | None) -> _native.Array | None:
            return None if value is None else self.context.array(value, self._values.dtype)._unmasked("a norm")

        return self._wrap(self._unmasked("a norm").normalize(name, epsilon, vector(weight), vector(bias)))
