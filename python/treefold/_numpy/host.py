"""What has no kernel runs in NumPy, on copies, unless it would count a masked value."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base import ArrayBase, masked_error

KEEP_MASKS = frozenset(
    {"array_split", "split", "dsplit", "hsplit", "vsplit", "unstack", "atleast_1d", "atleast_2d", "atleast_3d"}
    | {"gradient", "isclose", "roll", "rollaxis", "rot90", "tile"}
)
"""NumPy's functions that honour a mask themselves. `numpy.ma` lacks them."""
DATA = {
    **dict.fromkeys(("allclose", "append", "choose", "convolve", "corrcoef", "correlate", "cov", "isclose"), {0, 1}),
    **dict.fromkeys(("intersect1d", "isin", "setdiff1d", "setxor1d", "union1d"), {0, 1}),
    "compress": {1},
    "where": {0, 1, 2},
}
"""The arguments whose masks a function honours, where that is not just the first. An index or a count has no mask."""


def _mapped(item: Any, convert: Callable[[Any], Any]) -> Any:
    if type(item) in (list, tuple):
        return type(item)(_mapped(each, convert) for each in item)
    return convert(item)


class _Copies:
    """The arguments of a call with NumPy's arrays for ours."""

    def __init__(self, args: tuple[Any, ...], options: dict[str, Any]) -> None:
        self.masked: set[int | str] = set()
        """The positions and keywords of the arguments that hold a masked element."""
        self._outputs: list[tuple[ArrayBase, Any]] = []
        self.args = [self._argument(*each) for each in enumerate(args)]
        self.options = {key: self._argument(key, each) for key, each in options.items()}

    def _argument(self, place: int | str, given: Any) -> Any:
        return _mapped(given, self._output if place == "out" else lambda item: self._input(place, item))

    def _input(self, place: int | str, item: Any) -> Any:
        if not isinstance(item, ArrayBase):
            return item
        values = item.numpy()
        if np.ma.is_masked(values):
            self.masked.add(place)
        else:
            values = np.asarray(values)
        # A write to the copy would be lost, so it must fail.
        values.flags.writeable = False
        return values

    def _output(self, item: Any) -> Any:
        if not isinstance(item, ArrayBase):
            return item
        self._outputs.append((item, np.array(item)))
        return self._outputs[-1][1]

    def passed_to(self, function: Callable[..., Any], name: str) -> Any:
        if self.masked and self.options.get("out") is not None:
            raise masked_error(f"{name} with out")
        result = function(*self.args, **self.options)
        for array, values in self._outputs:
            array._values.assign([], array._argument(values))
        return _mapped(result, self._returned)

    def _returned(self, item: Any) -> Any:
        for array, values in self._outputs:
            if item is values:
                return array
        return item.copy() if isinstance(item, np.ndarray) and not item.flags.writeable else item


def function_on_host(name: str, function: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    copies = _Copies(args, options)
    if copies.masked:
        if not copies.masked <= DATA.get(name, {0}) or not (name in KEEP_MASKS or name in np.ma.__all__):
            raise masked_error(f"numpy.{name}")
        function = function if name in KEEP_MASKS else getattr(np.ma, name)
    try:
        return copies.passed_to(function, f"numpy.{name}")
    except TypeError as error:
        # Those of numpy.ma lack some of NumPy's keywords.
        if copies.masked and "unexpected keyword" in str(error):
            raise masked_error(f"numpy.{name} with these keywords") from error
        raise


def ufunc_on_host(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name, copies = f"{ufunc.__name__}.{method}".removesuffix(".__call__"), _Copies(inputs, options)
    # It ignores that an array is read-only.
    if method == "at" and isinstance(inputs[0], ArrayBase):
        raise TypeError(f"{name} cannot write to an Array")
    if copies.masked and (method != "__call__" or ufunc.signature or "where" in options):
        raise masked_error(name)
    return copies.passed_to(getattr(ufunc, method), name)
