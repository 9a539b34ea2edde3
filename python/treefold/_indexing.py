"""Reading and writing parts of an array: views, gathers and scatters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np

from . import _native
from ._base import ArrayBase, Operand
from ._host import Number, plain
from ._key import as_indices, is_mask, selection, sent, verify, view_index
from ._views import Views

if TYPE_CHECKING:
    from ._array import Array

IndexMode: TypeAlias = Literal["raise", "wrap", "clip"]

NUMBERS = (int, float, np.bool_, np.integer, np.floating)


def _without_leading_ones(values: _native.Array, ndim: int) -> _native.Array:
    """In an assignment NumPy ignores the leading axes of length 1 that its target lacks."""
    extra = max(values.ndim - ndim, 0)
    return values.reshape(values.shape[extra:]) if set(values.shape[:extra]) == {1} else values


class Indexing(Views):
    def __getitem__(self, key: Any) -> Self:
        if (index := view_index(key)) is not None:
            try:
                return self._wrap(self._values.slice(index))
            except ValueError as error:
                raise IndexError(str(error)) from None
        if isinstance(key, ArrayBase) and self._is_leading_mask(key):
            return self._wrap(_native.compress(self._values, key._values, None, None)[0])
        chosen = selection(self, key)
        table = self._wrap(self._values.slice(chosen.view).reshape(chosen.shape)) if chosen.view else self
        taken = table._taken(chosen.indices, chosen.axis, each_line=False, is_checked=chosen.is_checked)
        return taken if chosen.order == sorted(chosen.order) else taken.transpose(chosen.order)

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def __setitem__(self, key: Any, value: Operand) -> None:
        """As in NumPy, `value` is converted to this array's type. Of several for one element the last stays."""
        given = self._converted(value)
        if (index := view_index(key)) is None:
            value_ndim = given.ndim if isinstance(given, _native.Array) else 0
            if not (self._is_leading_mask(key) and value_ndim <= self.ndim - key.ndim):
                return self._scatter_at(key, given, adds=False)
            # Every place gets the same, so nothing need count them.
            condition = self.context._own(key).filled(False)
            return self._values.assign_where(condition[(..., *[None] * (self.ndim - key.ndim))]._values, given)
        try:
            self._values.assign(index, given)
        except ValueError:
            # A bad index is an IndexError.
            ndim = self[key].ndim
            if not isinstance(given, _native.Array) or given.ndim <= ndim:
                raise
            self._values.assign(index, _without_leading_ones(given, ndim))

    def fill(self, value: Operand) -> None:
        """Sets every element."""
        self[...] = value

    def _is_leading_mask(self, key: Any) -> bool:
        return is_mask(key) and key.shape == self.shape[: key.ndim]

    def _converted(self, value: Any) -> _native.Array | Number:
        dtype = self._values.dtype
        if isinstance(value, ArrayBase):
            return value._values if value._values.dtype == dtype else value._values.cast(dtype)
        if not isinstance(value, NUMBERS):
            return self.context.array(value, dtype)._values
        return plain(value) if "float" in dtype else bool(value) if dtype == "bool" else int(value)

    def _scatter_at(self, key: Any, values: _native.Array | Number, *, adds: bool) -> None:
        """One write, so that it undoes none by another thread."""
        chosen = selection(self, key)
        if isinstance(values, _native.Array) and list(values.shape) != chosen.result_shape:
            values = _without_leading_ones(values, len(chosen.order)).broadcast_to(chosen.result_shape)
        if isinstance(values, _native.Array) and chosen.order != sorted(chosen.order):
            values = values.permute(np.argsort(chosen.order).tolist())
        if adds and not chosen.is_checked:
            # The array would otherwise carry the error in place of its elements.
            verify(self._wrap(chosen.indices), chosen.shape[chosen.axis])
        _native.scatter(self._values, (chosen.view, chosen.shape), (chosen.indices, chosen.axis, False), values, adds)

    def _indices(self, given: Any, extent: int, mode: str = "raise") -> Array:
        if mode not in ("raise", "wrap", "clip"):
            raise ValueError(f"mode is 'raise', 'wrap' or 'clip', not {mode!r}")
        indices = as_indices(given)
        if is_mask(indices):
            indices = indices.astype("uint8")
        if mode == "raise" or not extent or indices.dtype.kind not in "iu":
            return sent(self.context, indices, extent)
        indices = self.context._own(indices)
        if np.iinfo(indices.dtype).max < extent:
            indices = indices.astype("int64")
        return indices % extent if mode == "wrap" else indices.clip(0, extent - 1)

    def _taken(self, indices: _native.Array, axis: int, *, each_line: bool, is_checked: bool) -> Self:
        taken = self._wrap(_native.take(self._values, indices, axis, each_line))
        if not taken.size:
            verify(self._wrap(indices), self.shape[axis])
        return taken if is_checked else taken._verified()

    def take(self, indices: Operand, axis: int | None = None, out: Any = None, mode: IndexMode = "raise") -> Any:
        """As `numpy.take`. It is an expression, which fuses with what reads it, and is masked where an index is.

        A GPU is waited for, to check indices that are on it. In a recording, reading the result raises instead.
        """
        table, axis = self._lines(axis)
        places, is_array = self._indices(indices, table.shape[axis], mode)._values, isinstance(indices, ArrayBase)
        taken = table._taken(places, axis, each_line=False, is_checked=mode != "raise" or not is_array)
        return taken._or_number() if out is None and not is_array else taken._result(out)

    def take_along_axis(self, indices: Operand, axis: int | None = -1) -> Self:
        """As `numpy.take_along_axis`: each line of `indices` picks from its line of this array. See `take`."""
        table, axis = self._lines(axis)
        places = table._of_lines(indices, axis)
        return table._taken(places, axis, each_line=True, is_checked=not isinstance(indices, ArrayBase))

    def _of_lines(self, given: Any, axis: int) -> _native.Array:
        indices = as_indices(given)
        if indices.dtype.kind not in "iu":
            raise IndexError(f"indices are integers, not {indices.dtype}")
        if indices.ndim != self.ndim:
            raise ValueError(f"the indices have {indices.ndim} axes, and the array {self.ndim}")
        if any(i != axis and 1 != n != self.shape[i] != 1 for i, n in enumerate(indices.shape)):
            raise IndexError(f"indices of shape {indices.shape} do not suit the shape {self.shape} along axis {axis}")
        return sent(self.context, indices, self.shape[axis])._values

    def _put(self, indices: _native.Array, values: Any, axis: int | None, *, each_line: bool) -> None:
        shape, axis = ((self.size,), 0) if axis is None else (self.shape, axis)
        _native.scatter(self._values, ([], shape), (indices, axis, each_line), values, False)

    def put(self, indices: Operand, values: Operand, mode: IndexMode = "raise", *, axis: int | None = None) -> None:
        """Writes to the elements that `take` would read. Of several values for one the last stays.

        Without an axis the values are repeated as far as needed, as in `numpy.put`. With one they broadcast.
        """
        given = self._converted(values)
        places = self._indices(indices, self._extent(axis), mode)
        if axis is None and isinstance(given, _native.Array):
            line, places = self._wrap(given).ravel(), places.ravel()
            if not line.size:
                return
            given = line.broadcast_to(-(-places.size // line.size), line.size).ravel()[: places.size]._values
        self._put(places._values, given, axis, each_line=False)

    def put_along_axis(self, indices: Operand, values: Operand, axis: int | None = -1) -> None:
        """As `numpy.put_along_axis`: writes to the elements that `take_along_axis` would read."""
        places, given = self._each_lines(indices, axis), self._converted(values)
        given = _without_leading_ones(given, places.ndim) if isinstance(given, _native.Array) else given
        self._put(places, given, axis, each_line=True)

    def _extent(self, axis: int | None) -> int:
        return self.size if axis is None else self.shape[self._axis(axis)]

    def _each_lines(self, indices: Operand, axis: int | None) -> _native.Array:
        table, axis = self._lines(axis)
        return table._of_lines(indices, axis)

    def scatter_add(self, indices: Operand, values: Operand, axis: int | None = 0) -> Self:
        """A copy, with values added to the elements that `take` would read. The order of addition is fixed."""
        return self._with_added(indices, self._indices(indices, self._extent(axis))._values, values, axis, False)

    def scatter_add_along_axis(self, indices: Operand, values: Operand, axis: int | None = -1) -> Self:
        """As `scatter_add`, for the elements that `take_along_axis` would read."""
        return self._with_added(indices, self._each_lines(indices, axis), values, axis, True)

    def _with_added(self, given: Any, indices: _native.Array, values: Any, axis: int | None, each_line: bool) -> Self:
        table, axis = self._lines(axis)
        sums = _native.scatter_add(table._values, (indices, axis, each_line), self._argument(values))
        result = self._wrap(sums.reshape(self.shape))
        return result._verified() if isinstance(given, ArrayBase) else result
