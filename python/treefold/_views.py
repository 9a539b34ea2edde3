"""The same elements in another arrangement."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from ._base import ArrayBase


def _dimensions(arguments: tuple[Any, ...]) -> list[int]:
    """Takes both `f(2, 3)` and `f((2, 3))`."""
    packed = len(arguments) == 1 and isinstance(arguments[0], Iterable)
    return [operator.index(value) for value in (arguments[0] if packed else arguments)]


class Views(ArrayBase):
    def reshape(self, *shape: Any) -> Self:
        """As in NumPy; one length may be -1."""
        return self._wrap(self._values.reshape(_dimensions(shape)))

    def ravel(self) -> Self:
        """The elements along one axis, in row-major order."""
        return self.reshape(self.size)

    flatten = ravel

    def transpose(self, *axes: Any) -> Self:
        order = list(reversed(range(self.ndim))) if not axes or axes[0] is None else _dimensions(axes)
        return self._wrap(self._values.permute(order))

    @property
    def T(self) -> Self:
        return self.transpose()

    @property
    def mT(self) -> Self:
        """Each matrix of the last two axes, transposed."""
        return self.swapaxes(-1, -2)

    def _rearranged(self, view: Callable[[npt.NDArray[Any]], npt.NDArray[Any]]) -> Self:
        """Permutes the axes as `view` does, which NumPy shows on an array whose lengths are their numbers."""
        return self.transpose(view(np.empty(range(self.ndim), bool)).shape)

    def swapaxes(self, axis1: int, axis2: int) -> Self:
        return self._rearranged(lambda array: array.swapaxes(axis1, axis2))

    def squeeze(self, axis: int | tuple[int, ...] | None = None) -> Self:
        """Removes axes of length 1: all of them, or those named."""
        return self.reshape(np.broadcast_to(False, self.shape).squeeze(axis).shape)

    def broadcast_to(self, *shape: Any) -> Self:
        return self._wrap(self._values.broadcast_to(_dimensions(shape)))

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Self:
        """As in NumPy: the two axes go, and their diagonal becomes the last."""
        if (self.ndim, axis1, axis2) == (2, 0, 1):
            return self._wrap(self._values.diagonal(offset))
        matrices = self._rearranged(lambda array: np.moveaxis(array, (axis1, axis2), (-2, -1)))
        return self._wrap(matrices._values.diagonal(offset))

    def _axis(self, axis: int) -> int:
        """Counted from the first."""
        if not -self.ndim <= (axis := operator.index(axis)) < self.ndim:
            raise np.exceptions.AxisError(axis, self.ndim)
        return axis % self.ndim

    def _axes(self, axis: Any) -> tuple[int, ...] | None:
        return None if axis is None else tuple(map(self._axis, _dimensions((axis,))))

    def _lines(self, axis: int | None) -> tuple[Self, int]:
        """The array and its axis. Without one, NumPy takes all the elements as one line."""
        lines = self.ravel() if self.ndim != 1 and (axis is None or not self.ndim) else self
        return lines, 0 if axis is None else lines._axis(axis)
