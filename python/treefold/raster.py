"""Exact statistics and zonal statistics of rasters, as records for `pandas.DataFrame`; and band math to files.

A raster is the path or URL of a GeoTIFF; an open dataset of rasterio; a DataArray; or an array of NumPy or Dask, of
rows by columns or of bands by rows by columns, with its `transform` and `crs`. With `expr` it is a dict from the
expression's names to rasters, or to `(raster, band)`.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import numpy.typing as npt

from . import _native
from ._context import Context
from ._default import default_context
from ._files import calc, info
from ._raster import Raster, RasterWarning, warn
from ._selection import SourceOptions, each_raster, given_place, select
from ._zonal import DEFAULT_STATISTICS, Pixels, Record, Zonal, scaling_columns, statistic_names, to_weights
from ._zones import to_zones

__all__ = ["RasterWarning", "SharedHistogram", "SourceOptions", "calc", "info", "stats", "zonal"]


@dataclasses.dataclass(frozen=True, eq=False)
class SharedHistogram:
    """What a record has in place of a `Histogram` where a finer `where` raster makes fractions of the counts."""

    edges: npt.NDArray[np.float64]
    counts: npt.NDArray[np.float64]
    below: float
    above: float


def _in_pixels(histogram: _native.Histogram | None, record: Record) -> _native.Histogram | SharedHistogram | None:
    """The native half counts equal parts of pixels."""
    if histogram is None or histogram.count == record["count"]:
        return histogram
    parts = round(histogram.count / record["count"])
    return SharedHistogram(histogram.edges, histogram.counts / parts, histogram.below / parts, histogram.above / parts)


def stats(
    raster: Any,
    *,
    percentiles: Sequence[float] = (),
    histogram: int | None = None,
    range: tuple[float, float] | None = None,
    ddof: int = 0,
    context: Context | None = None,
    threads: int | None = None,
    **options: Unpack[SourceOptions],
) -> list[Record]:
    """A record for each band of a raster, or of each in a list, with the columns of `treefold stats`.

    A percentile is the column `p50`, and a histogram of so many bins the column `histogram`.
    """
    records = []
    for each in each_raster(raster, options):
        sources, _, messages = select(each, options, placed=False).open()
        warn(messages)
        for source, bands in sources:
            choices = (list(percentiles), histogram, range, ddof)
            results = _native.raster_stats((context or default_context())._native, source, choices, threads)
            for (name, _, dtype, unapplied), band, result in zip(source.layers(), bands, results, strict=True):
                figures, ranks, counts = result
                record: Record = {"path": name, "band": band, "dtype": dtype} | scaling_columns(unapplied) | figures
                record |= {f"p{percent:g}": ranks and ranks[index] for index, percent in enumerate(percentiles)}
                records.append(record if histogram is None else record | {"histogram": _in_pixels(counts, record)})
    return records


def zonal(
    raster: Any,
    zones: Any,
    stats: str | Sequence[str] = DEFAULT_STATISTICS,
    *,
    pixels: Pixels = "fraction",
    weights: Any = None,
    ddof: int = 0,
    layer: str | None = None,
    zones_crs: Any = None,
    context: Context | None = None,
    threads: int | None = None,
    **options: Unpack[SourceOptions],
) -> list[Record]:
    """A record for each band and zone, with the zone's attributes and the statistics of `treefold zonal`.

    `zones` is the path of GeoJSON, a Shapefile or a GeoPackage; anything with `__geo_interface__`, such as a
    GeoDataFrame, whose `crs` is used; a list of such geometries or features; or a raster of labels. Labels and
    `weights` keep their own place, and take `transform` and `crs` only where they have none.
    """
    place = given_place(options)
    job = Zonal(statistic_names(stats, weights is not None), pixels, ddof, threads, to_weights(weights, place))
    given = to_zones(zones, layer, zones_crs, place)
    opened = given if isinstance(given, Raster) else given.open()
    companions = [each for each in (job.weights, given) if isinstance(each, Raster)]
    records: list[Record] = []
    for each in each_raster(raster, options):
        values = select(each, options, placed=True, companions=companions)
        rows, messages = job.rows(context or default_context(), values, opened)
        warn(messages)
        records += [row.record() for row in rows]
    return records
