"""Sorts, searches, and the results whose length the data decides."""

from __future__ import annotations

import operator
from typing import Any, Literal, Self

import numpy as np

from . import _native
from ._base import ArrayBase, Operand
from ._indexing import Indexing


def _count(name: str, given: int) -> int:
    if (count := operator.index(given)) < 0:
        raise ValueError(f"{name} is 0 or more, not {count}")
    return count


def _room(at_most: int | None) -> int | None:
    return None if at_most is None else _count("at_most", at_most)


def check_kind(kind: Any, order: Any, stable: bool | None) -> None:
    """Refuses what NumPy does. Every sort is stable, which satisfies each kind."""
    if kind is not None or order is not None:
        np.sort(np.zeros(0), kind=kind, order=order, **({} if stable is None else {"stable": stable}))


class Ordering(Indexing):
    def sort(
        self,
        axis: int | None = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
        descending: bool = False,
    ) -> Self:
        """A sorted copy, as `numpy.sort` gives. Unlike `ndarray.sort` it leaves this array as it is.

        It is stable whatever the `kind`. In either direction NaNs follow all numbers, and masked elements come last.
        """
        check_kind(kind, order, stable)
        lines, axis = self._lines(axis)
        return self._wrap(_native.sort(lines._values, axis, descending))

    def argsort(
        self,
        axis: int | None = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
        descending: bool = False,
    ) -> Self:
        """The indices of the elements that `sort` gives."""
        check_kind(kind, order, stable)
        lines, axis = self._lines(axis)
        return self._wrap(_native.argsort(lines._values, axis, descending))

    def sort_pairs(self, values: Operand, axis: int = -1) -> tuple[Self, Self]:
        """These keys in ascending order, and `values`, of the same shape, moved as they are."""
        keys, moved = _native.sort_pairs(self._values, self.context._input(values), self._axis(axis))
        return self._wrap(keys), self._wrap(moved)

    def top_k(self, k: int, axis: int | None = -1) -> tuple[Self, Self]:
        """The `k` greatest elements along an axis, the greatest first, and their indices, the lowest on a tie."""
        return self._first(k, axis, True)

    def bottom_k(self, k: int, axis: int | None = -1) -> tuple[Self, Self]:
        """As `top_k`, for the least elements, the least first."""
        return self._first(k, axis, False)

    def _first(self, k: int, axis: int | None, descending: bool) -> tuple[Self, Self]:
        lines, axis = self._lines(axis)
        values, indices = _native.first_k(lines._values, _count("k", k), axis, descending)
        return self._wrap(values), self._wrap(indices)

    def searchsorted(self, v: Operand, side: Literal["left", "right"] = "left", sorter: Operand | None = None) -> Any:
        """As `numpy.searchsorted`: for each of `v`, the index at which it would keep this array sorted."""
        line = self
        if sorter is not None:
            if np.shape(sorter) != self.shape:
                raise ValueError(f"the sorter has the shape {np.shape(sorter)}, and the array {self.shape}")
            try:
                line = self.take(sorter, 0)
            except IndexError as error:
                raise ValueError(f"in the sorter, {error}") from None
        found = self._wrap(_native.searchsorted(line._values, self.context._input(v), side))
        return found if isinstance(v, ArrayBase) else found._or_number()

    def _compacted(self, found: list[_native.Array], at_most: int | None, *, is_one: bool) -> Any:
        arrays = tuple(map(self._wrap, found))
        result = arrays[0] if is_one else arrays if at_most is None else arrays[:-1]
        return result if at_most is None else (result, arrays[-1])

    def filter(self, condition: Operand, *, at_most: int | None = None) -> Any:
        """`x[condition]`: the elements for which a condition, of the shape of the first axes or of all, is not zero.

        It waits to learn their number. With `at_most` it does not, so that a recording can hold it: it gives a result
        with that much room, which is masked beyond their number, and the number as an array with no axes.
        """
        found = _native.compress(self._values, self.context._input(condition), None, _room(at_most))
        return self._compacted(found, at_most, is_one=True)

    def compress(
        self, condition: Operand, axis: int | None = None, out: Any = None, *, at_most: int | None = None
    ) -> Any:
        """As `numpy.compress`. `at_most` is as for `filter`."""
        (lines, axis), truths = self._lines(axis), self.context._own(condition)
        if truths.ndim != 1:
            raise ValueError(f"the condition has one axis, not the shape {truths.shape}")
        if len(truths) != (length := lines.shape[axis]):
            if len(truths) > length and truths[length:].any():
                raise IndexError(f"the condition is true beyond an axis of length {length}")
            lines, truths = lines[(*[slice(None)] * axis, slice(len(truths)))], truths[:length]
        kept, *count = map(self._wrap, _native.compress(lines._values, truths._values, axis, _room(at_most)))
        return (kept._result(out), *count) if count else kept._result(out)

    def nonzero(self, *, at_most: int | None = None) -> Any:
        """As `numpy.nonzero`: an array of indices for each axis. `at_most` is as for `filter`."""
        return self._compacted(_native.nonzero(self._values, _room(at_most)), at_most, is_one=False)

    def flat_nonzero(self, *, at_most: int | None = None) -> Any:
        """As `numpy.flatnonzero`. `at_most` is as for `filter`."""
        return self._compacted(_native.flat_nonzero(self._values, _room(at_most)), at_most, is_one=True)

    def unique(self, *, at_most: int | None = None) -> Any:
        """The distinct values in ascending order, and how often each occurs. `at_most` is as for `filter`.

        All NaNs are one value, which comes last. Masked elements are left out.
        """
        return self._compacted(_native.unique(self._values, _room(at_most)), at_most, is_one=False)
