"""Filters: for each element, a function of those around it. Also padding and rolling."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

import numpy as np
import numpy.typing as npt

from . import _native
from ._base import Operand
from ._resampling import Edge, lengths, outside
from ._scans import native_operator
from ._views import Views

if TYPE_CHECKING:
    from ._wgsl import WgslReduction


class FilterOptions(TypedDict, total=False):
    """The keywords of every filter."""

    edge: Edge | None
    constant: float | None
    axes: int | Sequence[int] | None
    skip_outside: bool
    inside: bool
    skip_nan: bool
    fill_gaps: bool


@dataclass
class Window:
    """Those keywords as the native half reads them."""

    axes: tuple[int, ...] | None
    edge: str | None
    constant: float
    skip_outside: bool = False
    inside: bool = False
    skip_nan: bool = False
    fill_gaps: bool = False


def _size(size: Any, footprint: npt.ArrayLike | None) -> _native.Size:
    if (size is None) == (footprint is None):
        raise TypeError("focal takes either a size or a footprint")
    if footprint is not None:
        members = np.asarray(footprint, bool)
        return members.shape, members.ravel().tolist()
    return lengths("a size", size) if np.ndim(size) else lengths("a size", size)[0]


class Filters(Views):
    def _window(self, options: Any) -> Window:
        if unknown := options.keys() - FilterOptions.__optional_keys__:
            raise TypeError(f"a filter got an unexpected keyword argument {min(unknown)!r}")
        edge, constant = outside(options.pop("edge", None), options.pop("constant", None))
        if edge is not None and options.get("skip_outside"):
            raise ValueError("a filter takes an edge or skip_outside, not both")
        axes = self._axes(options.pop("axes", None))
        return Window(axes, edge, constant, **{name: bool(value) for name, value in options.items()})

    def _correlated(self, kernel: Operand, second: Operand | None, is_reversed: bool, options: FilterOptions) -> Self:
        kernels = self.context._input(kernel), None if second is None else self.context._input(second)
        return self._wrap(_native.correlate(self._values, *kernels, is_reversed, self._window(options)))

    def correlate(self, kernel: Operand, **options: Unpack[FilterOptions]) -> Self:
        """As `scipy.ndimage.correlate`, in floats, with a kernel of one axis or two. What is masked stays masked.

        The window lies along the last axes, or along `axes`. Beyond the array is what the `edge` says, which is
        "reflect" by default, or a `constant`, or with `skip_outside` nothing. `inside` keeps only the windows within
        the array. Masked elements, and with `skip_nan` NaNs, are left out of windows; `fill_gaps` gives them a result.
        """
        return self._correlated(kernel, None, False, options)

    def convolve(self, kernel: Operand, **options: Unpack[FilterOptions]) -> Self:
        """As `correlate` with the kernel reversed: `scipy.ndimage.convolve`."""
        return self._correlated(kernel, None, True, options)

    def correlate_separable(self, first: Operand, second: Operand, **options: Unpack[FilterOptions]) -> Self:
        """As `correlate` with the outer product of two kernels, in time that grows with the sum of their lengths."""
        return self._correlated(first, second, False, options)

    def convolve_separable(self, first: Operand, second: Operand, **options: Unpack[FilterOptions]) -> Self:
        """As `correlate_separable` with both kernels reversed."""
        return self._correlated(first, second, True, options)

    def gaussian(self, sigma: float | Sequence[float], **options: Unpack[FilterOptions]) -> Self:
        """As `scipy.ndimage.gaussian_filter` of the last two axes, with the keywords of `correlate`."""
        return self._wrap(_native.gaussian(self._values, np.asarray(sigma, float).tolist(), self._window(options)))

    def sobel(self, axis: int = -1, **options: Unpack[FilterOptions]) -> Self:
        """As `scipy.ndimage.sobel` of the last two axes, with the keywords of `correlate`."""
        return self._wrap(_native.sobel(self._values, self._axis(axis), self._window(options)))

    def focal(
        self,
        op: str | WgslReduction,
        size: int | Sequence[int] | None = None,
        *,
        footprint: npt.ArrayLike | None = None,
        ddof: int | None = None,
        p: float | None = None,
        **options: Unpack[FilterOptions],
    ) -> Self:
        """A statistic of each element's neighbourhood: a box of some `size`, or where a `footprint` is true.

        `op` is "median", "majority", the name of a reduction's method with its `ddof` or `p`, or a `WgslReduction`.
        "min" is an erosion, and "max" a dilation. The other keywords are as for `correlate`.
        """
        own = {name: value for name, value in (("ddof", ddof), ("p", p)) if value is not None}
        found = native_operator("focal", op, own, ("median", "majority"))
        return self._wrap(_native.focal(self._values, found, _size(size, footprint), self._window(options)))

    def pad(self, widths: npt.ArrayLike, edge: Edge = "constant", *, constant: float | None = None) -> Self:
        """With more elements before and after each axis. `widths` broadcasts to a pair for each, as in `numpy.pad`."""
        pairs = [lengths("a width", pair) for pair in np.broadcast_to(widths, (self.ndim, 2))]
        return self._wrap(_native.pad(self._values, pairs, edge, outside(edge, constant)[1]))

    def roll(self, shift: int | Sequence[int], axis: int | Sequence[int] | None = None) -> Self:
        """As `numpy.roll`."""
        if axis is None:
            return self.ravel().roll(shift, 0).reshape(self.shape)
        if (pairs := np.broadcast(shift, axis)).ndim > 1:
            raise ValueError("shift and axis are numbers or lists of them")
        shifts = [0] * self.ndim
        for steps, each in pairs:
            shifts[self._axis(each)] += operator.index(steps)
        values = self._values.share()
        for each, (steps, length) in enumerate(zip(shifts, self.shape, strict=True)):
            if length and steps % length:
                values = _native.roll(values, steps % length, each)
        return self._wrap(values)
