"""Scans: for each element, a reduction of those up to it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

import numpy.typing as npt

from . import _native
from ._base import Operand
from ._host import Nodata
from ._reductions import Counted, _domain, computing_type
from ._views import Views

if TYPE_CHECKING:
    from ._wgsl import WgslReduction

PARAMETERS = {name: parameter or ("", 0.0) for name, _, parameter, _ in _native.reductions()}
NUMPYS_NAMES = {"prod": "product", "var": "variance"}


class ScanOptions(Counted, total=False):
    """The keywords of every scan."""

    exclusive: bool
    skip_nan: bool
    segments: _native.Segments | None
    restarts: Operand | None


def native_operator(
    call: str, op: Any, own: dict[str, float], others: tuple[str, ...] = ()
) -> tuple[str, float] | _native.WgslReduction:
    """A reduction with its parameter from the keywords `own`, or one of `others`, which have none."""
    found: Any = getattr(op, "_native", None)
    if isinstance(op, str):
        if (name := NUMPYS_NAMES.get(op, op)) not in PARAMETERS and name not in others:
            raise ValueError(f"there is no reduction {op!r}; there are {', '.join((*PARAMETERS, *others))}")
        found = name, own.pop(*PARAMETERS.get(name, ("", 0.0)))
    elif not isinstance(found, _native.WgslReduction):
        raise TypeError(f"{call}() takes the name of a reduction or a WgslReduction, not {type(op).__name__}")
    if own:
        raise TypeError(f"{call}() got an unexpected keyword argument {next(iter(own))!r}")
    return found  # type: ignore[no-any-return]


class Scans(Views):
    def scan(
        self,
        op: str | WgslReduction,
        axis: int | None = None,
        *,
        exclusive: bool = False,
        skip_nan: bool = False,
        nodata: Nodata = None,
        mask: Operand | None = None,
        segments: _native.Segments | None = None,
        restarts: Operand | None = None,
        dtype: npt.DTypeLike | None = None,
        out: Any = None,
        **parameter: float,
    ) -> Any:
        """For each element, the reduction of those up to it along an axis, or without one in row-major order.

        `op` is the name of a reduction's method, such as "mean", with its `ddof` or `p`; or a `WgslReduction`.
        `exclusive` leaves each element out of its own result. The scan starts anew with each of the `segments`, and
        wherever `restarts` is true. What does not count is masked in the result. The other keywords are as for `sum`.
        """
        dtype = computing_type(op, self, dtype, out)
        array = self._counted(nodata, mask)
        array, along = (array if dtype is None else array.astype(dtype))._lines(axis)
        starts = None if restarts is None else self.context.array(restarts, "bool")
        if starts is not None and axis is None:
            starts = starts.broadcast_to(self.shape).ravel()
        domain = None if segments is None else _domain(axis, segments, self.ndim)
        lines = domain if isinstance(domain, _native.Segments) else along
        options = None if starts is None else starts._values, exclusive, skip_nan, dtype is not None
        result = self._wrap(_native.scan(array._values, native_operator("scan", op, parameter), lines, options))
        return (result if dtype is None else result.astype(dtype, copy=False))._result(out)

    def cumsum(
        self,
        axis: int | None = None,
        dtype: npt.DTypeLike | None = None,
        out: Any = None,
        **options: Unpack[ScanOptions],
    ) -> Any:
        """As `numpy.cumsum`, with the keywords of `scan`."""
        return self.scan("sum", axis, dtype=dtype, out=out, **options)

    def cumprod(
        self,
        axis: int | None = None,
        dtype: npt.DTypeLike | None = None,
        out: Any = None,
        **options: Unpack[ScanOptions],
    ) -> Any:
        """As `numpy.cumprod`, with the keywords of `scan`."""
        return self.scan("product", axis, dtype=dtype, out=out, **options)

    def cummin(self, axis: int | None = None, *, out: Any = None, **options: Unpack[ScanOptions]) -> Any:
        """The least element so far, with the keywords of `scan`. From a NaN on it is NaN."""
        return self.scan("min", axis, out=out, **options)

    def cummax(self, axis: int | None = None, *, out: Any = None, **options: Unpack[ScanOptions]) -> Any:
        """The greatest element so far, with the keywords of `scan`. From a NaN on it is NaN."""
        return self.scan("max", axis, out=out, **options)
