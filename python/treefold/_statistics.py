"""Statistics of one part of the data, shared by arrays, the one-line forms and Dask."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._host import Nodata, as_bytes, plain, split_mask

Bins: TypeAlias = int | Sequence[float] | npt.NDArray[Any]
Range: TypeAlias = tuple[float, float] | None


class Part(NamedTuple):
    """Values that can be read again and again."""

    context: _native.Context
    source: _native.Part
    nodata: Nodata

    def stats(self) -> _native.Summary:
        return self.context.stats(self.source, plain(self.nodata))

    def count_bins(self, bins: _native.Bins, summary: _native.Summary | None) -> _native.Histogram:
        return self.context.histogram(self.source, plain(self.nodata), bins, summary)

    def tally(self, search: _native.QuantileSearch) -> _native.QuantileTally:
        return self.context.tally(self.source, plain(self.nodata), search)

    def histogram(self, bins: Bins, range: Range) -> _native.Histogram:
        native_bins = to_bins(bins, range)
        return self.count_bins(native_bins, self.stats() if needs_range(native_bins) else None)

    def quantiles(self, dtype: str, q: npt.ArrayLike, method: str) -> npt.NDArray[np.float64]:
        search = start_search(dtype, q, method)
        while not search.is_done:
            search = search.advanced(self.tally(search))
        return found(search, q)

    def median(self, dtype: str) -> float:
        """The linear quantile at 0.5 rounds twice, so the two middle values are found and their mean is taken."""
        low, high = map(float, self.quantiles(dtype, [0.5, math.nextafter(0.5, 1)], "inverted_cdf"))
        return (low + high) / 2 if math.isfinite(low + high) else low / 2 + high / 2


def host_part(context: _native.Context, data: npt.ArrayLike, nodata: Nodata, mask: npt.ArrayLike | None) -> Part:
    """NumPy's memory as it is. Order means nothing to a statistic, so any contiguous layout will do."""
    values, valid = split_mask(data)
    if mask is not None:
        mask = np.broadcast_to(np.asarray(mask, dtype=bool), values.shape)
        valid = mask if valid is None else valid & mask
    order = np.argsort([-abs(stride) for stride in values.strides], kind="stable")
    mask_bytes = None if valid is None else as_bytes(valid.transpose(order))
    return Part(context, (values.dtype.name, as_bytes(values.transpose(order)), mask_bytes), nodata)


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
