"""Your own element-wise functions and reductions, in WGSL. They run only on a GPU."""

from __future__ import annotations

from typing import Any

from . import _native
from ._array import Array
from ._base import Operand
from ._default import default_context
from ._host import Nodata, plain
from ._reductions import Axis, _domain


def _is_number(operand: Operand) -> bool:
    return isinstance(plain(operand), int | float)


class WgslFunction:
    """The function `name` of a WGSL text, which takes one to six of `f32`, `i32`, `u32` and `bool`, and returns one.

    A mistake in the text is a `ValueError` that gives its line and column.
    """

    def __init__(self, text: str, name: str) -> None:
        self._native, self._given = _native.WgslFunction(text, name), (text, name)

    def __reduce__(self) -> Any:
        return type(self), self._given

    def __call__(self, *operands: Operand) -> Array:
        """An expression that fuses like any other. Operands broadcast, and the result is masked where any of them is.

        Numbers take their parameter's type. So does an array, if that holds all values of its own; else use `astype`.
        """
        context = next((each.context for each in operands if isinstance(each, Array)), None) or default_context()
        arguments = [plain(each) if _is_number(each) else context._input(each) for each in operands]
        return Array(context, self._native.apply(arguments))


class WgslReduction:
    """The reduction that a WGSL text gives by its functions `identity`, `lift`, `merge` and `finish`.

    `merge` must be associative and commutative. A mistake in the text is a `ValueError` that gives its line and column.
    """

    def __init__(self, text: str) -> None:
        self._native, self._text = _native.WgslReduction(text), text

    def __reduce__(self) -> Any:
        return type(self), (self._text,)

    def __call__(
        self,
        array: Operand,
        axis: Axis = None,
        *,
        keepdims: bool = False,
        skip_nan: bool = False,
        nodata: Nodata = None,
        mask: Operand | None = None,
        segments: _native.Segments | None = None,
        out: Any = None,
        to_array: bool = False,
    ) -> Any:
        """Reduces as `Array.sum` does. A vector's parts make a tuple, or lie along a new first axis of an array."""
        array = (array if isinstance(array, Array) else default_context().array(array))._counted(nodata, mask)
        domain = _domain(axis, segments, array.ndim)
        result = array._wrap(self._native.reduce(array._values, domain, keepdims, skip_nan))
        if axis is None and segments is None and out is None and not (keepdims or to_array):
            return tuple(result.tolist()) if result.ndim else result.item()
        return result._result(out)
