"""Statistics, histograms and quantiles, chunk by chunk."""

from collections.abc import Callable
from typing import Any, NamedTuple

import dask.array
import numpy as np
import numpy.typing as npt
from dask.delayed import Delayed
from dask.graph_manipulation import bind

from .. import _native
from .._default import default_context
from .._host import Nodata
from .._input import is_raster_list, to_summarised
from .._raster import Raster, warn
from .._statistics import Bins, Part, Range, array_warnings, found, needs_range, part_of, start_search, to_bins
from ._tree import chunks_of, merged, shared, task, warn_from_task


def _summarise(
    call: Callable[..., Any], raster: Raster, chunk: Any, band: int, unscale: bool, warns: bool, *arguments: Any
) -> Any:
    """`call` on a file, or on a chunk that starts at `band` of the array."""
    if call is Part.tally and arguments[0].is_done:
        return arguments[0].empty_tally()
    part, messages = part_of(default_context()._native, raster if raster.path else raster.chunk(chunk, band), unscale)
    if warns:
        warn_from_task(messages)
    return call(part, *arguments)


def _merge(first: Any, second: Any) -> Any:
    return first.merge(second)


class _Data(NamedTuple):
    """Rasters whose values are taken together."""

    rasters: list[tuple[Delayed, dask.array.Array | None]]
    """Each without its values, and with them unless it is a file."""
    unscale: bool
    dtype: str | None
    """Unless only a file can tell."""

    def sweep(self, call: Callable[..., Any], *arguments: Any, after: Delayed | None = None) -> Delayed:
        """One pass. A later pass makes its chunks again, or Dask would hold all of them in memory in between."""
        parts = []
        for raster, array in self.rasters:
            chunks: Any = [(None, ())]
            if array is not None:
                chunks = chunks_of(array if after is None else _made_again(array, after))
            for chunk, corner in chunks:
                band = corner[0] if len(corner) == 3 else 0
                parts.append(task(_summarise, call, raster, chunk, band, self.unscale, after is None, *arguments))
        return merged(parts, _merge)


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


def _data(x: Any, band: int | None, nodata: Nodata, unscale: bool) -> _Data:
    rasters = [to_summarised(each, band, nodata) for each in (x if is_raster_list(x) else [x])]
    if not rasters:
        raise ValueError("there is no chunk or file to summarise")
    warn(message for raster in rasters for message in array_warnings(raster, unscale))
    unscale = unscale and any(raster.path or raster.scalings for raster in rasters)
    if unscale:
        # All parts must be of one type.
        rasters = [raster.replace(scalings=raster.scalings or ((1, 0),)) for raster in rasters]
    pairs = [(shared(raster.replace(values=None, valid=None)), _chunked(raster)) for raster in rasters]
    dtype = "float64" if unscale else None if rasters[0].path else rasters[0].values.dtype.name
    return _Data(pairs, unscale, dtype)


def _chunked(raster: Raster) -> Any:
    if raster.path is not None:
        return None
    values: Any = raster.values if raster.valid is None else np.ma.MaskedArray(raster.values, ~raster.valid)
    return values if raster.is_chunked else dask.array.from_array(values, asarray=False, name=False)


def stats(x: Any, *, nodata: Nodata = None, band: int | None = None, unscale: bool = False) -> Delayed:
    """The exact `Summary` of a raster, as `treefold.stats`, or of all in a list together.

    Without `band`, band 1 of a file is read and all of an array.
    """
    return _data(x, band, nodata, unscale).sweep(Part.stats)


def histogram(
    x: Any,
    bins: Bins = 10,
    range: Range = None,
    *,
    nodata: Nodata = None,
    band: int | None = None,
    unscale: bool = False,
) -> Delayed:
    """The `Histogram`, as `numpy.histogram`. A count of bins without a range takes one more pass."""
    data, native_bins = _data(x, band, nodata, unscale), to_bins(bins, range)
    summary = data.sweep(Part.stats) if needs_range(native_bins) else None
    return data.sweep(Part.count_bins, native_bins, summary, after=summary)


def _search_file(file: Raster, q: npt.ArrayLike, method: str) -> _native.QuantileSearch:
    return start_search(file.replace(fills=()).opened().dtype, q, method)


def _advance(search: _native.QuantileSearch, tally: _native.QuantileTally) -> _native.QuantileSearch:
    return search.advanced(tally)


def quantiles(
    x: Any,
    q: npt.ArrayLike,
    *,
    method: str = "linear",
    nodata: Nodata = None,
    band: int | None = None,
    unscale: bool = False,
) -> Delayed:
    """Exact quantiles, as `numpy.nanquantile`: one pass for 8 and 16 bits, two for 32, and four for 64."""
    data, q = _data(x, band, nodata, unscale), np.asarray(q, dtype=np.float64)
    first = start_search(data.dtype or "float64", q, method)
    search: Any = first if data.dtype else task(_search_file, data.rasters[0][0], q, method)
    for index in range(first.max_passes):
        search = task(_advance, search, data.sweep(Part.tally, search, after=search if index else None))
    return task(found, search, q)
