"""Arrays on a context's device: their views, writes and products."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from . import _native, _numpy
from ._base import Operand
from ._filters import Filters
from ._host import dtype_name, numpy_dtype
from ._numbers import typed
from ._operand import are_factors, steps
from ._ordering import Ordering
from ._reductions import Reductions
from ._resampling import Resampling
from ._scans import Scans

if TYPE_CHECKING:
    from ._context import Context

NARROW_INTEGERS = ("bool", "int8", "uint8", "int16", "uint16")


class Array(Ordering, Scans, Reductions, Filters, Resampling):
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

    def bitcast(self, dtype: npt.DTypeLike) -> Array:
        """The same bits as another type of the same size."""
        return self._wrap(self._values.bitcast(dtype_name(dtype)))

    def view(self, dtype: npt.DTypeLike | None = None) -> Any:
        """NumPy's name for `bitcast`. For a class of NumPy's arrays it gives a copy of that class."""
        if isinstance(dtype, type) and issubclass(dtype, np.ndarray):
            return (self.numpy() if issubclass(dtype, np.ma.MaskedArray) else np.asarray(self)).view(dtype)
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
        left, right = self, self.context._own(other)
        if "int8" in left._values.dtype or not are_factors(left._values.dtype, right._values.dtype):
            left, right = left._promoted(right)
        is_narrow = (dtype := left._values.dtype) in NARROW_INTEGERS
        return left.matmul(right).astype(dtype) if is_narrow else left.matmul(right)

    def matmul(
        self,
        other: Operand,
        *,
        scale: Operand | None = None,
        bias: Operand | None = None,
        activation: str | None = None,
        dtype: npt.DTypeLike | None = None,
    ) -> Array:
        """`activation(self @ other * scale + bias)` in one kernel. `scale` and `bias` broadcast to the result.

        `activation` is "relu", "gelu", "sigmoid", or the name of a unary ufunc. Integers narrower than 32 bits give
        int32, where `@` wraps as NumPy's does. A product of bytes, or of floats of up to 32 bits, can have any such
        float as its `dtype`.
        """
        left, right = self, self.context._own(other)
        if not are_factors(left._values.dtype, right._values.dtype):
            left, right = left._promoted(right)
            if left._values.dtype in NARROW_INTEGERS:
                left, right = left.astype("int32"), right.astype("int32")
        output = None if dtype is None else dtype_name(dtype)
        return self._wrap(left._values.matmul(right._values, steps(self.context, scale, bias, activation), output))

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

    def covariance(self, axis: int = 0, *, ddof: int = 1) -> Array:
        """The covariance of each pair of variables of a matrix, whose observations lie along `axis`.

        Each pair uses those in which neither is NaN or masked. The accuracy does not depend on the distance from zero.
        """
        if ddof < 0:
            raise ValueError(f"ddof is 0 or more, not {ddof}")
        return self._wrap(self._values.covariance(self._axis(axis), ddof))

    def softmax(self, axis: int = -1) -> Array:
        """`exp(x) / sum(exp(x))` along an axis, which never overflows. Masked elements are left out and stay masked."""
        return self._wrap(self._values.softmax(self._axis(axis)))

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
