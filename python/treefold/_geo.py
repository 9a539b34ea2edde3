"""Rasters and zones, from the forms that Python's geospatial libraries give them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._host import Number, as_bytes, plain, split_mask


class Georeference(NamedTuple):
    transform: list[float] | None
    """In GDAL's order."""
    crs: str | None
    nodata: Number | None


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def crs_text(crs: Any) -> str | None:
    if crs is None or isinstance(crs, str):
        return crs
    code = crs if isinstance(crs, int) else crs.to_epsg(100)
    return f"EPSG:{code}" if code else str(crs.to_wkt())


def georeference(raster: Any, transform: Any, crs: Any, nodata: Number | None) -> Georeference:
    """What is given, and otherwise what rioxarray knows."""
    if hasattr(raster, "dims"):
        if not hasattr(raster, "rio"):
            raise TypeError("a DataArray is read through rioxarray; import that first, or pass its .data")
        transform = raster.rio.transform(recalc=True) if transform is None else transform
        crs = raster.rio.crs if crs is None else crs
        nodata = raster.rio.nodata if nodata is None else nodata
    if transform is not None:
        transform = [float(value) for value in (transform.to_gdal() if hasattr(transform, "to_gdal") else transform)]
        if len(transform) != 6:
            raise ValueError(f"a transform is an Affine or GDAL's six numbers, not {len(transform)} numbers")
    return Georeference(transform, crs_text(crs), plain(nodata))


def bands_of(raster: Any) -> Any:
    """The array of a raster as bands by rows by columns. A lazy one stays lazy."""
    if hasattr(raster, "dims"):
        raster = raster.transpose(..., raster.rio.y_dim, raster.rio.x_dim).data
    data = raster if hasattr(raster, "ndim") else np.asarray(raster)
    if data.ndim not in (2, 3):
        raise ValueError(f"a raster is rows by columns, or bands by rows by columns, not of shape {data.shape}")
    return data[None] if data.ndim == 2 else data


def _unmask(data: Any, nodata: Number | None) -> tuple[Any, Number | None]:
    """Writes a value that does not count where a masked array is masked."""
    values, valid = split_mask(data)
    values = values.view(np.uint8) if values.dtype == bool else values
    if valid is None:
        return values, nodata
    if values.dtype.kind == "f":
        return np.where(valid, values, np.nan), nodata
    limits = np.iinfo(values.dtype)
    if nodata is None or not limits.min <= nodata <= limits.max or nodata != int(nodata):
        free = [value for value in (limits.max, limits.min) if not (values[valid] == value).any()]
        if not free and values.itemsize == 8:
            raise ValueError("the masked array uses both ends of its range; give a nodata value")
        values, nodata = (values, free[0]) if free else (values.astype(np.int64), limits.max + 1)
    return np.where(valid, values, values.dtype.type(nodata)), nodata


def locate(raster: Any, transform: Any, crs: Any, nodata: Number | None) -> tuple[_native.Location, Number | None]:
    if is_path(raster):
        if transform is not None or crs is not None:
            raise ValueError("transform and crs are for arrays; a file has its own")
        return raster, plain(nodata)
    place = georeference(raster, transform, crs, nodata)
    values, nodata = _unmask(bands_of(raster), place.nodata)
    name = str(getattr(raster, "name", None) or "array") if hasattr(raster, "dims") else "array"
    return (name, values.dtype.name, values.shape, as_bytes(values), place.transform, place.crs), nodata


def _feature(zone: Any) -> Any:
    mapping = getattr(zone, "__geo_interface__", zone)
    return mapping if mapping["type"] == "Feature" else {"type": "Feature", "properties": {}, "geometry": mapping}


def _to_json(value: Any) -> Any:
    if hasattr(value, "__geo_interface__"):
        return value.__geo_interface__
    return dict(value) if isinstance(value, Mapping) else value.tolist() if hasattr(value, "tolist") else str(value)


class ZoneSet(NamedTuple):
    """Zones in a form that can be pickled and hashed."""

    path: str | None
    geojson: str
    layer: str | None
    crs: str | None

    def open(self) -> _native.Zones:
        return _native.Zones(*self)


def zone_set(zones: Any, layer: str | None, crs: Any) -> ZoneSet:
    if is_path(zones):
        return ZoneSet(os.fspath(zones), "", layer, crs_text(crs))
    if hasattr(zones, "__geo_interface__") or isinstance(zones, Mapping):
        document = getattr(zones, "__geo_interface__", zones)
    elif isinstance(zones, Iterable):
        document = {"type": "FeatureCollection", "features": [_feature(zone) for zone in zones]}
    else:
        raise TypeError(f"zones are a path, GeoJSON or objects with __geo_interface__, not {type(zones).__name__}")
    # A missing attribute is often NaN, which JSON lacks.
    clean = json.loads(json.dumps(document, default=_to_json), parse_constant=lambda _: None)
    return ZoneSet(None, json.dumps(clean), None, crs_text(getattr(zones, "crs", None) if crs is None else crs))


def band_list(band: int | Sequence[int] | None) -> list[int]:
    return [] if band is None else [int(number) for number in np.atleast_1d(band)]
