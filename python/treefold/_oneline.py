"""One-line forms, on the default context. The statistics stream from NumPy's memory, so they take data of any size."""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt

from ._array import Array, Operand
from ._context import default_context
from ._host import Nodata
from ._native import Histogram, Summary
from ._statistics import Bins, Part, Range, host_part


def _part(x: Operand, nodata: Nodata, mask: Operand | None) -> Part:
    return x._part(nodata, mask) if isinstance(x, Array) else host_part(default_context()._native, x, nodata, mask)


def _borrowed(x: Operand) -> Array:
    return x if isinstance(x, Array) else default_context().array(x, copy=False)


def array(data: Operand, dtype: npt.DTypeLike | None = None) -> Array:
    """See `Context.array`."""
    return default_context().array(data, dtype)


def stats(x: Operand, *, nodata: Nodata = None, mask: Operand | None = None) -> Summary:
    """See `Array.stats`."""
    return _part(x, nodata, mask).stats()


def histogram(
    x: Operand, bins: Bins = 10, range: Range = None, *, nodata: Nodata = None, mask: Operand | None = None
) -> Histogram:
    """See `Array.histogram`."""
    return _part(x, nodata, mask).histogram(bins, range)


def quantiles(
    x: Operand, q: npt.ArrayLike, *, method: str = "linear", nodata: Nodata = None, mask: Operand | None = None
) -> npt.NDArray[np.float64]:
    """See `Array.quantiles`."""
    if isinstance(x, Array):
        return x.quantiles(q, method=method, nodata=nodata, mask=mask)
    values = np.asanyarray(x)
    return _part(values, nodata, mask).quantiles(values.dtype.name, q, method)


def median(x: Operand, *, nodata: Nodata = None, mask: Operand | None = None) -> float:
    """See `Array.median`."""
    if isinstance(x, Array):
        return x.median(nodata=nodata, mask=mask)
    values = np.asanyarray(x)
    return _part(values, nodata, mask).median(values.dtype.name)


def sum(x: Operand, *, skip_nan: bool = False, exact: bool = False) -> Any:
    """See `Array.sum`."""
    return _borrowed(x).sum(skip_nan=skip_nan, exact=exact)


def nrm2(x: Operand, *, exact: bool = False) -> float:
    """See `Array.nrm2`."""
    return _borrowed(x).nrm2(exact=exact)
