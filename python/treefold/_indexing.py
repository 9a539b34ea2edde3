"""Reading and writing parts of an array. No kernel gathers or scatters, so NumPy applies arrays of indices."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from . import _native
from ._base import ArrayBase, Operand, masked_error
from ._host import Number, plain, to_mask

NUMBERS = (int, float, np.bool_, np.integer, np.floating)


def _view_index(key: Any) -> list[_native.Index] | None:
    """None unless a view can have these elements."""
    if type(key) is int:
        return [key]
    index: list[_native.Index] = []
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, slice):
            index.append((part.start, part.stop, 1 if part.step is None else part.step))
        elif part is None or part is Ellipsis:
            index.append(part)
        elif isinstance(part, int | np.integer) and not isinstance(part, bool):
            index.append(operator.index(part))
        else:
            return None
    return index


def _numpy_index(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(_numpy_index, key))
    if not isinstance(key, ArrayBase | np.ma.MaskedArray):
        return key
    if key.dtype == bool:
        return to_mask(key)
    if np.ma.is_masked(key):
        raise masked_error("an index")
    return np.asarray(key)


class Indexing(ArrayBase):
    def __getitem__(self, key: Any) -> Self:
        if (index := _view_index(key)) is None:
            return self._wrap(self.context.array(self.numpy()[_numpy_index(key)], self._values.dtype)._values)
        try:
            return self._wrap(self._values.slice(index))
        except ValueError as error:
            raise IndexError(str(error)) from None

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def __setitem__(self, key: Any, value: Operand) -> None:
        """As in NumPy, `value` is converted to this array's type."""
        given = self._converted(value)
        if (index := _view_index(key)) is None:
            return self._scatter(key, given)
        try:
            self._values.assign(index, given)
        except ValueError:
            # A bad index is an IndexError, and leading axes of length 1 do not count.
            ndim = self[key].ndim
            if not isinstance(given, _native.Array) or set(given.shape[: max(given.ndim - ndim, 0)]) != {1}:
                raise
            self._values.assign(index, given.reshape(given.shape[given.ndim - ndim :]))

    def fill(self, value: Operand) -> None:
        """Sets every element."""
        self[...] = value

    def _converted(self, value: Any) -> _native.Array | Number:
        dtype = self._values.dtype
        if isinstance(value, ArrayBase):
            return value._values if value._values.dtype == dtype else value._values.cast(dtype)
        if not isinstance(value, NUMBERS):
            return self.context.array(value, dtype)._values
        return plain(value) if "float" in dtype else bool(value) if dtype == "bool" else int(value)

    def _scatter(self, key: Any, given: _native.Array | Number) -> None:
        """One write that reads nothing of this array, so that it undoes none by another thread."""
        is_one = not isinstance(given, _native.Array) or not given.ndim
        if is_one and isinstance(key, ArrayBase) and (key._values.dtype, key.shape) == ("bool", self.shape):
            return self._values.assign_where(key.filled(False)._values, given)
        index, written = _numpy_index(key), np.zeros(self.shape, bool)
        written[index] = True
        if isinstance(given, _native.Array) and given.ndim:
            spread = np.ma.MaskedArray(np.zeros(self.shape, self.dtype))
            spread[index] = self._wrap(given).numpy()
            given = self.context._input(spread)
        self._values.assign_where(self.context._input(written), given)
