"""Statistics of one part of the data, shared by arrays, the one-line forms and Dask."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._host import Nodata, as_bytes, dtype_name, plain
from ._raster import Raster

Bins: TypeAlias = int | Sequence[float] | npt.NDArray[Any]
Range: TypeAlias = tuple[float, float] | None


class Part(NamedTuple):
    """Values that can be read again and again."""

    context: _native.Context
    source: _native.Part
    nodata: Nodata
    dtype: str

    def stats(self) -> _native.Summary:
        return self.context.stats(self.source, plain(self.nodata))

    def count_bins(self, bins: _native.Bins, summary: _native.Summary | None) -> _native.Histogram:
        return self.context.histogram(self.source, plain(self.nodata), bins, summary)

    def tally(self, search: _native.QuantileSearch) -> _native.QuantileTally:
        return self.context.tally(self.source, plain(self.nodata), search)

    def histogram(self, bins: Bins, range: Range) -> _native.Histogram:
        native_bins = to_bins(bins, range)
        return self.count_bins(native_bins, self.stats() if needs_range(native_bins) else None)

    def quantiles(self, q: npt.ArrayLike, method: str) -> npt.NDArray[np.float64]:
        search = start_search(self.dtype, q, method)
        while not search.is_done:
            search = search.advanced(self.tally(search))
        return found(search, q)

    def median(self) -> float:
        """The linear quantile at 0.5 rounds twice, so the two middle values are found and their mean is taken."""
        low, high = map(float, self.quantiles([0.5, math.nextafter(0.5, 1)], "inverted_cdf"))
        return (low + high) / 2 if math.isfinite(low + high) else low / 2 + high / 2


def part_of(context: _native.Context, raster: Raster, unscale: bool) -> tuple[Part, list[str]]:
    """The chosen bands of a raster, taken together; and for a file its warnings, of which an array's are known."""
    if raster.path is not None:
        interval = next((fill for fill in raster.fills if isinstance(fill, tuple) and not unscale), None)
        file = raster.replace(fills=()).opened().without_nodata() if interval else raster.opened()
        part = Part(context, (file, raster.bands, unscale), interval, "float64" if unscale else file.dtype)
        return part, file.warnings() + remarks(raster, file.scalings(raster.bands), unscale)
    if unscale and raster.scalings:
        if raster.values.size:
            return Part(context, (raster.opened(), (), True), None, "float64"), []
        raster = Raster(values=np.zeros(0))
    # NumPy's memory as it is. Order means nothing to a statistic, so any contiguous layout will do.
    ranges = raster.ranges(raster.fills)
    values, valid = raster.loaded(ranges[1:])
    order = np.argsort([-abs(stride) for stride in values.strides], kind="stable")
    mask, dtype = None if valid is None else as_bytes(valid.transpose(order)), dtype_name(values.dtype)
    return Part(context, (dtype, as_bytes(values.transpose(order)), mask), ranges[0] if ranges else None, dtype), []


def remarks(raster: Raster, scalings: Sequence[tuple[float, float]], unscale: bool) -> list[str]:
    """What a record would show and one summary cannot."""
    if not unscale and (unapplied := [scaling for scaling in scalings if scaling != (1, 0)]):
        scale, offset = unapplied[0]
        return [f"{raster.name}: values are as stored; unscale=True applies scale {scale} and offset {offset}"]
    return []


def array_warnings(raster: Raster, unscale: bool) -> list[str]:
    """Those of an array that is summarised as a whole."""
    if raster.path is not None or not (raster.fills or raster.scalings or raster.has_bands):
        return []
    messages = raster.warnings() + remarks(raster, raster.scalings, unscale)
    if raster.has_bands and not raster.bands and len(raster.values) > 1:
        messages.append(f"{raster.name}: its {len(raster.values)} bands are taken together; band= picks one")
    return messages


def to_bins(bins: Bins, range: Range) -> _native.Bins:
    if np.ndim(bins) > 0:
        return (np.asarray(bins, dtype=np.float64).tolist(),)
    if not isinstance(bins, SupportsIndex) or operator.index(bins) < 1:
        raise ValueError(f"bins is a positive count or a sequence of edges, not {bins!r}")
    return operator.index(bins), None if range is None else (float(range[0]), float(range[1]))


def needs_range(bins: _native.Bins) -> bool:
    return len(bins) == 2 and bins[-1] is None


def start_search(dtype: str, q: npt.ArrayLike, method: str) -> _native.QuantileSearch:
    return _native.QuantileSearch(dtype, np.asarray(q, dtype=np.float64).ravel().tolist(), method)


def found(search: _native.QuantileSearch, q: npt.ArrayLike) -> npt.NDArray[np.float64]:
    return np.array(search.quantiles(), dtype=np.float64).reshape(np.shape(q))[()]
