"""One-line forms, on the default context. The statistics stream from NumPy's memory, so they take data of any size.

`x` is an `Array`, or any raster that `treefold.raster` takes, in any number of dimensions. The values that its mask
or fill values hide are left out, and `nodata` replaces the latter. `band` picks one band, counted from 1; without
it, band 1 of a file is read and all of an array. `unscale` applies the raster's scale and offset.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from ._array import Array
from ._base import Operand
from ._default import default_context
from ._host import Nodata, as_bytes, numpy_dtype
from ._input import to_summarised
from ._native import Histogram, Summary
from ._raster import Raster, warn
from ._statistics import Bins, Part, Range, array_warnings, part_of, remarks


def _raster(x: Any, nodata: Nodata, mask: Operand | None, band: int | None, unscale: bool) -> Raster:
    raster = to_summarised(x, band, nodata, mask)
    warn(array_warnings(raster, unscale))
    return raster


def _refuse_band(band: int | None) -> None:
    if band is not None:
        raise ValueError("an Array has no bands; index it")


def _part(x: Any, nodata: Nodata, mask: Operand | None, band: int | None, unscale: bool) -> Part:
    if isinstance(x, Array):
        _refuse_band(band)
        return x._part(nodata, mask)
    part, messages = part_of(default_context()._native, _raster(x, nodata, mask, band, unscale), unscale)
    warn(messages)
    return part


def _read(raster: Raster, unscale: bool) -> Raster:
    """The chosen band of a file, as an array."""
    ranges = tuple(fill for fill in raster.fills if isinstance(fill, tuple))
    file = raster.replace(fills=()).opened().without_nodata() if ranges else raster.opened()
    scalings = file.scalings(raster.bands)
    warn(file.warnings() + remarks(raster, scalings, unscale))
    values = np.empty(file.shape[1:], numpy_dtype(file.dtype))
    valid = np.empty(values.shape, bool)
    file.read(raster.bands[0], as_bytes(values), as_bytes(valid))
    # Reading has hidden every other nodata value.
    fills = (math.nan,) if file.nodata is not None and math.isnan(file.nodata) else ranges
    is_scaled = set(scalings) != {(1, 0)}
    return Raster(raster.name, values=values, valid=valid, fills=fills, scalings=tuple(scalings) if is_scaled else ())


def _whole(x: Any, nodata: Nodata, band: int | None, unscale: bool) -> Array:
    """The data as one array that is masked where values do not count. Plain data is borrowed."""
    if isinstance(x, Array):
        _refuse_band(band)
        return x._counted(nodata, None)
    raster = _raster(x, nodata, None, band, unscale)
    raster = raster if raster.path is None else _read(raster, unscale)
    if not (raster.fills or raster.scalings or raster.is_chunked) and raster.valid is None:
        return default_context().array(raster.values, copy=False)
    values, valid = raster.loaded(raster.ranges(raster.fills))
    hidden = np.ma.nomask if valid is None else ~valid
    # Here NaN is a value like any other, unless it is the fill value.
    if any(fill != fill for fill in raster.fills):
        hidden = hidden | np.isnan(values)
    if unscale and raster.scalings:
        scales, offsets = np.reshape(np.transpose(raster.scalings), (2, -1) + (1,) * (values.ndim - 1))
        values = values.astype(np.float64) * scales + offsets
    return default_context().array(np.ma.MaskedArray(values, hidden), copy=False)


def array(data: Operand, dtype: npt.DTypeLike | None = None) -> Array:
    """See `Context.array`."""
    return default_context().array(data, dtype)


def stats(
    x: Any, *, nodata: Nodata = None, mask: Operand | None = None, band: int | None = None, unscale: bool = False
) -> Summary:
    """See `Array.stats`."""
    return _part(x, nodata, mask, band, unscale).stats()


def histogram(
    x: Any,
    bins: Bins = 10,
    range: Range = None,
    *,
    nodata: Nodata = None,
    mask: Operand | None = None,
    band: int | None = None,
    unscale: bool = False,
) -> Histogram:
    """See `Array.histogram`."""
    return _part(x, nodata, mask, band, unscale).histogram(bins, range)


def quantiles(
    x: Any,
    q: npt.ArrayLike,
    *,
    method: str = "linear",
    nodata: Nodata = None,
    mask: Operand | None = None,
    band: int | None = None,
    unscale: bool = False,
) -> npt.NDArray[np.float64]:
    """See `Array.quantiles`."""
    return _part(x, nodata, mask, band, unscale).quantiles(q, method)


def median(
    x: Any, *, nodata: Nodata = None, mask: Operand | None = None, band: int | None = None, unscale: bool = False
) -> float:
    """See `Array.median`."""
    return _part(x, nodata, mask, band, unscale).median()


def sum(
    x: Any,
    *,
    skip_nan: bool = False,
    exact: bool = False,
    nodata: Nodata = None,
    band: int | None = None,
    unscale: bool = False,
) -> Any:
    """See `Array.sum`. A file is read into memory, which `stats` avoids."""
    return _whole(x, nodata, band, unscale).sum(skip_nan=skip_nan, exact=exact)


def nrm2(
    x: Any, *, exact: bool = False, nodata: Nodata = None, band: int | None = None, unscale: bool = False
) -> float:
    """See `Array.nrm2`. A file is read into memory."""
    return _whole(x, nodata, band, unscale).nrm2(exact=exact)
