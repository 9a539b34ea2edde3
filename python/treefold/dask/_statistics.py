"""Statistics, histograms and quantiles, chunk by chunk."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import dask.array
import numpy as np
import numpy.typing as npt
from dask.delayed import Delayed
from dask.graph_manipulation import bind

from .. import _native
from .._context import default_context
from .._geo import is_path
from .._host import Nodata
from .._statistics import Bins, Part, Range, found, host_part, needs_range, start_search, to_bins
from ._tree import merged, task


def _summarise(call: Callable[..., Any], chunk: Any, band: int, nodata: Nodata, *arguments: Any) -> Any:
    context = default_context()._native
    part = Part(context, (chunk, band), nodata) if is_path(chunk) else host_part(context, chunk, nodata, None)
    return call(part, *arguments)


def _merge(first: Any, second: Any) -> Any:
    return first.merge(second)


class _Data(NamedTuple):
    """A Dask array, or else a list of files."""

    array: dask.array.Array | None
    files: list[str]
    band: int
    nodata: Nodata

    def sweep(self, call: Callable[..., Any], *arguments: Any, after: Delayed | None = None) -> Delayed:
        """One pass. A later pass makes its chunks again, or Dask would hold all of them in memory in between."""
        chunks: Any = self.files
        if self.array is not None:
            chunks = (self.array if after is None else _made_again(self.array, after)).to_delayed().ravel()
        return merged([task(_summarise, call, chunk, self.band, self.nodata, *arguments) for chunk in chunks], _merge)


def _made_again(array: dask.array.Array, after: Delayed) -> dask.array.Array:
    """The array from tasks of its own, which wait for `after`; or itself, where Dask cannot copy its graph."""
    if len(array.dask.layers) == 1 and array.dask.layers[array.name].is_materialized():
        # Its chunks are data or futures already, as after `persist`.
        return array
    copy = bind(array, after)
    try:
        copy.dask.validate()
    except ValueError:
        return array
    return copy


def _data(x: Any, band: int, nodata: Nodata) -> _Data:
    if is_path(x) or (isinstance(x, list | tuple) and all(map(is_path, x))):
        return _Data(None, [os.fspath(path) for path in ([x] if is_path(x) else x)], band, nodata)
    if hasattr(x, "dims"):
        nodata = x.attrs.get("_FillValue") if nodata is None else nodata
        x = x.data
    return _Data(dask.array.asanyarray(x), [], band, nodata)


def stats(x: Any, *, nodata: Nodata = None, band: int = 1) -> Delayed:
    """The exact `Summary` of an array, or of one band of all the files together.

    Without `nodata`, that of each file applies, or a DataArray's `_FillValue`.
    """
    return _data(x, band, nodata).sweep(Part.stats)


def histogram(x: Any, bins: Bins = 10, range: Range = None, *, nodata: Nodata = None, band: int = 1) -> Delayed:
    """The `Histogram`, as `numpy.histogram`. A count of bins without a range takes one more pass."""
    data, native_bins = _data(x, band, nodata), to_bins(bins, range)
    summary = data.sweep(Part.stats) if needs_range(native_bins) else None
    return data.sweep(Part.count_bins, native_bins, summary, after=summary)


def _search_file(path: str, band: int, q: npt.ArrayLike, method: str) -> _native.QuantileSearch:
    return start_search(_native.Source.bands(path, None, [band]).layers()[0][2], q, method)


def _tally(part: Part, search: _native.QuantileSearch) -> _native.QuantileTally:
    return search.empty_tally() if search.is_done else part.tally(search)


def _advance(search: _native.QuantileSearch, tally: _native.QuantileTally) -> _native.QuantileSearch:
    return search.advanced(tally)


def quantiles(x: Any, q: npt.ArrayLike, *, method: str = "linear", nodata: Nodata = None, band: int = 1) -> Delayed:
    """Exact quantiles, as `numpy.nanquantile`: one pass for 8 and 16 bits, two for 32, and four for 64."""
    data, q = _data(x, band, nodata), np.asarray(q, dtype=np.float64)
    first = start_search("float64" if data.array is None else data.array.dtype.name, q, method)
    search: Any = task(_search_file, data.files[0], band, q, method) if data.files else first
    for index in range(first.max_passes):
        search = task(_advance, search, data.sweep(_tally, search, after=search if index else None))
    return task(found, search, q)
