"""Arrays on a context's device: their views, writes and products."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from . import _native, _numpy
from ._base import Operand
from ._host import dtype_name, numpy_dtype
from ._indexing import Indexing
from ._numbers import typed
from ._reductions import Reductions

if TYPE_CHECKING:
    from ._context import Context


def _dimensions(arguments: tuple[Any, ...]) -> list[int]:
    """Takes both `f(2, 3)` and `f((2, 3))`."""
    packed = len(arguments) == 1 and isinstance(arguments[0], Iterable)
    return [operator.index(value) for value in (arguments[0] if packed else arguments)]


class Array(Indexing, Reductions):
    """An n-dimensional array, made by a `Context`.

    Operators and NumPy's element-wise functions build an expression, which runs as one kernel when a result is needed.
    An array is a value: writing to it never changes a view or an expression made from it, nor the other way round.
    """

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _numpy.call_ufunc(self.context, ufunc, method, inputs, options)

    def __array_function__(
        self, function: Callable[..., Any], types: Collection[type], args: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        return _numpy.call_function(self.context, function, types, args, options)

    def eval(self) -> Array:
        """Computes an expression into memory, so that later calls do not compute it again."""
        return self._wrap(self._values.eval())

    def upload(self) -> Array:
        """Puts the data on the GPU, if the context has one. With device "auto", do so before many passes."""
        self._values.upload()
        return self

    def copy(self) -> Array:
        """The same elements in memory of their own, in row-major order."""
        return self._wrap(self._values.copy())

    def to_context(self, context: Context) -> Array:
        """The same elements and mask as an array of another context. They pass through the host 16 MiB at a time."""
        if not isinstance(getattr(context, "_native", None), _native.Context):
            raise TypeError(f"to_context takes a treefold.Context, not {type(context).__name__}")
        return Array(context, self._values.to_context(context._native))

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    def __contains__(self, value: Operand) -> bool:
        return bool((self == value).any())

    def reshape(self, *shape: Any) -> Array:
        """As in NumPy; one length may be -1."""
        return self._wrap(self._values.reshape(_dimensions(shape)))

    def ravel(self) -> Array:
        """The elements along one axis, in row-major order."""
        return self.reshape(self.size)

    flatten = ravel

    def transpose(self, *axes: Any) -> Array:
        order = list(reversed(range(self.ndim))) if not axes or axes[0] is None else _dimensions(axes)
        return self._wrap(self._values.permute(order))

    @property
    def T(self) -> Array:
        return self.transpose()

    @property
    def mT(self) -> Array:
        """Each matrix of the last two axes, transposed."""
        return self.swapaxes(-1, -2)

    def _rearranged(self, view: Callable[[npt.NDArray[Any]], npt.NDArray[Any]]) -> Array:
        """Permutes the axes as `view` does, which NumPy shows on an array whose lengths are their numbers."""
        return self.transpose(view(np.empty(range(self.ndim), bool)).shape)

    def swapaxes(self, axis1: int, axis2: int) -> Array:
        return self._rearranged(lambda array: array.swapaxes(axis1, axis2))

    def squeeze(self, axis: int | tuple[int, ...] | None = None) -> Array:
        """Removes axes of length 1: all of them, or those named."""
        return self.reshape(np.broadcast_to(False, self.shape).squeeze(axis).shape)

    def broadcast_to(self, *shape: Any) -> Array:
        return self._wrap(self._values.broadcast_to(_dimensions(shape)))

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        """As in NumPy: the two axes go, and their diagonal becomes the last."""
        if (self.ndim, axis1, axis2) == (2, 0, 1):
            return self._wrap(self._values.diagonal(offset))
        matrices = self._rearranged(lambda array: np.moveaxis(array, (axis1, axis2), (-2, -1)))
        return self._wrap(matrices._values.diagonal(offset))

    def bitcast(self, dtype: npt.DTypeLike) -> Array:
        """The same bits as another type of the same size."""
        return self._wrap(self._values.bitcast(dtype_name(dtype)))

    def view(self, dtype: npt.DTypeLike | None = None) -> Array:
        """NumPy's name for `bitcast`."""
        return self.bitcast(self._values.dtype if dtype is None else dtype)

    def _promoted(self, other: Array) -> tuple[Array, Array]:
        left, right = self._values.dtype, other._values.dtype
        if left == right:
            return self, other
        common = np.result_type(numpy_dtype(left), numpy_dtype(right))
        return self.astype(common), other.astype(common)

    def __matmul__(self, other: Any) -> Array:
        if hasattr(other, "nnz"):
            return self.context.sparse(other).__rmatmul__(self)
        left, right = self._promoted(self.context._own(other))
        if (dtype := left._values.dtype) in ("bool", "int8", "uint8", "int16", "uint16"):
            return (left.astype("int32") @ right.astype("int32")).astype(dtype)
        return self._wrap(left._values.matmul(right._values))

    def __rmatmul__(self, other: Any) -> Array:
        return (self.context.sparse(other) if hasattr(other, "nnz") else self.context._own(other)) @ self

    def __imatmul__(self, other: Any) -> Array:
        (self @ other)._write_to(self)
        return self

    def dot(self, other: Operand, out: Any = None, *, exact: bool = False) -> Any:
        """As `numpy.dot`. That of two vectors is a number, as a whole sum is, and only that can be `exact`."""
        left, right = self._promoted(self.context._own(other))
        if left.ndim == right.ndim == 1 and out is None:
            if left._values.dtype == "bool":
                return (left & right).any()
            return typed(*left._values.dot(right._values, exact))
        if exact:
            raise ValueError("only the dot product of two vectors, without out, can be exact")
        if not (left.ndim and right.ndim):
            return (left * right)._result(out)
        if left.is_masked or right.is_masked:
            pairs = left.has_value().astype("float32").dot(right.has_value().astype("float32"))
            product = self.context.array(left.filled(False).dot(right.filled(False)), left._values.dtype)
            return product.with_mask(pairs > 0)._result(out)
        if right.ndim <= 2:
            return (left @ right)._result(out)
        columns = right._rearranged(lambda array: np.moveaxis(array, -2, 0))
        product = left @ columns.reshape(len(columns), math.prod(columns.shape[1:]))
        return product.reshape(left.shape[:-1] + columns.shape[1:])._result(out)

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
            return None if value is None else self.context.array(value, self._values.dtype)._values

        return self._wrap(self._values.normalize(name, epsilon, vector(weight), vector(bias)))
