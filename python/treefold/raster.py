"""Exact statistics and zonal statistics of rasters, as records for `pandas.DataFrame`.

A raster is the path or URL of a GeoTIFF; a NumPy array, of rows by columns or of bands by rows by columns, with its
`transform` and `crs`; or a rioxarray DataArray, by which any format that GDAL or xarray reads will do. With `expr`
it is a dict from the expression's names to rasters, or to `(raster, band)`.
"""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from . import _native
from ._context import Context, default_context
from ._geo import ZoneSet, band_list, is_path, locate, zone_set
from ._host import Number

__all__ = ["RasterWarning", "SourceOptions", "stats", "zonal"]

Record: TypeAlias = dict[str, Any]
Pixels: TypeAlias = Literal["fraction", "center", "touched"]
DEFAULT_STATISTICS = ("count", "sum", "mean", "std", "min", "max")


class RasterWarning(UserWarning):
    """Something was assumed, repaired or found empty."""


class SourceOptions(TypedDict, total=False):
    """The keywords that say which pixels of a raster are read."""

    band: int | Sequence[int]
    """Counted from 1; all by default."""
    nodata: Number
    """In place of the raster's own."""
    transform: Any
    """For an array: an `affine.Affine`, or six numbers in GDAL's order."""
    crs: Any
    """For an array: an EPSG code, WKT, a PROJ string, or a CRS of rasterio or pyproj."""
    expr: str
    where: str
    """With `expr`, the condition under which a pixel counts."""
    bbox: Sequence[float]
    """Left, bottom, right and top."""
    unscale: bool
    """Applies a file's scale and offset."""


def _source(raster: Any, options: SourceOptions) -> _native.Source:
    if unknown := set(options) - set(SourceOptions.__annotations__):
        raise TypeError(f"unexpected keyword arguments: {', '.join(sorted(unknown))}")

    def located(data: Any) -> tuple[_native.Location, Number | None]:
        return locate(data, options.get("transform"), options.get("crs"), options.get("nodata"))

    if isinstance(raster, Mapping) != ("expr" in options) or ("where" in options and "expr" not in options):
        raise ValueError("a dict of rasters, expr and where go together")
    if isinstance(raster, Mapping):
        pairs = {name: value if isinstance(value, tuple) else (value, 1) for name, value in raster.items()}
        inputs = [(name, *located(data), band) for name, (data, band) in pairs.items()]
        source = _native.Source.expression(inputs, options["expr"], options.get("where"))
    else:
        source = _native.Source.bands(*located(raster), band_list(options.get("band")))
    return source.adjusted(options.get("unscale", False), options.get("bbox"))


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, RasterWarning, stacklevel=3)


def _each(rasters: Any) -> list[Any]:
    is_list = isinstance(rasters, list | tuple) and all(
        is_path(raster) or hasattr(raster, "ndim") for raster in rasters
    )
    return list(rasters) if is_list else [rasters]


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
    for source in (_source(each, options) for each in _each(raster)):
        _warn(source.warnings)
        native = (context or default_context())._native
        results = _native.raster_stats(native, source, list(percentiles), histogram, range, threads)
        for (name, band, dtype), (summary, ranks, counts) in zip(source.layers(), results, strict=True):
            record: Record = {"path": name, "band": band, "dtype": dtype}
            for column in ("count", "nodata_count", "nan_count", "min", "max", "sum", "mean"):
                record[column] = getattr(summary, column)
            record["std"] = summary.std(ddof)
            record |= {f"p{percent:g}": ranks and ranks[index] for index, percent in enumerate(percentiles)}
            records.append(record if histogram is None else record | {"histogram": counts})
    return records


def _zonal(
    context: Context,
    source: _native.Source,
    zones: _native.Zones,
    weights: _native.Source | None,
    choices: tuple[list[str], str, int, int | None],
) -> tuple[list[tuple[Record, Record, Record]], list[str]]:
    """For each layer and zone its identity, its attributes and its statistics; and the warnings."""
    rows, messages = _native.raster_zonal(context._native, source, zones, weights, choices)
    layers = source.layers()
    results = []
    for index, (zone, identity, values) in enumerate(rows):
        name, band, _ = layers[index * len(layers) // len(rows)]
        feature_id, properties = json.loads(identity)
        figures = {
            key: dict(value) if isinstance(value, list) else value
            for key, value in zip(choices[0], values, strict=True)
        }
        label = {"path": name, "band": band, "zone": zone} | ({} if feature_id is None else {"id": feature_id})
        results.append((label, properties, figures))
    return results, source.warnings + messages


def _record(label: Record, properties: Record, figures: Record) -> Record:
    """One flat record. An attribute whose name is taken becomes `properties.NAME`."""
    return (
        label
        | {f"properties.{key}" if key in label or key in figures else key: value for key, value in properties.items()}
        | figures
    )


def _names(statistics: str | Sequence[str]) -> list[str]:
    names = statistics.replace(",", " ").split() if isinstance(statistics, str) else statistics
    return list(dict.fromkeys(names or DEFAULT_STATISTICS))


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

    `zones` is the path of GeoJSON, a Shapefile, a GeoPackage or a raster of labels; anything with `__geo_interface__`,
    such as a GeoDataFrame, whose `crs` is used; or a list of such geometries or features.
    """
    opened = (zones if isinstance(zones, ZoneSet) else zone_set(zones, layer, zones_crs)).open()
    grid = (
        SourceOptions()
        if is_path(weights)
        else SourceOptions(transform=options.get("transform"), crs=options.get("crs"))
    )
    weighting = None if weights is None else _source(weights, grid)
    records: list[Record] = []
    for each in _each(raster):
        choices = (_names(stats), str(pixels), ddof, threads)
        results, messages = _zonal(context or default_context(), _source(each, options), opened, weighting, choices)
        _warn(messages)
        records += [_record(*result) for result in results]
    return records
